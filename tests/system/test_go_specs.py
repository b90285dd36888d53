"""What a spec may say of a Go program, where no fixture can hold it: refusals, other toolchain modes, `vars`."""
import errno
import json
import re

import pytest

import harness
from harness import compile_go, probectl, record

SOURCE = """package main

var counter = 3

//go:noinline
func split(n int, _ bool) (int, int) {
    tens := n / 10
    sink(tens)
    return tens, n%10 + tens
}

//go:noinline
func sink(n int) { counter += n }

func main() { println(split(47, true)) }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    (folder / "program.go").write_text(SOURCE)
    return compile_go(folder, "program.go", "-trimpath")


@pytest.mark.parametrize("spec, message", [
    ("main.split%return $retval3", "has only 2 results"),
    ("main.sink%return $retval", "returns nothing"),
    ("main.split main.countr", "did you mean 'counter'"),
    ("main.split countr", "did you mean 'counter'"),
    ("main.split ((main.Absent*)n).W", "no type 'main.Absent'"),
])
def test_a_name_that_is_not_there_is_refused(program, spec, message):
    assert message in probectl("record", "-n", "-e", spec, program, status=125).stderr


def test_a_goroutine_needs_go(tmp_path):
    other = harness.compile_source(tmp_path, "int main(void) { return 0; }")
    assert "needs Go's debug info" in probectl("record", "-n", "-e", "main $goid", other, status=125).stderr


def test_vars_lists_every_result_and_nothing_of_the_compilers(program):
    listing = probectl("vars", "-x", program, "--format", "json", "main.split()").stdout
    assert [each["name"] for each in json.loads(listing)["variables"]] == ["n", "$retval", "$retval2"]


def test_an_optimised_local_is_read_only_with_the_source_at_hand(program, tmp_path, engine):
    words = "-e", "main.split:3 tens", "-e", "main.split() counter", program
    without = record(tmp_path, *words, engine=engine)
    line, call = without.hits()
    assert line["args"] == {"tens": None} and "source" in line["notes"]["tens"]
    assert (call["args"], call["retval"]) == ({"counter": 7}, 4)
    assert record(tmp_path, "--source", program.parent, *words, engine=engine).hits()[0]["args"] == {"tens": 4}


def test_a_result_that_cgo_returns_on_the_stack_is_read(tmp_path, engine):
    harness.need_programs("go", "gcc")
    (tmp_path / "program.go").write_text('package main\n// static long twice(long n) { return 2 * n; }\nimport "C"\n'
                                         "func main() { println(C.twice(21)) }\n")
    harness.run("go", "build", "-o", "program", "program.go", cwd=tmp_path,
                env={**harness.GO_ENVIRONMENT, "CGO_ENABLED": "1"})
    (hit,) = record(tmp_path, "-e", "main._Cfunc_twice%return $retval g=$goid", "./program", engine=engine).hits()
    assert hit["args"] == {"retval": 42, "g": None}


@pytest.mark.beyond_fetches
def test_errno_is_read_in_the_c_code_of_a_cgo_program_and_marked_in_its_go_code(tmp_path):
    harness.need_programs("go", "gcc")
    (tmp_path / "program.go").write_text("package main\n// #include <unistd.h>\n"
                                         "// int fail(void) { return close(-1) + 1; }\n"
                                         'import "C"\nfunc main() { C.fail() }\n')
    harness.run("go", "build", "-o", "program", "program.go", cwd=tmp_path,
                env={**harness.GO_ENVIRONMENT, "CGO_ENABLED": "1", "CGO_CFLAGS": "-g -O0"})
    specs = "-e", "fail() $errno", "-e", "main.main() $errno"
    in_c, in_go = record(tmp_path, *specs, "./program", engine="ptrace").hits()
    assert in_c["args"] == {"$errno": errno.EBADF}
    assert "Go has no errno" in in_go["notes"]["$errno"]


SERVER = """package main

type Address struct{ Port int }
type Request struct{ *Address; Path string }
type Logged struct{ Request; Level int }
type Other struct{ Level int }
type Both struct{ Logged; Other }
type Conn struct{}

//go:noinline
func (c *Conn) roundTrip(req *Logged, both *Both, buffer []byte, why error) (int, error) { select {} }
type failure struct{}
func (failure) Error() string { return "" }

func main() {
    req := &Logged{Request{&Address{80}, "/a"}, 2}
    new(Conn).roundTrip(req, &Both{*req, Other{3}}, []byte("old"), failure{})
}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It ends in a deadlock, within roundTrip."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "server.go").write_text(SERVER)
    return compile_go(folder, "server.go", "-gcflags=-N -l", "-ldflags=-compressdwarf=false")


