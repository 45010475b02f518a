package iceberg

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode/utf8"
)

// maxNameBytes leaves room for a suffix within a file system's limit.
const maxNameBytes = 200

// Folders maps each of some names to one that every engine and file system takes without quotes: lower-case
// letters, digits and underscores. Where that would be ambiguous or lose much, a checksum of the name is added.
func Folders(names []string, reserved ...string) map[string]string {
	folders, claims := map[string]string{}, map[string]int{}
	for _, name := range names {
		if _, seen := folders[name]; !seen {
			folders[name] = strings.Map(plain, name)
			claims[folders[name]]++
		}
	}
	for name, folder := range folders {
		ambiguous := folder != name && (claims[folder] > 1 || utf8.RuneCountInString(name) != len(name))
		for _, r := range reserved {
			ambiguous = ambiguous || folder == r
		}
		for ; ambiguous || folder == ""; ambiguous = claims[folder] > 0 {
			folder = fmt.Sprintf("%.*s_%08x", maxNameBytes, folder, crc32.ChecksumIEEE([]byte(name+folder)))
		}
		folders[name] = folder
	}
	return folders
}

func plain(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		return r
	case 'A' <= r && r <= 'Z':
		return r - 'A' + 'a'
	}
	return '_'
}
