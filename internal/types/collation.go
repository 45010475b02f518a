package types

import "strings"

// verdictMark joins a collation's name and what a check of the source's order has found.
const verdictMark = "#"

// Checked returns c with the verdict of a check, which is empty if all was as c's name promises.
func (c Collation) Checked(verdict string) Collation {
	if verdict == "" {
		return c.Unchecked()
	}
	return c.Unchecked() + verdictMark + Collation(verdict)
}

// Unchecked returns c without a verdict.
func (c Collation) Unchecked() Collation {
	name, _, _ := strings.Cut(string(c), verdictMark)
	return Collation(name)
}

// Verdict undoes Checked.
func (c Collation) Verdict() string {
	_, verdict, _ := strings.Cut(string(c), verdictMark)
	return verdict
}
