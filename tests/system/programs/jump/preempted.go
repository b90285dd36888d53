// More goroutines than threads, which only a signal can preempt: so several are always within mix().
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
)

var isOver int32

//go:noinline
func mix(a, b int) int {
	a += b
	a ^= b
	a -= b
	return a + 1
}

func work(wrong chan int) {
	count := 0
	for n := 0; atomic.LoadInt32(&isOver) == 0; n++ {
		if mix(n, 3) != ((n+3)^3)-2 {
			count++
		}
	}
	wrong <- count
}

func main() {
	runtime.GOMAXPROCS(1)
	wrong, sum := make(chan int), 0
	for i := 0; i < 8; i++ {
		go work(wrong)
	}
	fmt.Println("ready", os.Getpid())
	os.Stdin.Read(make([]byte, 1))
	atomic.StoreInt32(&isOver, 1)
	for i := 0; i < 8; i++ {
		sum += <-wrong
	}
	fmt.Println(sum, "wrong")
}
