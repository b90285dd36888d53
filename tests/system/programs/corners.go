// What is easily taken for something else.
package main

import (
	"os"
	"sort"
	"sync/atomic"
)

type row []int

func (r row) Len() int           { return len(r) }
func (r row) Less(i, j int) bool { return r[i] < r[j] }
func (r row) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }

func first() any {
	type local struct{ X, Y int }
	return local{1, 2}
}

func second() any {
	type local struct{ Name string }
	return local{"n"}
}

var ready atomic.Bool

//go:noinline
func look(namesakes []any) (int, error) { return len(namesakes), nil }

//go:noinline
func apply(f func(int) int) { f(1) }

func main() {
	ready.Store(true)
	look([]any{first(), second(), first()})
	sort.Sort(make(row, len(os.Args)))
	step, count := len(os.Args)*5, 0
	apply(func(n int) int {
		count++
		return n + step + count
	})
}