@pytest.mark.parametrize("name", ["Conn.roundTrip", "(*Conn).roundTrip"])
def test_a_method_is_found_without_its_package(server, name):
    assert probectl("funcs", "-x", server, name).stdout.startswith("main.(*Conn).roundTrip(")


def test_a_bare_name_is_no_go_function_and_the_error_gives_the_whole_one(server):
    assert "too: main.(*Conn).roundTrip" in probectl("funcs", "-x", server, "roundTrip", status=1).stderr


@pytest.mark.parametrize("go", filter(None, ["go", harness.NEWEST_GO]))
def test_only_a_struct_promotes_fields_and_a_wrapper_that_jumps_is_no_call(tmp_path, go):
    (tmp_path / "main.go").write_text("""package main
        type Inner struct{ data, len, count int }
        type Middle struct{ Inner }
        type Items []int
        type Table map[int]int
        type Outer struct{ error; Items; Table; Middle }
        type Holder struct{ *Inner }
        //go:noinline
        func (inner *Inner) Use(outer *Outer) int { return outer.data }
        var user interface{ Use(*Outer) int } = &Holder{&Inner{}}
        func main() { user.Use(&Outer{Table: Table{}, Middle: Middle{Inner{11, 22, 33}}}) }""")
    program = compile_go(tmp_path, "main.go", go=go)
    recording = record(tmp_path, "-e", "main.*.Use outer.data outer.len outer.count", program, engine="ptrace")
    assert [hit["args"] for hit in recording.hits()] == [{"data": 11, "len": 22, "count": 33}]


@pytest.mark.parametrize("go", filter(None, ["go", harness.NEWEST_GO]))
def test_a_pointer_type_that_the_linker_made_up_promotes_fields_too(tmp_path, go):
    """It makes one for each result of a func type, and gives it no Go kind."""
    (tmp_path / "main.go").write_text("""package main
        type Inner struct{ data int }
        type Deep struct{ data int }
        type Middle struct{ Deep }
        type Holder struct{ maker func() Inner; *Inner; Middle }
        //go:noinline
        func use(holder *Holder) int { return holder.data }
        func main() { println(use(&Holder{nil, &Inner{1}, Middle{Deep{2}}})) }""")
    program = compile_go(tmp_path, "main.go", go=go)
    assert record(tmp_path, "-e", "main.use holder.data", program, engine="ptrace").values("data") == [1]


def test_funcs_lists_every_result(server):
    assert ") -> int, error " in probectl("funcs", "-x", server, "main.(*Conn).roundTrip").stdout
    listed = json.loads(probectl("funcs", "-x", server, "--format", "json", "main.(*Conn).roundTrip").stdout)
    assert (listed["result"], listed["further_results"]) == ("int", ["error"])


def test_the_fields_of_embedded_structs_are_promoted(server, tmp_path, engine):
    spec = "main.(*Conn).roundTrip req.Path req.Port both.Level"
    hit, = record(tmp_path, "-e", spec, server, engine=engine, status=2).hits()
    assert hit["args"] == {"Path": "/a", "Port": 80, "Level": None} and "two embedded" in hit["notes"]["Level"]


def test_a_call_that_hangs_has_its_goroutine_and_a_note_on_its_buffer(server, tmp_path, engine):
    recording = record(tmp_path, "-e", "main.(*Conn).roundTrip() $goid buffer:string", server, engine=engine, status=2)
    unfinished, = [each for each in recording.records if each["type"] == "unfinished"]
    assert list(unfinished["args"].values()) == [1, "old"]
    assert "@return" in recording.stderr


def test_what_needs_go_1_17_is_refused_or_marked_in_an_older_program(server, tmp_path):
    """Only its version is changed here. In a real one, r14 holds anything, and names have another encoding."""
    old = tmp_path / "old"
    old.write_bytes(re.sub(rb"(?<=Go cmd/compile go1\.)\d\d", b"13", server.read_bytes()))
    old.chmod(0o755)
    assert "built by Go 1.13" in probectl("record", "-n", "-e", "main.(*Conn).roundTrip()", old, status=125).stderr
    new, old = (record(tmp_path, "-e", "main.(*Conn).roundTrip why", each, engine="ptrace", status=2).hits()[0]
                for each in (server, old))
    assert new["views"]["why"]["type"] == "main.failure"
    assert "main.failure" not in str(old) and "dynamic type was not found" in str(old["notes"])
