"""funcs, lines and vars: what they say is what record does."""
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
from harness import probectl
from processor import ARG1, ARG2, choose

SOURCE = """\
#include <sys/sdt.h>
volatile long sink;
__thread int per_thread;
static inline __attribute__((always_inline)) void tally(int amount)
{
\tsink += amount;
}

__attribute__((noinline)) long scale(const char *label, int count, double factor)
{
\t/* no code here */
\tlong total = count * factor;
\ttally(count);
\ttally(*label);
\treturn total + per_thread;
}
__attribute__((noinline)) static int drops(int used, int unused) { return used + sink; }
int say(const char *format, ...) { return *format; }
extern long other_name(const char *, int, double) __attribute__((alias("scale")));
int main(int argc, char **argv)
{
\tDTRACE_PROBE1(shop, open, argc);
\tsink = scale(argv[0], argc + 2, argc * 1.5);
\tsink = drops(argc, getpid());
\treturn 0;
}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspected")
    return {level: harness.compile_source(folder, SOURCE, f"-{level}", "-include", "unistd.h", name=level)
            for level in ("O0", "O2")}


def objects(*words):
    return [json.loads(line) for line in probectl(*words, "--format", "json").stdout.splitlines()]


def variables(*words):
    site, = objects("vars", *words)
    return {variable["name"]: variable for variable in site["variables"]}


def test_funcs_shows_signatures_and_counts_inlined_copies(programs):
    lines = probectl("funcs", "-x", programs["O2"]).stdout.splitlines()
    assert "scale(const char *label, int count, double factor) -> long int  O2.c:9" in lines
    assert "tally(int amount)  O2.c:4  [2 copies, 2 inlined]" in lines
    assert "say(const char *format, ...) -> int  O2.c:18" in lines
    assert "sdt_shop:open(s32 arg1)" in lines


def test_funcs_in_json(programs):
    assert objects("funcs", "-x", programs["O2"], "tal*") == [{
        "name": "tally", "kind": "function", "parameters": [{"name": "amount", "type": "int"}], "variadic": False,
        "result": "void", "file": f"{programs['O2']}.c", "line": 4, "copies": 2, "inlined": 2}]


def test_every_name_that_funcs_lists_is_a_place(programs):
    names = probectl("funcs", "-x", programs["O2"], "--format", "names", "--filter", "!_* & !*_clones").stdout.split()
    assert {"scale", "other_name", "tally", "sdt_shop:open"} <= set(names)
    probectl("add", "-n", "-x", programs["O2"], *names)


def test_funcs_lists_each_overload_under_its_path(tmp_path):
    program = harness.compile_source(tmp_path, "namespace shop {\nint add(int a) { return a; }\n"
                                     "int add(char *a) { return !a; }\n}\nint main() {}\n", suffix=".cc")
    found = objects("funcs", "-x", program, "ad*")
    assert [(each["name"], each["line"]) for each in found] == [("shop::add", 2), ("shop::add", 3)]


def test_funcs_lists_an_ifunc_among_its_implementations():
    assert ("strlen", "ifunc") in [(f["name"], f["kind"]) for f in objects("funcs", "-x", "libc", "*strlen*")]


def test_without_debug_info_funcs_lists_symbols_and_the_others_say_what_is_missing(programs, tmp_path):
    bare = tmp_path / "bare"
    harness.run("strip", "-g", "-o", bare, "--remove-section=.note.gnu.build-id", programs["O2"])
    result = probectl("funcs", "-x", bare, "scale")
    assert result.stdout == "scale\n" and "build it with -g" in result.stderr
    for command in ("lines", "vars"):
        assert "needs debug info" in probectl(command, "-x", bare, "scale", status=1).stderr


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_lines_marks_exactly_the_lines_that_add_accepts(programs, level):
    lines = objects("lines", "-x", programs[level], "scale")
    assert [line["line"] for line in lines] == list(range(9, 17))
    for line in lines:
        result = probectl("add", "-n", "-x", programs[level], f"scale:{line['offset']}", status=None)
        assert (result.returncode == 0) == line["probeable"], line


def test_lines_takes_ranges(programs):
    assert probectl("lines", "-x", programs["O0"], "scale:2+2").stdout.splitlines()[1:] == [
        "          11          /* no code here */", "    :3    12          long total = count * factor;"]
    assert [line["line"] for line in objects("lines", "-x", programs["O0"], "O0.c:5-7")] == [5, 6, 7]
    assert "no lines in that range" in probectl("lines", "-x", programs["O0"], "scale:50", status=1).stderr


def test_lines_without_the_source_gives_the_numbers_and_the_cure(tmp_path):
    program = harness.compile_source(tmp_path, "int main(void)\n{\n\treturn 0; /* \033[2J */\n}\n")
    (tmp_path / "moved").mkdir()
    (tmp_path / "program.c").rename(tmp_path / "moved/program.c")
    result = probectl("lines", "-x", program, "main")
    assert "    :2     3\n" in result.stdout and "--source" in result.stderr
    found = probectl("lines", "-x", program, "-s", tmp_path / "moved", "main").stdout
    assert "return 0;" in found and "\033" not in found


def test_vars_says_which_engine_can_read_each_variable(programs):
    found = variables("-x", programs["O2"], "--externs", "scale")
    assert found["count"] == {"name": "count", "kind": "parameter", "type": "int", "location": ARG2,
                              "engines": ["kernel", "ptrace"], "note": None}
    assert found["factor"]["engines"] == ["ptrace"]
    assert found["per_thread"]["engines"] == choose(x86_64=["kernel", "ptrace"], arm64=["ptrace"])
    assert found["sink"]["kind"] == "global"
    assert "(only with --engine ptrace)" in probectl("vars", "-x", programs["O2"], "scale").stdout


def test_vars_knows_that_both_engines_follow_a_pointer_from_the_entry(tmp_path):
    program = harness.compile_source(tmp_path, """int puts(const char *);
        volatile int sink;
        __attribute__((noipa)) void greet(const char *text, int count) {
            puts("hello");
            sink = 1;
        }
        int main(void) { greet("you", 2); }""", "-O2")
    found = variables("-x", program, "greet:2")
    assert (found["text"]["location"], found["text"]["engines"]) == (f"{ARG1}@entry", ["kernel", "ptrace"])
    assert (found["count"]["location"], found["count"]["engines"]) == (f"{ARG2}@entry", ["kernel", "ptrace"])


def test_vars_knows_that_a_probe_moves_past_the_prologue_for_a_double(programs):
    found = variables("-x", programs["O0"], "scale")
    assert found["factor"]["engines"] == ["kernel", "ptrace"]
    assert found["total"]["engines"] == [] and "sink" not in found


def test_vars_agrees_with_record(programs, engine, tmp_path):
    for place in ("scale", "drops"):
        said = variables("-x", programs["O2"], place)
        hit, = harness.record(tmp_path, "-e", f"{place} $params", programs["O2"], engine=engine).hits()
        assert hit["args"]
        for name, value in hit["args"].items():
            assert (value is not None) == (harness.KIN[engine] in said[name]["engines"]), name


def test_vars_says_why_a_variable_cannot_be_had(programs):
    unused = variables("-x", programs["O2"], "drops")["unused"]
    assert unused["location"] is None and unused["note"].startswith("optimized out")


def test_vars_shows_each_inlined_site_returns_and_sdt_arguments(programs):
    assert [site["inlined_in"] for site in objects("vars", "-x", programs["O2"], "tally")] == ["scale", "scale"]
    assert list(variables("-x", programs["O2"], "scale%return")) == ["label", "count", "factor", "$retval"]
    assert "arg1" in variables("-x", programs["O2"], "sdt_shop:open")


@pytest.mark.parametrize("rule, names", [("l* | c*", ["label", "count"]), ("!l* & *t", ["count"]),
                                         ("!(l* | [c-e]*) & [!t]*", ["factor"])])
def test_a_filter_picks_variables(programs, rule, names):
    assert list(variables("-x", programs["O0"], "--filter", rule, "scale")) == names


@pytest.mark.parametrize("words, status, text", [
    (["funcs", "scael"], 1, "did you mean 'scale'"), (["funcs", "zz*"], 1, "no function or SDT probe"),
    (["funcs", "a", "b"], 2, "quote a glob"), (["funcs", "scale:3"], 2, "more than a function's name"),
    (["funcs", "--filter", "(a"], 2, "needs ')'"), (["funcs", "--filter", "!" * 99], 2, "nested"),
    (["lines"], 2, "needs a RANGE"), (["lines", "--format", "names", "main"], 2, "text or json"),
    (["lines", "none.c"], 1, "none.c"), (["vars", "scale count"], 2, "a place alone"),
    (["vars", "tally%return"], 1, "inlined")])
def test_a_mistake_is_named(programs, words, status, text):
    assert text in probectl(*words, "-x", programs["O2"], status=status).stderr


def test_no_privilege_is_needed(programs):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        tool, program = (shutil.copy(path, folder) for path in (harness.probectl_path(), programs["O0"]))
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        for command in ("funcs", "lines", "vars"):
            assert harness.run(tool, command, "-x", program, "scale", **nobody).stdout.startswith("scale")


def test_the_running_kernel_has_signatures_even_without_its_vmlinux():
    harness.need(Path("/sys/kernel/btf/vmlinux").exists(), "this kernel has no BTF")
    assert "size_t count" in probectl("funcs", "vfs_read").stdout
    assert variables("vfs_read")["count"]["engines"] == ["kernel"]


@pytest.mark.parametrize("command", ["funcs", "lines", "vars", "doctor", "probe"])
def test_help_has_an_example(command):
    assert f"\n  probectl {command}" in probectl(command, "--help").stdout
