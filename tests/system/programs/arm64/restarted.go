// bump() starts with the address of a global in x27, and each collection preempts the goroutine that calls it.
package main

import (
	"runtime"
	"time"
)

var calls int

//go:noinline
func bump() { calls++ }

func main() {
	runtime.GOMAXPROCS(2)
	go func() {
		for {
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	}()
	for calls < 300 {
		bump()
	}
}
