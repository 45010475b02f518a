//go:build icu

// Command icu lists the weights of the root order of the ICU that it is linked with. The data
// is the Unicode Consortium's, under the terms in icu.LICENSE.
//
//	go run -tags icu ./gen/icu > icu.txt.gz
//
// Each line is one character, or several that sort as one, then a tab, then its collation
// elements. An element is three hexadecimal weights: letter, accent and case. Lines are in
// order, and the first weight of each is given as a step from that of the line before.
package main

/*
#cgo LDFLAGS: -licui18n -licuuc
#include <unicode/uchar.h>
#include <unicode/ucoleitr.h>

static UErrorCode status;
static UCollator *root;
static USet *groups;

static int start(void) {
	root = ucol_open("", &status);
	groups = uset_openEmpty();
	ucol_getContractionsAndExpansions(root, groups, NULL, 1, &status);
	return U_FAILURE(status) ? -1 : uset_getItemCount(groups);
}

static int group(int i, UChar *text, int room) {
	UChar32 from, to;
	return uset_getItem(groups, i, &from, &to, text, room, &status);
}

static int listed(UChar32 c) {
	int kind = u_charType(c);
	return c == 0xfffe || c == 0xffff || kind != U_UNASSIGNED && kind != U_SURROGATE && kind != U_PRIVATE_USE_CHAR;
}

static int halves(UChar *text, int length, uint32_t *out) {
	int n = 0;
	UCollationElements *it = ucol_openElements(root, text, length, &status);
	for (int32_t half; (half = ucol_next(it, &status)) != UCOL_NULLORDER;) out[n++] = half;
	ucol_closeElements(it);
	return n;
}
*/
import "C"

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"log"
	"os"
	"slices"
	"unicode"
	"unicode/utf16"
	"unsafe"
)

type entry struct {
	text     string
	elements [][3]uint32
}

// weigh joins the halves in which ICU's C interface gives out each element.
func weigh(text string) entry {
	const continues, withoutCaseBits = 0xc0, 0x3f
	e, units := entry{text: text}, utf16.Encode([]rune(text))
	var halves [128]C.uint32_t
	for _, h := range halves[:C.halves((*C.UChar)(unsafe.Pointer(&units[0])), C.int(len(units)), &halves[0])] {
		letter, accent, cased := uint32(h>>16), uint32(h>>8&0xff), uint32(h&withoutCaseBits)
		if h&continues == continues {
			last := &e.elements[len(e.elements)-1]
			*last = [3]uint32{last[0] | letter, last[1] | accent, last[2] | cased}
		} else {
			e.elements = append(e.elements, [3]uint32{letter << 16, accent << 8, cased << 8})
		}
	}
	return e
}

func main() {
	groups := int(C.start())
	if groups < 0 {
		log.Fatal("ICU has no root collation")
	}
	var entries []entry
	for i := range groups {
		var units [32]uint16
		entries = append(entries, weigh(string(utf16.Decode(units[:C.group(C.int(i), (*C.UChar)(unsafe.Pointer(&units[0])), 32)]))))
	}
	for c := rune(1); c <= unicode.MaxRune; c++ {
		if C.listed(C.UChar32(c)) != 0 {
			entries = append(entries, weigh(string(c)))
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.elements[0][0], b.elements[0][0]) })
	out, _ := gzip.NewWriterLevel(os.Stdout, gzip.BestCompression)
	var last uint32
	for _, e := range entries {
		for _, c := range e.text {
			fmt.Fprintf(out, "%x ", c)
		}
		last, e.elements[0][0] = e.elements[0][0], e.elements[0][0]-last
		fmt.Fprint(out, "\t")
		for _, w := range e.elements {
			fmt.Fprintf(out, "%x %x %x ", w[0], w[1], w[2])
		}
		fmt.Fprintln(out)
	}
	if err := out.Close(); err != nil {
		log.Fatal(err)
	}
}
