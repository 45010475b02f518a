package report

import "fmt"

// The roles of a process that has a store.
const (
	Writer = "writer"
	Reader = "reader"
)

// Stale is the state of a source on a reader that hears nothing from a writer.
const Stale = "stale"

// storeBehind is the seconds by which a store may lack the writer's changes, or fail a reader, before that is critical.
const storeBehind = 10

// Store is the object storage that holds the replica.
type Store struct {
	URL     string `json:"url"`
	Role    string `json:"role"`
	Term    int64  `json:"term"`    // counts the writers' starts
	Segment int64  `json:"segment"` // the last that was written, or read
	Error   string `json:"error,omitempty"`
	// BehindSeconds is the age of the oldest change that the store lacks or, on a reader, of the last sign of a writer.
	BehindSeconds float64 `json:"behind_seconds"`
	WriterIsGone  bool    `json:"writer_is_gone"`
	// UnsentBytes is in the containers that only the writer's disk has.
	UnsentBytes     int64 `json:"unsent_bytes"`
	CacheBytes      int64 `json:"cache_bytes"`
	CacheLimitBytes int64 `json:"cache_limit_bytes"`
	// These count since the start, the requests by kind.
	Requests     map[string]int64 `json:"requests"`
	ReadBytes    int64            `json:"read_bytes"`
	WrittenBytes int64            `json:"written_bytes"`
}

// State sums it up.
func (s *Store) State() string {
	switch {
	case s.Error != "":
		return "failing"
	case s.WriterIsGone:
		return "no writer"
	case s.BehindSeconds > storeBehind:
		return "behind"
	}
	return "current"
}

func (s *Store) diagnose(add func(Problem), sources []Source) {
	if s == nil {
		return
	}
	var age float64
	for _, source := range sources {
		age = max(age, source.BehindSeconds)
	}
	const mend = "See that the store's server runs, and that the credentials allow what is asked. "
	switch serves := fmt.Sprintf("Queries read a snapshot that is %v old", Seconds(age)); {
	case s.Error != "" && s.Role == Writer:
		add(Problem{s.BehindSeconds > storeBehind, "The store fails", s.Error,
			mend + "The writer keeps trying. Meanwhile readers stand still, and the source keeps the log of what the store lacks."})
	case s.Error != "":
		add(Problem{s.BehindSeconds > storeBehind, "The store cannot be followed", s.Error, mend + serves + "."})
	case s.WriterIsGone:
		add(Problem{true, "The store has no writer", serves, "Start pilaster run with this --store, on any machine."})
	case s.BehindSeconds > storeBehind:
		add(Problem{false, "The store is behind the writer", fmt.Sprintf("It lacks the changes of the last %v, and %s of containers", Seconds(s.BehindSeconds), Size(s.UnsentBytes)),
			"They are being sent. If this lasts, the link to the store is too slow for the rate of changes."})
	}
}
