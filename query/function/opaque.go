package function

import (
	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/types"
)

// The opaque types and pseudo-types that comparisons and casts know by name.
const (
	inetOID    types.OID = pgtype.InetOID
	cidrOID    types.OID = pgtype.CIDROID
	macaddrOID types.OID = pgtype.MacaddrOID
	bitOID     types.OID = pgtype.BitOID
	varbitOID  types.OID = pgtype.VarbitOID
	anyRange   types.OID = 3831
)
