package apply

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// childDir, if set, turns the test binary into a process that writes to that data directory.
const childDir = "APPLY_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		go func() { // so that it never outlives the test
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
		fmt.Println(runChild(dir))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// The child adds 1 to each counter in turn, and records each turn in a table without a key.
const counters = 5000

var (
	counterTable = newTable(1, []int{0}, types.Int4, types.Int8)
	turnTable    = newTable(2, nil, types.Int8)
)

func counter(turn int) row { return row{integer(turn % counters), integer(turn / counters)} }

// runChild prints each position that has become durable, until it is killed.
func runChild(dir string) error {
	ctx := context.Background()
	s, err := open(Options{Dir: dir, Memory: 128 << 10}, 2000)
	if err != nil {
		return err
	}
	s.start()
	fmt.Println(positionNumber(s.Durable()))
	if s.Applied() == nil {
		tables := []*catalog.Table{counterTable, turnTable}
		load, err := s.BeginLoad(tables)
		if err != nil {
			return err
		}
		err = copyRows(ctx, load, counterTable, 0, counters, counter)
		if err := errors.Join(err, commitLoad(ctx, load, []byte{0}, tables...)); err != nil {
			return err
		}
	}
	var b batcher
	for turn := positionNumber(s.Applied()); ; {
		for range 100 {
			b.add(counterTable, capture.Update, counter(turn), counter(turn+counters))
			b.add(turnTable, capture.Insert, nil, row{integer(turn)})
			b.commit()
			turn++
		}
		b.Resume = binary.AppendUvarint(nil, uint64(turn))
		if err := s.Apply(ctx, b.take()); err != nil {
			return err
		}
		fmt.Println(positionNumber(s.Durable()))
		time.Sleep(time.Millisecond)
	}
}

func startChild(t *testing.T, dir string) (kill func(), lines *bufio.Scanner) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
	stdout, err := child.StdoutPipe()
	must(t, err)
	_, err = child.StdinPipe()
	must(t, errors.Join(err, child.Start()))
	kill = func() {
		_ = child.Process.Kill() // it may have ended already
		_ = child.Wait()
	}
	t.Cleanup(kill)
	return kill, bufio.NewScanner(stdout)
}

func TestSecondProcessIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := openStore(t, Options{Dir: dir})
	_, lines := startChild(t, dir)
	want := "the data directory " + dir + " is in use by another Pilaster process; stop that one, or choose another directory with --data"
	if lines.Scan(); lines.Text() != want || lines.Scan() {
		t.Fatalf("the second process said %q", lines.Text())
	}
	if _, err := Open(Options{Dir: dir}); !errors.Is(err, ErrLocked) {
		t.Fatalf("a second Open gave %v", err)
	}
	must(t, s.SetMeta("still", []byte("works")))
}

func TestUnusableDirectoryIsNamed(t *testing.T) {
	file := t.TempDir() + "/file"
	must(t, os.WriteFile(file, nil, 0o600))
	if _, err := Open(Options{Dir: file}); err == nil || errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), file) {
		t.Fatalf("opening a file gave %v", err)
	}
}

func TestKillsLoseAndDoubleNothing(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		kill, lines := startChild(t, dir)
		durable := 0
		for range 1 + r.IntN(1+3*(round/4)) { // the first kills fall in the copy
			var err error
			lines.Scan()
			if durable, err = strconv.Atoi(lines.Text()); err != nil {
				t.Fatalf("the child said %q", lines.Text())
			}
		}
		time.Sleep(time.Duration(r.IntN(3000)) * time.Microsecond)
		kill()

		s := openStore(t, Options{Dir: dir})
		turns := positionNumber(s.Applied())
		if turns < durable {
			t.Fatalf("recovered %d turns, though %d were durable", turns, durable)
		}
		var wantCounters, wantTurns []row
		for i := 0; i < counters && s.Applied() != nil; i++ {
			wantCounters = append(wantCounters, counter(turns+i))
		}
		for turn := range turns {
			wantTurns = append(wantTurns, row{integer(turn)})
		}
		expectRows(t, pin(t, s), counterTable, wantCounters)
		expectRows(t, pin(t, s), turnTable, wantTurns)
		must(t, s.Close())
	}
}
