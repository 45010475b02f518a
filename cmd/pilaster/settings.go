package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	envPrefix  = "PILASTER"
	sourcesKey = "sources"
)

// settings is the config file. It gives a flag its value if neither the command line nor a variable does.
type settings struct {
	values map[string]any // each a string, or a list of them
}

// BeforeResolve loads the config file, after the flags and variables are read and before Resolve.
func (*commandLine) BeforeResolve(parsed *kong.Context, s *settings) error {
	s.values = map[string]any{}
	flags := parsed.Flags()
	path, _ := parsed.FlagValue(flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == "config" })]).(string)
	if path == "" {
		return nil
	}
	if err := s.load(path, parsed.Model); err != nil {
		return fmt.Errorf("config file %s: %w", path, err)
	}
	return nil
}

func (s *settings) load(path string, model *kong.Application) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	content, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	var document map[string]any
	if err := toml.Unmarshal(content, &document); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return fmt.Errorf("line %d: %w", line, err)
		}
		return err
	}

	takesList := map[string]bool{sourcesKey: true}
	for _, command := range model.Children {
		for _, flag := range command.Flags {
			if !isLocal(flag) {
				takesList[flag.Name] = flag.IsSlice()
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		name := strings.ReplaceAll(key, "_", "-")
		list, known := takesList[name]
		if !known {
			return fmt.Errorf("%q is not a setting: the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(takesList)), ", "))
		}
		if _, twice := s.values[name]; twice {
			return fmt.Errorf("%s is set twice", name)
		}
		if s.values[name], err = asText(document[key], list); err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
	}
	return nil
}

// isLocal reports whether a flag is taken from the command line only.
func isLocal(flag *kong.Flag) bool { return slices.Contains(flag.Tag.GetAll("env"), "-") }

// asText returns a value as it would be typed for a flag, so that one parser reads both.
func asText(value any, list bool) (text any, err error) {
	switch value := value.(type) {
	case string, bool, int64:
		return fmt.Sprint(value), nil
	case []any:
		if list && !slices.ContainsFunc(value, func(item any) bool { _, ok := item.(string); return !ok }) {
			return value, nil
		}
	}
	if list {
		return nil, errors.New("must be a list of strings")
	}
	return nil, errors.New("must be a string, a whole number, true or false")
}

// Validate implements kong.Resolver.
func (s *settings) Validate(*kong.Application) error { return nil }

// Resolve implements kong.Resolver.
func (s *settings) Resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if isLocal(flag) {
		return nil, nil
	}
	for _, name := range flag.Envs {
		if _, set := os.LookupEnv(name); set {
			return nil, nil
		}
	}
	return s.values[flag.Name], nil
}

// sources returns the URLs that stand in for a command's arguments.
func (s *settings) sources() (urls []string) {
	if urls = strings.Fields(os.Getenv(envPrefix + "_SOURCES")); len(urls) > 0 {
		return urls
	}
	switch value := s.values[sourcesKey].(type) {
	case string:
		urls = strings.Fields(value)
	case []any:
		for _, url := range value {
			urls = append(urls, url.(string))
		}
	}
	return urls
}
