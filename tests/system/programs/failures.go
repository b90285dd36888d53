// Passes errors of the standard library to report, and prints each one's own message as a line of JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

//go:noinline
func report(err error) {
	line, _ := json.Marshal(err.Error())
	fmt.Println(string(line))
}

func second[T any](_ T, err error) error { return err }

// A server of files, which is asked for one that is not there, and then sent nonsense.
func serve() *httptest.Server {
	server := httptest.NewServer(http.FileServer(http.Dir("/")))
	http.Get(server.URL + "/no/such/file")
	connection, _ := net.Dial("tcp", server.Listener.Addr().String())
	connection.Write([]byte("NONSENSE\r\n\r\n"))
	io.ReadAll(connection)
	connection.Close()
	report(second(connection.Read(make([]byte, 1))))
	return server
}

func main() {
	server := serve()
	server.Close()
	report(second(http.Get(server.URL)))
	for number := 1; number <= 132; number++ {
		if !strings.HasPrefix(syscall.Errno(number).Error(), "errno") && syscall.Errno(number) != syscall.ESTALE {
			report(syscall.Errno(number))
		}
	}
	for _, err := range []error{io.EOF, fmt.Errorf("outer: %w", io.EOF), second(os.Open("/no/such")),
		os.Link("/no/old", "/no/new"), os.NewSyscallError("fork", syscall.EAGAIN), second(exec.LookPath("no-such-tool")),
		second(strconv.Atoi("12x")), context.DeadlineExceeded, os.ErrDeadlineExceeded, second(url.Parse("http://a b/")),
		second(url.QueryUnescape("%zz")), second(net.Dial("pigeon", "")), second(net.Dial("tcp", "127.0.0.1")),
		second(net.Dial("unix", "/no/socket")), &net.DNSError{Name: "host", Server: "ours", Err: "no such host"},
		&net.OpError{Op: "listen", Addr: &net.UDPAddr{IP: net.IPv6loopback, Port: 53}, Err: errors.New("busy")},
		json.Unmarshal([]byte("{]"), new(int)), http.ErrNotSupported, &http.MaxBytesError{Limit: 1}} {
		report(err)
	}
}
