package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Help gives examples.
func (*completionCommand) Help() string {
	return examples("source <(pilaster completion bash)", "source <(pilaster completion zsh)", "pilaster completion fish | source")
}

// Run prints a script that completes the commands and their flags, and otherwise file names.
func (c *completionCommand) Run(in *invocation, parsed *kong.Context) error {
	var script strings.Builder
	if root := parsed.Model.Node; c.Shell == "fish" {
		writeFish(&script, root)
	} else {
		if c.Shell == "zsh" {
			script.WriteString("autoload -U +X compinit bashcompinit && compinit && bashcompinit\n")
		}
		writeBash(&script, root)
	}
	_, err := io.WriteString(in.stdout, script.String())
	return err
}

func flagsOf(command *kong.Node) (flags []*kong.Flag) {
	for _, group := range command.AllFlags(true) {
		flags = append(flags, group...)
	}
	return flags
}

func writeBash(script *strings.Builder, root *kong.Node) {
	words := func(command *kong.Node) (list []string) {
		for _, flag := range flagsOf(command) {
			list = append(list, "--"+flag.Name)
		}
		for _, child := range command.Children {
			list = append(list, child.Name)
		}
		for _, argument := range command.Positional {
			list = append(list, strings.Fields(strings.ReplaceAll(argument.Enum, ",", " "))...)
		}
		return list
	}
	script.WriteString("_pilaster() {\n  local word offered='" + strings.Join(words(root), " ") + "'\n  for word in \"${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}\"; do\n    case $word in\n")
	for _, command := range root.Children {
		fmt.Fprintf(script, "      %s) offered='%s'; break ;;\n", command.Name, strings.Join(words(command), " "))
	}
	script.WriteString(`    esac
  done
  word=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  if [[ $word == -* || ${COMP_WORDS[COMP_CWORD - 1]} != --* ]]; then
    COMPREPLY=($(compgen -W "$offered" -- "$word"))
  fi
}
complete -o default -F _pilaster pilaster
`)
}

func writeFish(script *strings.Builder, root *kong.Node) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	for _, command := range root.Children {
		fmt.Fprintf(script, "complete -c pilaster -n __fish_use_subcommand -f -a %s -d '%s'\n", command.Name, quote(command.Help))
		for _, flag := range flagsOf(command) {
			value := " -r"
			if flag.IsBool() {
				value = ""
			}
			fmt.Fprintf(script, "complete -c pilaster -n '__fish_seen_subcommand_from %s' -l %s%s -d '%s'\n", command.Name, flag.Name, value, quote(flag.Help))
		}
	}
}
