"""Files for either processor are read on either. What arm64's compilers and linkers do is seen without running it."""
import json
import re

import pytest

import harness
import processor
from harness import probectl

TARGETS = {"x86_64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
OTHER = processor.choose(x86_64="arm64", arm64="x86_64")
SOURCE = """\
volatile long sink;
struct pair { long first, second; };
__attribute__((noinline)) long scale(char grade, struct pair pair, long double weight)
{
\tlong total = pair.first + grade + sizeof(weight);
\tsink = total;
\treturn total + pair.second;
}
void _start(void) { sink = scale(sink, (struct pair){ sink, sink }, 1); }
"""


def build(folder, target, text, *flags, suffix=".c"):
    harness.need_programs("ld.lld")
    return harness.compile_source(folder, text, f"--target={TARGETS[target]}", "-nostdlib", "-static", "-fuse-ld=lld",
                                  *flags, compiler="clang", suffix=suffix)


def fields(program, spec):
    """Of each tracefs line."""
    return [line.split()[2:] for line in probectl("add", "-n", "-x", program, spec).stdout.splitlines()]


def addresses(program, spec):
    """As distances from the first probe of _start+0."""
    def offsets(spec):
        lines = probectl("add", "-n", "-x", program, spec).stdout
        return [int(offset, 16) for offset in re.findall(r":0x([0-9a-f]+)", lines)]
    return [offset - offsets("_start+0")[0] for offset in offsets(spec)]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target, expected, result", [
    ("x86_64", ["grade=%di:s8", "second=%dx:s64"], "retval=%ax:s64"),
    ("arm64", ["grade=%x0:u8", "second=%x2:s64"], "retval=%x0:s64")])
def test_a_file_is_read_by_its_own_processors_rules(tmp_path, target, expected, result, level):
    program = build(tmp_path, target, SOURCE, level)
    assert "scale(char grade, struct pair pair, long double weight)" in probectl("funcs", "-x", program).stdout
    assert re.search(r":3 +6 +sink = total;", probectl("lines", "-x", program, "scale").stdout)
    site = json.loads(probectl("vars", "-x", program, "scale", "--format", "json").stdout)
    assert {"grade", "pair", "weight"} <= {variable["name"] for variable in site["variables"]}
    assert fields(program, "scale grade pair.second") == [expected]
    assert fields(program, "scale%return $retval") == [[result]]


@pytest.mark.parametrize("words", [("add", "-x", "./program", "scale"), ("record", "-e", "scale", "./program"),
                                   ("record", "-x", "./program", "-e", "scale", "true")])
def test_a_file_for_the_other_processor_is_never_probed(tmp_path, words):
    build(tmp_path, OTHER, SOURCE)
    result = probectl(*words, cwd=tmp_path, status=None)
    assert result.returncode != 0 and "is built for another architecture" in result.stderr, result
    assert "add -n can read it" in result.stderr


def test_a_register_of_the_other_processor_is_refused(tmp_path):
    result = probectl("add", "-n", "-x", build(tmp_path, "arm64", SOURCE), "scale %di", status=2)
    assert "arm64 has no register %di" in result.stderr and "%x0" in result.stderr


def assemble(folder, body, *flags):
    text = f".globl _start\n.type _start, %function\n_start:\n.cfi_startproc\n{body}\n.cfi_endproc\n"
    return build(folder, "arm64", text + ".size _start, . - _start\n", "-g0", *flags, suffix=".s")


def test_data_among_the_code_is_not_taken_for_a_return(tmp_path):
    program = assemble(tmp_path, "adr x0, 1f\nret\n1: .word 0xd65f03c0")
    assert addresses(program, "_start%return") == [4]
    assert "data" in probectl("add", "-n", "-x", program, "_start+8", status=1).stderr


def test_a_return_that_authenticates_is_probed_just_before(tmp_path):
    program = assemble(tmp_path, "paciasp\nstp x29, x30, [sp, -16]!\nldr x0, [sp], 16\nretaa", "-march=armv8.3-a")
    assert addresses(program, "_start%return") == [8]
    assert fields(program, "_start%return $retval:x64") == [["retval=+0(%sp):x64"]]


def test_a_linkers_veneer_is_no_tail_call(tmp_path):
    """An erratum of the Cortex-A53 is about these instructions at the end of a page."""
    body = ".balign 4096\n.rept 1022\nnop\n.endr\nadrp x0, far\nldr x1, [x1]\nldr x0, [x0, :lo12:far]\nret"
    program = assemble(tmp_path, body + "\n.comm far, 8, 8", "-Wl,--fix-cortex-a53-843419")
    assert b"__CortexA53843419" in program.read_bytes()
    assert addresses(program, "_start%return") == [4 * 1025]


def test_a_variable_that_is_gone_does_not_take_a_thread_locals_symbol(tmp_path):
    program = build(tmp_path, "arm64", """
        static __thread int depth;
        int count(void) { static __thread int calls; return ++calls + ++depth; }
        int idle(int n) { int calls = n * count(), depth = calls * n;
            return 1; }
        void _start(void) { }""", "-O2")

    def location(place, name):
        shown = probectl("vars", "-x", program, place, "--externs", "--format", "json")
        site = json.loads(shown.stdout.splitlines()[0])
        return json.dumps(next(variable for variable in site["variables"] if variable["name"] == name))
    assert "tls+" in location("count", "calls") and "tls+" in location("count", "depth")
    assert "tls+" not in location("idle", "calls") and "tls+" not in location("idle", "depth")


def test_a_static_that_is_gone_does_not_take_another_files_thread_local(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/program.c").write_text("static __thread int depth; int deeper(void) { return ++depth; }")
    program = build(tmp_path, "arm64", "static int depth; void _start(void) { depth = 1; }", "-O2", "other/program.c")
    assert "tls+" not in probectl("vars", "-x", program, "_start", "--externs").stdout
    assert "which thread-local" in probectl("vars", "-x", program, "deeper", "--externs").stdout


def test_outlined_code_within_an_exclusive_sequence_is_refused(tmp_path):
    outlined = "".join(f".type OUTLINED_FUNCTION_{n}, %function\nOUTLINED_FUNCTION_{n}: {code}\nret\n"
                       f".size OUTLINED_FUNCTION_{n}, 8\n" for n, code in enumerate(["ldxr x0, [x1]", "add x0, x0, 1"]))
    program = build(tmp_path, "arm64", outlined + """.globl _start
        .type _start, %function
        _start: bl OUTLINED_FUNCTION_0
        bl OUTLINED_FUNCTION_1
        stxr w2, x0, [x1]
        ret
        .size _start, 16""", "-g0", suffix=".s")
    for place in "OUTLINED_FUNCTION_0%return", "OUTLINED_FUNCTION_1", "_start+4":
        assert "exclusive" in probectl("add", "-n", "-x", program, place, status=1).stderr
