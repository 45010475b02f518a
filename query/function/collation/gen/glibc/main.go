// Command glibc condenses the GNU C Library's ISO 14651 table, which its authors place under
// no copyright, into the list of weights that package collation embeds.
//
//	go run ./gen/glibc < /usr/share/i18n/locales/iso14651_t1_common > glibc.txt.gz
//
// Each line is one character, or several that sort as one, then its weights at four
// levels, then whether its accents compare backward. Numbers are hexadecimal.
package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

const levels = 4

type entry struct {
	name     string
	weights  [levels][]string
	backward bool
}

var symbol = regexp.MustCompile(`<([^>]+)>`)

func symbols(text string) (names []string) {
	for _, match := range symbol.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func main() {
	var entries []entry
	place, spelling, backward, skipping := map[string]int{}, map[string][]string{}, false, false
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		line, _, _ := strings.Cut(lines.Text(), "%")
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case first == "ifdef" || first == "else" || first == "endif":
			skipping = first == "ifdef" // what only French locales define
		case skipping:
		case first == "order_start":
			backward = strings.Contains(rest, "backward")
		case first == "collating-element":
			names := symbols(rest)
			spelling[names[0]] = names[1:]
		case strings.HasPrefix(first, "<"):
			e := entry{name: symbols(first)[0], backward: backward}
			if place[e.name] = len(place); rest != "" {
				for level, weights := range strings.Split(rest, ";") {
					e.weights[level] = symbols(weights)
				}
				entries = append(entries, e)
			}
		}
	}
	if err := write(entries, place, spelling); err != nil {
		log.Fatal(err)
	}
}

// ranks numbers the weights of one level from 1, in their order.
func ranks(entries []entry, place map[string]int, level int) map[string]int {
	rank := map[string]int{}
	for _, e := range entries {
		for _, name := range e.weights[level] {
			if _, ok := place[name]; !ok {
				log.Fatalf("%s has the weight %s, which has no place in the order", e.name, name)
			}
			rank[name] = 0
		}
	}
	for i, name := range slices.SortedFunc(maps.Keys(rank), func(a, b string) int { return place[a] - place[b] }) {
		rank[name] = i + 1
	}
	return rank
}

func write(entries []entry, place map[string]int, spelling map[string][]string) error {
	var rank [levels]map[string]int
	for level := range rank {
		rank[level] = ranks(entries, place, level)
	}
	out, _ := gzip.NewWriterLevel(os.Stdout, gzip.BestCompression)
	for _, e := range entries {
		chars, ok := spelling[e.name]
		if !ok {
			chars = []string{e.name}
		}
		fields := []string{strings.ReplaceAll(strings.Join(chars, " "), "U", "")}
		for level, names := range e.weights {
			var weights []int
			for _, name := range names {
				weights = append(weights, rank[level][name])
			}
			fields = append(fields, strings.Trim(fmt.Sprintf("%x", weights), "[]"))
		}
		if _, err := fmt.Fprintf(out, "%s;%t\n", strings.Join(fields, ";"), e.backward); err != nil {
			return err
		}
	}
	return out.Close()
}
