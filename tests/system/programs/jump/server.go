// An HTTP server and its clients, beside goroutines that only a signal can preempt.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync"
)

//go:noinline
func square(n int) int { return n * n }

func survive(n *int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return *n
}

func spin() {
	for n := 0; ; n++ {
		if n%(1<<24) == 0 {
			square(n)
		}
	}
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[1:])
		fmt.Fprint(w, square(n)+survive(nil))
	}))
	go spin()
	var group sync.WaitGroup
	sums := make([]int, 4)
	for client := range sums {
		group.Add(1)
		go func(sum *int) {
			defer group.Done()
			for n := 1; n <= 5; n++ {
				response, _ := http.Get(server.URL + "/" + strconv.Itoa(n))
				body, _ := io.ReadAll(response.Body)
				response.Body.Close()
				answer, _ := strconv.Atoi(string(body))
				*sum += answer
			}
			runtime.GC()
		}(&sums[client])
	}
	group.Wait()
	fmt.Println(sums)
}
