// Goroutines whose stacks grow, and so move, in the middle of calls. They change threads too.
package main

import (
	"fmt"
	"runtime"
)

//go:noinline
func depth(n int) int {
	if n == 0 {
		runtime.GC()
		return 0
	}
	if n%50 == 0 {
		runtime.Gosched()
	}
	return depth(n-1) + 1
}

func main() {
	results := make(chan int)
	for i := 0; i < 8; i++ {
		go func() { results <- depth(300) }()
	}
	total := 0
	for i := 0; i < 8; i++ {
		total += <-results
	}
	fmt.Println("total", total)
}
