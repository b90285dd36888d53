// Calls whose names, arguments and stacks must be found with and without debug info.
package main

import (
	"container/list"
	"os"
	"sync"
)

var sink int

type Counter struct{ n int }

//go:noinline
func (c Counter) Get(by int) int { return c.n + by }

//go:noinline
func (c *Counter) clone(by int) int { return c.n - by }

type Outer struct {
	pad int
	Counter
}

type Getter interface{ Get(int) int }

var getters = []Getter{Counter{1}, &Counter{2}, Outer{0, Counter{3}}}
var method = Counter{4}.Get

//go:noinline
func Twice[T int | int32](n T) T { return n * 2 }

var generic = Twice[int]

type Stack[T any] struct{ items []T }

//go:noinline
func (s *Stack[T]) Push(item T) { s.items = append(s.items, item) }

//go:noinline
func part(a, b, c, d int) int { return a*1000 + b*100 + c*10 + d }

// Each goroutine's stack is moved several times on the way down.
//
//go:noinline
func descend(depth int) int {
	var ballast [64]int
	ballast[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + ballast[depth%64]
}

//go:noinline
func leaf(n int) { sink += n } // line: leaf

func inner(n int) {
	leaf(n + 1) // line: inner
}

func middle(n int) {
	inner(n + 1) // line: middle
}

//go:noinline
func outer(n int) {
	middle(n + 1) // line: outer
}

//go:noinline
func rescue() { recover() } // line: rescue

//go:noinline
func crash(p *int) {
	defer rescue()
	sink++
	sink = *p // line: crash
}

func main() {
	for _, getter := range getters {
		sink += getter.Get(10)
	}
	sink += method(10) + Counter{5}.Get(10) + (&Counter{6}).clone(7)
	sink += Twice(1) + int(Twice(int32(2))) + generic(3)
	new(Stack[int]).Push(1)
	new(Stack[string]).Push("a")
	sink += part(1, 2, 3, 4)
	items := list.New()
	items.PushBackList(list.New())
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() { descend(50); group.Done() }()
	}
	group.Wait()
	outer(1)   // line: main
	crash(nil) // line: crashing
	os.Exit(0)
}
