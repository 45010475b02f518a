package plan

// Barrier puts out its input's rows. Those that the input drops are secret, so nothing from above that could
// give one away is evaluated beneath it. The optimizer ends by removing it.
type Barrier struct {
	Input Node
	// Sealed lets nothing at all beneath it, not even a join's keys. Otherwise a user who can make the input
	// fail would learn, from whether it does, whether some hidden row passes a condition of theirs.
	Sealed bool
}

func (*Barrier) node() {}
