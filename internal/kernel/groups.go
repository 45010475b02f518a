package kernel

// SumByGroup adds values[i] to sums[groups[i]], wrapping on overflow.
func SumByGroup(sums []int64, groups []int32, values []int64) {
	values = values[:len(groups)]
	if len(sums) == 1 {
		sums[0] += Sum(values)
		return
	}
	for i, group := range groups {
		sums[group] += values[i]
	}
}

// CountByGroup adds 1 to counts[groups[i]].
func CountByGroup(counts []int64, groups []int32) {
	if len(counts) == 1 {
		counts[0] += int64(len(groups))
		return
	}
	for _, group := range groups {
		counts[group]++
	}
}
