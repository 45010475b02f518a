package plan

// Barrier puts out its input's rows. Those that the input drops are secret, so nothing from above that could
// give one away is evaluated beneath it. The optimizer ends by removing it.
type Barrier struct {
	Input Node
	// Policy says that Input is a table under the conditions of its row security.
	Policy bool
}

func (*Barrier) node() {}
