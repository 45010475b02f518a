package pgcatalog

import "pilaster/query/function"

func textKernel(f func(*Scope, *function.Row) (string, error)) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		text, err := f(scopeOf(r), r)
		return append(dst, text...), err
	})
}

func readsCatalog(fn *function.Function) { fn.ReadsCatalog = true }

// defineText defines a function whose result is held as text.
func defineText(signature string, f func(*Scope, *function.Row) (string, error), traits ...function.Trait) {
	function.Define(signature, textKernel(f), append(traits, readsCatalog)...)
}

func defineBool(signature string, f func(*Scope, *function.Row) (bool, error), traits ...function.Trait) {
	function.Define(signature, function.Bools(func(r *function.Row) (bool, error) { return f(scopeOf(r), r) }), append(traits, readsCatalog)...)
}

func defineInteger(signature string, f func(*Scope, *function.Row) (int64, error)) {
	function.Define(signature, function.Words(func(r *function.Row) (int64, error) { return f(scopeOf(r), r) }), readsCatalog)
}

// arg returns an argument that is held as text.
func arg(r *function.Row, n int) string { return string(r.Bytes(n)) }

// orNull makes a function's result NULL unless it was found.
func orNull[T any](value T, found bool) (T, error) {
	if !found {
		return value, function.ErrNull
	}
	return value, nil
}
