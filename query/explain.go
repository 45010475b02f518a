package query

import (
	"context"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/explain"
	"pilaster/query/function/json"
	"pilaster/query/parse"
	"pilaster/query/plan"
)

type explainOptions struct{ analyze, summary, costs, json bool }

func parseExplainOptions(nodes []*pg.Node) (explainOptions, error) {
	flags := map[string]bool{"costs": true}
	for _, node := range nodes {
		var err error
		switch option := node.GetDefElem(); option.Defname {
		case "analyze", "summary", "verbose", "costs", "timing", "buffers", "wal", "settings", "memory":
			flags[option.Defname], err = flag(option)
		case "format":
			switch format := literalText(option.Arg); format {
			case "text", "json":
				flags["json"] = format == "json"
			case "xml", "yaml":
				err = sqlerr.Unsupported("EXPLAIN (FORMAT %s)", format)
			default:
				err = sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized value for EXPLAIN option "format": "%s"`, format)
			}
		case "generic_plan", "serialize":
			err = sqlerr.Unsupported("EXPLAIN (%s)", option.Defname)
		default:
			err = sqlerr.New(sqlerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, option.Defname)
		}
		if err != nil {
			return explainOptions{}, err
		}
	}
	summary, chosen := flags["summary"]
	return explainOptions{analyze: flags["analyze"], summary: summary || !chosen && flags["analyze"], costs: flags["costs"], json: flags["json"]}, nil
}

func (s *Session) analyzeExplain(ctx context.Context, stmt parse.Statement, optionNodes []*pg.Node, a analysis) (*command, error) {
	options, err := parseExplainOptions(optionNodes)
	if err != nil {
		return nil, err
	}
	var query *command
	switch {
	case stmt.Node.GetExecuteStmt() != nil:
		query, err = s.analyzeExecute(ctx, stmt, a)
	case stmt.Node.GetDeclareCursorStmt() != nil:
		query, err = s.analyzeSelect(ctx, within(stmt, stmt.Node.GetDeclareCursorStmt().Query), a)
	default:
		query, err = s.analyzeSelect(ctx, stmt, a)
	}
	if err != nil {
		return nil, err
	}
	columns := textColumns("QUERY PLAN")
	if options.json {
		columns[0].Type = json.JSON
	}
	return &command{
		params: query.params, columns: columns, tag: "EXPLAIN",
		open: onFirstRead(func(ctx context.Context, args []types.Value) (rowSource, error) {
			lines, err := s.explain(ctx, query, args, options)
			rows := newTable(columns)
			for _, line := range lines {
				rows.addText(line)
			}
			return rows, err
		}),
	}, nil
}

func (s *Session) explain(ctx context.Context, query *command, args []types.Value, options explainOptions) ([]string, error) {
	s.explaining = true
	defer func() { s.explaining = false }()
	rows, err := query.open(ctx, args)
	if err != nil {
		return nil, err
	}
	defer rows.close()
	st, planned := rows.(*stream), time.Now()
	times := []explain.Time{{Phase: "Planning", Duration: planned.Sub(s.statementStart)}}
	if options.analyze {
		st.env.Profile = plan.NewProfile()
		if _, err := st.read(ctx, allRows, discardRows); err != nil {
			return nil, err
		}
		times = append(times, explain.Time{Phase: "Execution", Duration: time.Since(planned)})
	}
	report := explain.Report{Plan: explain.Steps(st.plan, st.env.Profile, s.format()), Costs: options.costs}
	if s.endpoint != nil {
		report.Place = "replica"
	}
	if options.summary {
		report.Times = times
	}
	if !options.json {
		return report.Lines(), nil
	}
	document, err := report.JSON()
	return []string{document}, err
}
