"""Calls that never return: why, with what arguments, and for how long."""
import platform
import re

import harness
import pytest

SOURCE = harness.TESTS / "system/programs/unfinished.cc"
LEFT = [
    ("range", 0, "left by exception std::out_of_range"),
    ("range", 1, "left by exception std::out_of_range"),
    ("kept", 0, "left by exception std::out_of_range"),
    ("template", 0, "left by exception shop::Refused<long>"),
    ("again", 0, "left by exception std::length_error"),
    ("int", 0, "left by exception int"),
    ("tidy", 0, "left by exception std::runtime_error"),
    ("jump", 0, "left by longjmp"),
    ("jump", 1, "left by longjmp"),
    ("signal", 0, "left by longjmp"),
]
KILLED = {("crash", 0, "killed by SIGSEGV"), ("hang", 0, "killed by SIGSEGV")}

UNSEEN = """
#include "fixture.h"
static void *target[5];
OPAQUE int leave(int n) { if (n) __builtin_longjmp(target, 1); return sink = n; }
OPAQUE int guard(int n) { if (!__builtin_setjmp(target)) leave(n); return sink = n; }
int main(void) { guard(1); guard(0); return guard(2) - 2; }
"""

JUMPS = """
#include <setjmp.h>
#include "fixture.h"
static jmp_buf target;
OPAQUE int leave(int n) { if (n) longjmp(target, 1); return sink = n; }
OPAQUE int guard(int n) { if (!_setjmp(target)) leave(n); return sink = n; }
int main(void) { for (int i = 1; i <= 10000; i++) guard(i); return 0; }
"""

RUST = """
#[inline(never)]
#[no_mangle]
pub fn check(n: i32) -> i32 { if n < 0 { panic!("negative") } n }
fn main() {
    let n = std::env::args().count() as i32;
    let _ = std::panic::catch_unwind(|| check(-n));
    check(n);
}
"""

