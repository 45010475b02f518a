package function

import (
	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/types"
)

// The opaque types that comparisons and casts know by name.
const (
	inetOID types.OID = pgtype.InetOID
	cidrOID types.OID = pgtype.CIDROID
)
