"""Places and arguments that cannot be had say why, and what to do instead."""
import re

import pytest

import processor
from harness import compile_source, probectl, record

SOURCE = """struct conn { int fd; unsigned flag : 1; char name[8]; };
volatile long sink;
__attribute__((noinline)) long serve(struct conn *conn, void *data, int totallen)
{
\tsink = totallen;

\t/* no code here */
\treturn conn->fd + (data != 0);
}
static inline __attribute__((always_inline)) void tiny(void) { sink = 1; }
int main(void) { tiny(); return serve(&(struct conn){ 0 }, 0, 0); }
""" + processor.choose(
    x86_64='__attribute__((naked)) void enter(void) { __asm__("mov $39, %eax; syscall; ret"); }',
    arm64='__asm__(".text; .type enter, @function; enter: mov x8, 172; svc 0; ret; .size enter, . - enter");')
SECOND = processor.choose(x86_64=5, arm64=4)  # the offset of enter's second instruction


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    no_landing_pads = processor.choose(x86_64="-fcf-protection=none", arm64="-mbranch-protection=none")
    return compile_source(tmp_path_factory.mktemp("places"), SOURCE, "-O1", no_landing_pads)


@pytest.mark.parametrize("spec, underlined, said", [
    ("srve", "srve", "did you mean 'serve'"),
    ("serve totalen", "totalen", "did you mean 'totallen'"),
    ("serve conn->fdd", "conn->fdd", "did you mean 'fd'"),
    ("serve data->fd", "data->fd", "cast it"),
    ("serve conn->name[8]", "conn->name[8]", "has no element 8"),
    ("serve &conn->flag", "&conn->flag", "a bitfield has no address"),
    ("serve ((struct con *)data)->fd", "(struct con *)data", "has no type 'struct con'"),
    ("serve if conn == \"x\"", "conn", "where a string is needed"),
    ("program.c:7", "program.c:7", "can be probed are .*program.c:5, program.c:8.*; --next-line takes program.c:8"),
    ("serve:4", "serve:4", "can be probed are .*serve:2, serve:5.*; --next-line takes serve:5"),
    ("nothing.c:3", "nothing.c:3", "file called 'nothing.c'"),
    ("serve@other.c", "serve@other.c", "no function 'serve' from other.c"),
    ("serve;nowhere*", "serve;nowhere*", "no line matches"),
    ("enter+2", "enter+2", f"middle of an instruction(.|\n)*start at \\+0 and \\+{SECOND}"),
    (f"enter+{SECOND}", f"enter+{SECOND}", "system call"),
    ("enter+500", "enter+500", "past the end"),
    ("0x10", "0x10", "not in the code"),
    ("tiny%return", "tiny%return", "always inlined"),
])
def test_the_error_underlines_the_spot_and_names_the_cause(program, spec, underlined, said):
    result = probectl("add", "-n", "-x", program, spec, status=1)
    assert re.search(said, result.stderr) and not result.stdout
    carets = next(line for line in result.stderr.splitlines() if "^" in line)
    assert f"  {spec}"[carets.index("^"):carets.rindex("^") + 1].strip("()") == underlined.strip("()")


def test_the_limit_on_sites_is_named(program):
    assert "past the limit of 2" in probectl("add", "-n", "--max-probes", 2, "-x", program, "*", status=1).stderr


BRANCHES = """#define LESSER(a, b) ((a) < (b) ? (a) : (b))
volatile long sink;
__attribute__((noinline)) void pick(long *sizes, int n)
{
\tlong size = sizes ? LESSER(*sizes * 2, 4096) : 16;
\tif (n > 3)
\t\tsink = size;
}
int main(int argc, char **argv) { pick((long *)argv, argc); }
"""


@pytest.mark.parametrize("level, line, is_sure", [("-O0", 5, True), ("-O0", 6, True), ("-Og", 6, True),
                                                  ("-O2", 6, False), ("-O2", 7, True)])
def test_a_line_that_the_optimiser_is_free_to_skip_has_a_note(tmp_path, level, line, is_sure):
    result = probectl("record", "-n", "-e", f"program.c:{line}", compile_source(tmp_path, BRANCHES, level))
    assert ("the count may be off" not in result.stderr) == is_sure


PATTERN_LINES = ["sink = a[0] * 12;", "sink = a[1] + 12;", "sink = a[1] + 123;", "sink = '\\\\' + a[2];",
                 "sink = a[3] ? 4 : 5;"]