GO = """
package main

import "runtime"

//go:noinline
func step(how int) int {
    if how == 1 || how == 3 {
        panic("step")
    } else if how == 2 {
        runtime.Goexit()
    }
    return how
}

//go:noinline
func guard(how int) {
    defer func() { recover() }()
    step(how)
}

func main() {
    guard(1)
    done := make(chan bool)
    go func() { defer close(done); step(2) }()
    <-done
    step(3)
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return harness.compile_file(tmp_path_factory.mktemp("unfinished"), SOURCE, "-O2", "-pthread")


def unfinished(recording):
    return [record for record in recording.records if record["type"] == "unfinished"]


def endings(recording):
    return [(*record["args"].values(), record["why"]) for record in unfinished(recording)]


def test_each_way_of_leaving_a_call_is_named_at_its_time(tmp_path, program, engine):
    recording = harness.record(tmp_path, "-g", "-e", "step()", program, "crash", engine=engine, status=139)
    assert endings(recording)[:-2] == [*LEFT, ("thread", 0, "thread ended")] and set(endings(recording)[-2:]) == KILLED
    assert recording.values("what") == ["yield", "nap"]
    assert (recording.end["hits"], recording.end["unpaired"], recording.end["lost"]) == (2, len(LEFT) + 3, 0)
    times = [record["ns"] for record in recording.records if "ns" in record]
    assert times == sorted(times)
    nap = recording.hits()[-1]
    assert all(record["ns"] < nap["ns"] - nap["duration_ns"] for record in unfinished(recording)[:len(LEFT)])
    assert all(0 < record["duration_ns"] < record["ns"] and "retval" not in record for record in unfinished(recording))
    crash = next(record for record in unfinished(recording) if record["args"]["what"] == "crash")
    assert [frame["symbol"] for frame in crash["stack"][:2]] == ["step", "run_step"]


@pytest.mark.parametrize("compiler, flags", [("g++", ["-static"]), ("clang++", ["-stdlib=libc++"])])
def test_exceptions_are_named_with_other_runtimes(tmp_path, compiler, flags):
    program = harness.compile_file(tmp_path, SOURCE, "-O0", "-pthread", *flags, compiler=compiler)
    recording = harness.record(tmp_path, "-e", "step()", program, "leave", engine=harness.ENGINES[0], status=1)
    assert endings(recording) == LEFT and recording.values("what") == ["yield"]


def test_exec_exit_and_the_end_of_the_run_are_told_apart_and_conditions_apply(tmp_path, program, engine):
    specs = ["all=step() what depth sink", "outer=step() what if depth > 0", "failed=step() what if $retval < 0",
             'slow=step() what if $duration > 90ms && what == "hang"', "under=step() depth if within(main) && depth"]
    recording = harness.record(tmp_path, *(word for spec in specs for word in ("-e", spec)), program, "children",
                               engine=engine, status=3)
    found = [(record["probe"], *ending) for record, ending in zip(unfinished(recording), endings(recording))]
    assert sorted(found, key=str) == [
        ("all", "exec", 0, None, "ended by exec"),
        ("all", "exit", 0, None, "exited with 3"),
        ("all", "exit", 1, None, "exited with 3"),
        ("all", "hang", 0, None, "still running at the end"),
        ("outer", "exit", "exited with 3"),
        ("slow", "hang", "still running at the end"),
        ("under", 1, "exited with 3"),
    ]
    assert all(r["notes"] == {"sink": "unreachable: unfinished"} for r in unfinished(recording) if r["probe"] == "all")
    assert recording.end["unpaired"] == 4 * len(specs) and "4 unfinished calls got no record" in recording.notes


def test_a_call_that_is_found_out_late_has_no_duration(tmp_path):
    program = harness.compile_source(tmp_path, UNSEEN, "-O1")
    recording = harness.record(tmp_path, "-e", "leave()", "-e", "guard()", program, engine=harness.ENGINES[0])
    assert endings(recording) == [(1, "left unseen, as by longjmp or an exception"),
                                  (2, "exited with 0, or left unseen before")]
    assert [record["duration_ns"] for record in unfinished(recording)] == [None, None]
    assert recording.values("n", "leave()") == [0]


def test_a_fortified_longjmp_is_followed_from_the_first_and_the_cost_of_many_is_said(tmp_path):
    program = harness.compile_source(tmp_path, JUMPS, "-O2", "-D_FORTIFY_SOURCE=2")
    recording = harness.record(tmp_path, "-e", "__longjmp_chk() n=$arg2:s32", "--unfinished", "--sort", "why", program,
                               engine=harness.ENGINES[0])
    assert [(row["keys"]["why"], row["count"]) for row in recording.records[0]["rows"]] == [("left by longjmp", 10000)]
    assert any(note.startswith("10000 exceptions or longjmps were followed") for note in recording.said)
    shown = harness.probectl("record", "--dry-run", "--engine", "ptrace", "-e", "guard()", program).stdout
    assert shown.count("__longjmp_chk (for unfinished calls)") == 2
    bare = harness.probectl("record", "--dry-run", "--engine", "ptrace", "--no-throws", "-e", "guard()", program).stdout
    assert "guard" in bare and "(for unfinished calls)" not in bare
    everywhere = harness.probectl("record", "--dry-run", "-a", "-e", "guard()", program).stdout
    assert str(program) in everywhere and "libc" not in everywhere


def test_a_rust_panic_is_named(tmp_path):
    program = harness.compile_source(tmp_path, RUST, suffix=".rs")
    recording = harness.record(tmp_path, "-e", "check()", program, engine=harness.ENGINES[0])
    assert endings(recording) == [(-1, "left by a panic")] and unfinished(recording)[0]["duration_ns"] > 0
    assert recording.values("n") == [1]


def test_a_go_panic_is_named_if_it_is_recovered_from(tmp_path):
    (tmp_path / "main.go").write_text(GO)
    program = harness.compile_go(tmp_path, "main.go")
    recording = harness.record(tmp_path, "-e", "main.step()", "-e", "main.guard()", program,
                               engine=harness.ENGINES[0], status=2)
    assert endings(recording) == [(1, "left by a panic"), (2, "goroutine ended"), (3, "exited with 2")]
    assert recording.values("how") == [1]


def test_a_glob_leaves_out_the_c_runtime_whose_code_is_not_all_known(tmp_path):
    program = harness.compile_source(tmp_path, "int zero(void) { return 0; } int main(void) { return zero(); }")
    recording = harness.record(tmp_path, "-e", "*()", program, engine=harness.ENGINES[0])
    assert [hit["func"] for hit in recording.hits()] == ["zero", "main"]
    assert not recording.said and not recording.end["unpaired"]
    recording = harness.record(tmp_path, "-e", "frame_dummy", "-e", "_fini()", program, engine=harness.ENGINES[0])
    assert len(recording.hits("frame_dummy")) == 1
    assert [(r["why"], r["duration_ns"]) for r in unfinished(recording)] == [
        ("exited with 0, or returned unseen before", None)]


def test_a_crash_under_a_launcher_is_named_where_the_kernel_keeps_the_status(tmp_path, engine):
    harness.compile_source(tmp_path, "int peek(int *at) { return *at; } int main(void) { return peek(0); }")
    recording = harness.record(tmp_path, "-e", "peek() $comm", "sh", "-c", "./program; true", engine=engine)
    is_told = engine != "kernel" or tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 15)
    (comm, why), = endings(recording)
    assert comm == "program" and (why == "killed by SIGSEGV" or (why == "process ended" and not is_told))
