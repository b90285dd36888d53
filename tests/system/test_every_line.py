"""FUNC:*, held against the lines that the program says it ran."""
import pytest

import harness
import live
import processor

SOURCE = r"""#include <stdio.h>
static __attribute__((noinline)) void say(int line) { printf("%d\n", line); }
__attribute__((noinline)) int walk(int n)
{
    for (int i = 0; i < n; i++) {
        if (i % 2)
            say(__LINE__);
        else
            putchar('0' + __LINE__), putchar('\n');
    }
    say(__LINE__);
    return n;
}
__attribute__((noinline)) long sched(long call)
{
    say(__LINE__);
    SYSTEM_CALL;
    return call;
}
int main(int argc, char **argv) { return walk(argc + 2) + (sched(GETPID) < 0) - 3; }
""".replace("GETPID", processor.choose(x86_64="39", arm64="172")).replace("SYSTEM_CALL", processor.choose(
    x86_64='__asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11")',
    arm64='__asm__ volatile("mov x8, %0; svc 0; mov %0, x0" : "+r"(call) : : "x0", "x8")'))
SPEAKING = {7, 9, 11}


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")])
def test_each_line_fires_when_it_runs_and_as_it_does_alone(tmp_path, engine, compiler, level):
    program = harness.compile_source(tmp_path, SOURCE, level, compiler=compiler)
    alone = [word for line in (5, 6) for word in ("-e", f"line{line}=program.c:{line}")]
    recording = harness.record(tmp_path, "-e", "walk:* $line", *alone, program, engine=engine)
    lines = recording.values("$line", "walk:*")
    is_exact = [line for line in lines if line in SPEAKING] == [int(word) for word in recording.stdout.split()[:-1]]
    # There gcc's line table starts both arms of the `if` before its branch.
    assert is_exact or (processor.IS_ARM64 and level == "-O2" and "the count may be off" in recording.stderr)
    assert lines[0] == 3 and lines.count(3) == 1 and lines[-1] >= 11
    assert [lines.count(line) for line in (5, 6)] == [len(recording.hits(f"line{line}")) for line in (5, 6)]


def test_text_and_tables_say_which_line_it_is(tmp_path, engine):
    program = harness.compile_source(tmp_path, SOURCE)
    harness.record(tmp_path, "-e", "walk:* n", program, engine=engine)
    assert " walk program.c:11 n=3\n" in harness.probectl("script", tmp_path / "recording.jsonl").stdout
    rows = harness.probectl("report", "--sort", "line", tmp_path / "recording.jsonl").stdout.splitlines()
    assert {row.split()[-1]: row.split()[0] for row in rows}["program.c:9"] == "2"


def test_a_group_of_events_keeps_its_name_and_the_file_tells_the_function(tmp_path):
    harness.need_engine("kernel")
    harness.need(live.event_folder("sched").exists(), "this kernel has no sched events")
    program = harness.compile_source(tmp_path, SOURCE)
    events = harness.record(tmp_path, "-e", "sched:*", program)
    assert all(hit["probe"].startswith("sched:sched_") for hit in events.hits()) and events.hits()
    lines = harness.record(tmp_path, "-e", "sched@program.c:* $line", program)
    assert {16, 18} <= set(lines.values("$line"))


def test_a_file_a_config_and_a_typo(tmp_path):
    program = harness.compile_source(tmp_path, SOURCE)
    (tmp_path / "lines.conf").write_text("walk:*\n")
    recording = harness.record(tmp_path, "-c", "lines.conf", "-e", "program.c:*", program, engine="ptrace")
    assert {hit["func"] for hit in recording.hits("walk:*")} == {"walk"}
    assert {hit["func"] for hit in recording.hits("program.c:*")} == {"say", "walk", "sched", "main"}
    assert "did you mean 'walk'" in harness.probectl("record", "-e", "wakl:*", program, status=125).stderr
