"""What a spec may say of a Go program, where no fixture can hold it: refusals, other toolchain modes, `vars`."""
import errno
import json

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
    (tmp_path / "program.go").write_text("package main\n// #include <unistd.h>\n// int fail(void) { return close(-1) + 1; }\n"
                                         'import "C"\nfunc main() { C.fail() }\n')
    harness.run("go", "build", "-o", "program", "program.go", cwd=tmp_path,
                env={**harness.GO_ENVIRONMENT, "CGO_ENABLED": "1", "CGO_CFLAGS": "-g -O0"})
    in_c, in_go = record(tmp_path, "-e", "fail() $errno", "-e", "main.main() $errno", "./program", engine="ptrace").hits()
    assert in_c["args"] == {"$errno": errno.EBADF}
    assert "Go has no errno" in in_go["notes"]["$errno"]
