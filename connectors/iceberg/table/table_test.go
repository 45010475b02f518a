package table

import (
	"errors"
	"testing"

	"pilaster/internal/bucket"
)

func TestALateCreatorDoesNotHideTheTable(t *testing.T) {
	b, err := bucket.Open("file://" + t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	late, _, lateErr := Open(t.Context(), b, "t")
	prompt, _, err := Open(t.Context(), b, "t")
	if err = errors.Join(lateErr, err); err == nil {
		err = prompt.NewDraft(12).Commit(t.Context(), Change{})
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := late.NewDraft(10).Commit(t.Context(), Change{}); !errors.Is(err, ErrConflict) {
		t.Errorf("the late one got %v", err)
	}
	if hint, _, err := bucket.Read(t.Context(), b, prompt.hintKey(), bucket.Range{}); string(hint) != "12" {
		t.Errorf("the hint is %q, %v", hint, err)
	}
}