@pytest.mark.parametrize("pattern, lines", [
    ("sink=a?1?+12?", [2]), ("+12", [2, 3]), ("a[1]+123", [3]), ("a?[01]?[*+]12", [1, 2, 3]), ("\\*12", [1]),
    ("a\\[3]\\?4", [5]), ("[]x]+123", [3]), ("+a[2", [4]), ("5", [5]), ("[!xyz]+123", [3]),
])
def test_a_pattern_matches_the_same_lines_after_many_others(tmp_path, pattern, lines):
    """A file that has been searched often is searched through an index."""
    source = "volatile long sink;\nvoid work(long *a) {\n" + "\n".join(PATTERN_LINES) + "\n}\nint main(void) {}\n"
    program = compile_source(tmp_path, source, "-O0")

    def addresses(*specs):
        return re.findall(r"/wanted\w* \S+:(0x\w+)", probectl("add", "-n", "-x", program, *specs).stdout)

    expected = addresses(*(f"wanted{line}=work:{line}" for line in lines))
    others = [f"other{number}=program.c;int*main" for number in range(20)]
    assert len(expected) == len(lines)
    assert addresses(f"wanted=work;{pattern}") == expected
    assert addresses(*others, f"wanted=work;{pattern}") == expected


def test_an_sdt_probe_is_found_by_its_provider_and_its_name(tmp_path):
    program = compile_source(tmp_path, """#include <sys/sdt.h>
        int main(void) { STAP_PROBE(disk, open); STAP_PROBE(net, open); STAP_PROBE(net, close); }""", "-O1")
    for place, count in (("sdt_net:open", 1), ("%open", 2), ("sdt_net:*", 2), ("sdt_*:*", 3), ("sdt_d*:open", 1)):
        assert len(probectl("add", "-n", "-x", program, place).stdout.splitlines()) == count
    assert "no SDT probe" in probectl("add", "-n", "-x", program, "sdt_disk:close", status=1).stderr
    assert "did you mean 'sdt_net:close'" in probectl("add", "-n", "-x", program, "sdt_net:clos", status=1).stderr


GAPS = """volatile int sink;
static inline __attribute__((always_inline)) void note(int n)
{
    /* 4: in an inlined function */
    sink = n;
}
/* 7: between functions */
static inline void unused(void)
{
    sink = 10;
}
int main(int count, char **)
{
    /* 14: above a lambda */
    auto twice =
        [](int n) __attribute__((noinline)) {
            /* 17: in it */
            return sink = 2 * n;
        };
    /* 20: below it */
    note(twice(count));
    note(count);
    return 0;
}
/* 25: after all code */
"""


@pytest.fixture(scope="module", params=["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"])
def gaps(request, tmp_path_factory):
    compiler, level = request.param.split()
    return compile_source(tmp_path_factory.mktemp("gaps"), GAPS, level, compiler=compiler, suffix=".cc")


@pytest.mark.parametrize("place, taken, lines", [
    ("program.cc:4", "program.cc:5", [5, 5]),
    ("note:2", "note:3", [5, 5]),
    ("program.cc:17", "program.cc:18", [18]),
    ("program.cc:20", "program.cc:21", [21]),
    ("program.cc:18", None, [18]),
])
def test_next_line_takes_the_next_with_code_and_says_so_once(tmp_path, gaps, place, taken, lines):
    recording = record(tmp_path, "--next-line", "-e", place, gaps, engine="ptrace")
    sites = recording.records[0]["sites"]
    assert [sites[hit["site"]]["line"] for hit in recording.hits()] == lines
    assert re.findall(r"(\S+) \(now (\S+)\)", recording.stderr) == ([(place, taken)] if taken else [])


def test_next_line_passes_over_a_nested_function(tmp_path, gaps):
    [hit] = record(tmp_path, "--next-line", "-e", "program.cc:14", gaps, engine="ptrace").hits()
    assert hit["func"] == "main"


@pytest.mark.parametrize("place", ["program.cc:7", "program.cc:10", "program.cc:25", "note:9"])
def test_next_line_never_leaves_the_function(gaps, place):
    result = probectl("add", "-n", "--next-line", "-x", gaps, place, status=1)
    assert "has no code of its own" in result.stderr and "--next-line" not in result.stderr


@pytest.mark.parametrize("command", [["add", "-n"], ["vars"], ["probe", "-V"], ["probe", "-D"]], ids=" ".join)
def test_next_line_gives_what_that_line_would(program, command):
    moved = probectl(command[0], "--next-line", "-x", program, *command[1:], "program.c:7")
    assert moved.stdout == probectl(command[0], "-x", program, *command[1:], "program.c:8").stdout != ""
    assert moved.stderr.count("program.c:7 (now program.c:8)") == 1
