package setting

import (
	"strings"
	"sync"
)

// Store holds a session's settings through its transactions. It is safe for concurrent
// use, since a query's workers may call set_config.
type Store struct {
	initial *Values // what RESET restores

	mu    sync.Mutex
	state Mark
}

// Mark is a point to which a Store can roll back.
type Mark struct {
	current *Values
	lasting *Values // current without what SET LOCAL did
}

// NewStore returns a store that starts from, and resets to, the given values.
func NewStore(initial *Values) *Store {
	return &Store{initial: initial, state: Mark{initial, initial}}
}

// Initial returns the values that RESET restores.
func (s *Store) Initial() *Values { return s.initial }

// Current returns the values in force.
func (s *Store) Current() *Values { return s.Mark().current }

// Mark returns the present point.
func (s *Store) Mark() Mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Rollback undoes the changes since the mark.
func (s *Store) Rollback(mark Mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, same := s.state.current, mark.current == mark.lasting
	if mark.current = mark.current.knowing(last); same {
		mark.lasting = mark.current
	} else {
		mark.lasting = mark.lasting.knowing(last)
	}
	s.state = mark
}

// Commit ends a transaction, and with it the local changes.
func (s *Store) Commit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.lasting = s.state.lasting.knowing(s.state.current)
	s.state.current = s.state.lasting
}

// Set changes a setting for the session or, if local, until the transaction ends.
func (s *Store) Set(name, value string, local bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.set(name, value, local)
}

func (m *Mark) set(name, value string, local bool) error {
	current, err := m.current.With(name, value)
	if err != nil {
		return err
	}
	switch def := definitions[strings.ToLower(name)]; {
	case local || def != nil && def.follows != "":
	case m.lasting == m.current:
		m.lasting = current
	default:
		lasting, err := m.lasting.With(name, value)
		if err != nil {
			return err
		}
		m.lasting = lasting
	}
	m.current = current
	return nil
}

// Reset gives a setting the value that it had when the session began.
func (s *Store) Reset(name string, local bool) error {
	entry, _ := s.initial.Get(name) // a custom setting resets to empty, and Set refuses an unknown one
	err := s.Set(name, entry.Value, local)
	if key := strings.ToLower(name); err == nil && definitions[key] != nil && s.initial.writable && s.initial.IsTheirs(key) {
		s.markDefault(key, local)
	}
	if err == nil && entry.Name == authorizationName {
		return s.Reset(roleName, local)
	}
	return err
}

// markDefault records that a setting is at its default, which may be another on the primary.
func (s *Store) markDefault(key string, local bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.current = s.state.current.Describing(Entry{key, atDefault}); !local {
		s.state.lasting = s.state.lasting.Describing(Entry{key, atDefault})
	}
}

// ResetAll resets every setting but those of the transaction itself, and who the session is.
func (s *Store) ResetAll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := Mark{s.initial.actingAs(s.state.current), s.initial.actingAs(s.state.lasting)}
	for name, value := range s.state.current.changed {
		_, initial := s.initial.changed[name]
		var err error
		switch def := definitions[name]; {
		case def == nil && !initial:
			err = next.set(name, "", false) // once made up, a name stays known
		case def != nil && def.follows != "":
			err = next.set(name, value, true)
		}
		if err != nil {
			return err
		}
	}
	s.state = next
	return nil
}
