package tree

import "slices"

// Map returns f of each element.
func Map[T, U any](list []T, f func(T) U) []U {
	if len(list) == 0 {
		return nil
	}
	mapped := make([]U, len(list))
	for i, element := range list {
		mapped[i] = f(element)
	}
	return mapped
}

// All reports whether every element satisfies test.
func All[S ~[]T, T any](list S, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !test(element) })
}

// Partition splits list into the elements that satisfy test and the rest, keeping their order.
func Partition[S ~[]T, T any](list S, test func(T) bool) (yes, no S) {
	for _, element := range list {
		if test(element) {
			yes = append(yes, element)
		} else {
			no = append(no, element)
		}
	}
	return yes, no
}

// Keep returns the elements that satisfy test.
func Keep[S ~[]T, T any](list S, test func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !test(element) })
}
