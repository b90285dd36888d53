// Runs some of the standard library, the same way each time, on one goroutine.
package main

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"go/scanner"
	"go/token"
	"io"
	"math/big"
	"mime"
	"net/url"
	"path"
	"regexp"
	"runtime/debug"
	"strings"
	"text/tabwriter"
	"text/template"
	"time"
)

func main() {
	debug.SetGCPercent(-1) // a variable that the program is done with does not keep its string alive
	var out bytes.Buffer

	table := tabwriter.NewWriter(&out, 4, 8, 1, '.', tabwriter.Debug)
	fmt.Fprintln(table, "name\tsize\t")
	fmt.Fprintln(table, "zoë\t12\t\fend")
	table.Flush()

	rows, err := csv.NewReader(strings.NewReader("a,\"b\"\"c\",d\n1,2,3\r\n4,\"5\n")).ReadAll()
	fmt.Fprintln(&out, rows, err)

	for _, text := range []string{"https://ann:pw@host.test:81/a%20b/../c?q=1&r=%zz#top", "::", "//[::1]/x"} {
		address, err := url.Parse(text)
		fmt.Fprintln(&out, address, err, path.Clean(text), url.QueryEscape(text))
	}

	pattern := regexp.MustCompile(`^(\w+)@([a-c]{1,2}|x*?)\.org$`)
	fmt.Fprintln(&out, pattern.FindStringSubmatch("ann@ab.org"))

	var lexer scanner.Scanner
	source := []byte("x := 0x1F + 'a' // sum\nf(\"s\\n\", 1.5e3)")
	lexer.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, scanner.ScanComments)
	for _, kind, _ := lexer.Scan(); kind != token.EOF; _, kind, _ = lexer.Scan() {
		fmt.Fprint(&out, kind)
	}

	moment, err := time.Parse(time.RFC1123Z, "Tue, 29 Feb 2000 13:04:05 +0130")
	span, _ := time.ParseDuration("1h2m3.5s")
	fmt.Fprintln(&out, moment.UTC().Add(span).Format(time.RFC850), err)

	kind, _, _ := mime.ParseMediaType(`text/html; charset="utf-8"`)
	page := template.Must(template.New("").Parse(`{{range .Rows}}{{len .}} {{end}}{{.Kind}}`))
	page.Execute(&out, struct {
		Rows []string
		Kind string
	}{[]string{"a", "bc"}, kind})

	number, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	fmt.Fprintln(&out, number.Mul(number, number).Text(7))

	packed, _ := base64.StdEncoding.DecodeString("y0jNyclXyEAiOQA=")
	words := bufio.NewScanner(flate.NewReader(bytes.NewReader(packed)))
	words.Split(bufio.ScanWords)
	for words.Scan() {
		io.WriteString(&out, words.Text())
	}
	fmt.Println(out.Len())
}
