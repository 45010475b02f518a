package pgcatalog

import (
	"strconv"

	"pilaster/internal/catalog"
)

// RowSecurityFlags returns whether row security is enabled, for each table of which the source's metadata says.
func RowSecurityFlags(metadata *catalog.Metadata) map[catalog.TableID]bool {
	enabled := map[catalog.TableID]bool{}
	if metadata == nil {
		return enabled
	}
	for field := range catalog.CopyRows(metadata.Catalogs["pg_class"]) {
		id, _ := field("oid")
		oid, err := strconv.ParseUint(id, 10, 32)
		if flag, given := field("relrowsecurity"); given && err == nil {
			enabled[catalog.TableID(oid)] = flag == "t"
		}
	}
	return enabled
}
