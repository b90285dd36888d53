"""A run says what is going on, once, and in words that fit."""
import json
import os
import pty
import signal

import pytest

import harness
import live
from harness import record
from live import Process, Recorder, attached
from processor import ARG1

RESULTS = """
__attribute__((noipa)) int attempt(int n) { return n == 2 ? -1 : n; }
int main(void) { for (int n = 1; n <= 3; n++) attempt(n); }
"""
TYPES = """
struct flags { unsigned level : 3; };
void f(unsigned size, unsigned char byte, signed char small, int n, _Bool yes, struct flags *flags) {}
int main(void) {}
"""
INLINED = """
volatile int sink;
static inline void one(int n) { sink = n; }
static inline void two(int n) { sink = n + 1; }
static inline void three(int n) { sink = n + 2; }
int main(int argc, char **argv) { one(argc); two(argc); three(argc); }
"""
COROUTINES = """
#include <ucontext.h>
static ucontext_t contexts[3];
static char stacks[2][65536];
void leaf(void) {}
void wait_turn(int own) { swapcontext(&contexts[own], &contexts[!own]); leaf(); }
void run(int own) { wait_turn(own); }
int main(void)
{
    for (int i = 0; i < 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof stacks[i] };
        contexts[i].uc_link = &contexts[i + 1];
        makecontext(&contexts[i], (void (*)(void))run, 1, i);
    }
    swapcontext(&contexts[2], &contexts[0]);
}
"""
OLD_KERNEL = "setarch", "--uname-2.6"


def dry_run(program, *specs):
    return harness.probectl("record", "-n", "-x", program, *(word for spec in specs for word in ("-e", spec)))


def test_no_hit_after_the_ready_line_is_missed(tmp_path, servant, engine):
    with Process(servant) as program:
        program.ask("")
        with Recorder(tmp_path, "-q", "-p", program.pid, "-e", "work n", engine=engine) as recorder:
            recorder.wait_for_note(f"probectl: recording work in {servant}, in process {program.pid}\n")
            program.ask("call 5")
            assert recorder.finish(signal.SIGINT).values("n") == [5]


def test_workers_that_exist_already_are_named(tmp_path, servant, engine):
    with Process("sh", "-c", f"exec 3<&0; (sleep 100 & echo $!; wait) & echo $!; exec {servant} <&3") as master:
        workers = master.stdout.readline().strip(), master.stdout.readline().strip()
        master.ask("")
        notes = record(tmp_path, "-p", master.pid, "--duration", "1ms", "-e", "work", engine=engine).notes
        note, = [line for line in notes.splitlines() if "exist already" in line]
        assert all(pid in note for pid in workers)


def test_the_file_that_a_name_was_found_in_is_named_unless_it_is_obvious(tmp_path, servant):
    script = tmp_path / "script.sh"
    script.write_text("#!/bin/bash\n")
    script.chmod(0o755)
    note, = harness.probectl("record", "-n", "-e", "xmalloc", script).said
    assert note.startswith("xmalloc: found in /") and f"bash, the interpreter of {script}" in note
    note, = harness.probectl("record", "-n", "-e", "getppid", "-e", "work", "-e", "umask", servant).said
    assert note.startswith("getppid, umask: found in /") and "libc.so" in note
    assert not harness.probectl("record", "-n", "-x", "libc", "-e", "getppid", servant).said


@pytest.mark.parametrize("condition, said", [
    ("size < 0", "can never hold: size is unsigned int; write (int)size"),
    ("0 > size", "can never hold"),
    ("size > -1", "can never hold"),
    ("size >= 0", "always holds"),
    ("byte == -1", "write (signed char)byte"),
    ("small == 200", "write (unsigned char)small"),
    ("byte > 1000", "check the constant"),
    ("yes == 2", "can never hold"),
    ("flags->level == 8", "can never hold"),
    (f"{ARG1} < 0", f"write (int){ARG1}, or (long){ARG1}"),
    ("size - 1 < 0", "write (int)(size - 1)"),
    ("size == -1", None), ("n < 0", None), ("(int)size < 0", None), ("byte == 255", None), ("size <= 0", None),
    ("n == 0xffffffff", None), ("size < n", None), ("flags == 0", None), ("byte - 1 < 0", None)])
def test_a_comparison_that_its_types_settle_gets_a_note(tmp_path, condition, said):
    notes = dry_run(harness.compile_source(tmp_path, TYPES), f"f if {condition}").said
    assert len(notes) == 1 and f"'{condition}'" in notes[0] and said in notes[0] if said else not notes


@pytest.mark.parametrize("condition", ["$retval < 0", "$retval == -1"])
def test_the_type_given_to_an_untyped_result_holds_for_the_condition(tmp_path, engine, condition):
    program = harness.compile_source(tmp_path, RESULTS, "-O2", "-g0")
    call, = record(tmp_path, "-e", f"attempt() n=$arg1:s32 $retval:s32 if {condition}", program, engine=engine).hits()
    assert (call["args"]["n"], call["retval"]) == (2, -1)
    assert "(int)$retval" in record(tmp_path, "-e", f"attempt() if {condition}", program, engine=engine).notes


def test_notes_of_one_kind_are_one_and_reach_the_recording(tmp_path, engine):
    program = harness.compile_source(tmp_path, INLINED, "-O2")
    recording = record(tmp_path, "-e", "one", "-e", "two", "-e", "three", program, engine=engine)
    note, = [note for note in recording.said if "inlined" in note]
    assert note.startswith("one (1 copy), two (1 copy), three (1 copy): ") and note.endswith("-fno-inline")
    assert note in recording.notes and note in harness.probectl("report", tmp_path / "recording.jsonl").stderr
    assert note in record(tmp_path, "-q", "-e", "one", "-e", "two", "-e", "three", program, engine=engine).notes


def test_advice_fits_the_language_and_the_target(tmp_path):
    harness.need_programs("go")
    (tmp_path / "app.go").write_text("package main\nvar sink int\nfunc add(n int) { sink += n * sink }\n"
                                     "func main() { add(3); println(sink) }\n")
    harness.run("go", "build", "app.go", cwd=tmp_path, env={"GOCACHE": str(tmp_path / "cache")})
    assert dry_run(tmp_path / "app", "main.add").said[0].endswith("build with -gcflags=all=-l")
    system = dry_run("libc", "tcache_get").stderr
    assert "inlined" in system and "build with" not in system


def test_a_loss_has_the_time_at_which_it_happened(tmp_path, tamperer):
    """The reader is stopped during the burst, and no later record follows it for as long as it was before.
    BPF cannot multiply floats, so every hit takes room."""
    with Process(tamperer) as program:
        program.ask("")
        with attached(tmp_path, program.pid, "--buffer-size", "64K", "-e", "work number if number * 0.5 < 0",
                      "-e", "look") as recorder:
            program.ask("call -1")
            recorder.wait_for_records(2)
            recorder.send_signal(signal.SIGSTOP)
            program.ask("burst 20000")
            recorder.send_signal(signal.SIGCONT)
            live.wait_for(lambda: any(each["type"] == "lost" for each in recorder.records()), "the loss")
            program.ask("call -2")
            recording = recorder.finish(signal.SIGINT)
    first, last = (hit["ns"] for hit in recording.hits())
    losses = [each for each in recording.records if each["type"] == "lost"]
    assert all(first < loss["ns"] < last for loss in losses)
    assert sum(loss["count"] for loss in losses) + recording.end["filtered"] == 20000


@pytest.mark.parametrize("is_there", [True, False], ids=["old file", "new file"])
def test_a_command_that_cannot_start_leaves_the_output_alone(tmp_path, servant, engine, is_there):
    output, script = tmp_path / "keep.txt", tmp_path / "script"
    script.write_text("#!/nonexistent\n")
    script.chmod(0o755)
    if is_there:
        output.write_text("precious")
        output.chmod(0o644)
    harness.probectl("record", "--engine", engine, "-x", servant, "-e", "work", "-o", output, script, status=127)
    assert output.exists() == is_there
    if is_there:
        assert (output.read_text(), output.stat().st_mode & 0o777) == ("precious", 0o644)


def test_script_with_swapped_files_leaves_the_recording_alone(tmp_path):
    recording, text = tmp_path / "run.jsonl", tmp_path / "run.txt"
    original = (harness.TESTS / "formats/recording-1.jsonl").read_bytes()
    recording.write_bytes(original)
    text.write_text("much longer than what it will hold\n" * 1000)
    harness.probectl("script", "-o", text, recording)
    assert text.read_text() == harness.probectl("script", recording).stdout
    harness.probectl("script", "-o", recording, text, status=1)
    assert recording.read_bytes() == original


def test_slow_set_up_shows_progress_on_a_terminal_and_ends_on_a_signal(tmp_path, servant, engine):
    """Opening a pipe that nobody reads takes as long as we like."""
    os.mkfifo(tmp_path / "pipe")
    terminal, its_other_end = pty.openpty()
    words = harness.probectl_path(), "record", "--engine", engine, "-e", "work", "-o", "pipe", servant, "call 1"
    with Process(*words, cwd=tmp_path, stderr=its_other_end) as job, open(terminal, "rb", buffering=0) as screen:
        os.close(its_other_end)
        shown = b""
        while b" s)" not in shown:
            shown += screen.read(1000)
        job.terminate()
        assert job.wait(harness.TIMEOUT) != 0 and job.stdout.read() == ""
        assert b"\r\033[K" in screen.read(1000) and not live.groups_of_run(job.pid)


def test_auto_and_doctor_agree_on_a_kernel_that_is_too_old(tmp_path, servant):
    harness.need_engine("kernel")
    recording = record(tmp_path, "-e", "work n", servant, "call 1", engine="auto", prefix=OLD_KERNEL)
    assert "needs Linux 5.4" in recording.stderr and recording.records[0]["engine"] == "ptrace"
    doctor = harness.run(*OLD_KERNEL, harness.probectl_path(), "doctor").stdout
    assert "needs Linux 5.4" in doctor and "it will use the ptrace engine" in doctor


def test_auto_and_doctor_agree_on_a_kernel_without_uprobes(tmp_path, servant):
    harness.need_engine("kernel")
    tracing = harness.uprobe_events().parent
    script = f"mount -t tmpfs none {tracing} && mkdir {tracing}/events && touch {tracing}/dynamic_events"
    bare = "unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "-"
    recording = record(tmp_path, "-e", "work n", servant, "call 1", engine="auto", prefix=bare)
    assert "no uprobes" in recording.stderr and recording.values("n") == [1]
    assert "it will use the ptrace engine" in harness.run(*bare, harness.probectl_path(), "doctor").stdout


def test_before_5_16_a_hit_stays_under_2048_bytes(tmp_path, servant):
    def size_of_hit(*prefix):
        line = harness.run(*prefix, harness.probectl_path(), "record", "-n", "--string-size", 2900, "-x", servant,
                           "-e", "greet text").stdout
        return sum(8 * int(word.partition("[")[2].rstrip("]") or 1) for word in line.split()[2:])

    assert size_of_hit(*OLD_KERNEL) < 2048 - 32 < size_of_hit()


def test_overlapping_calls_of_coroutines_are_valid_in_perfetto(tmp_path, engine):
    record(tmp_path, "-e", "wait_turn() own", "-e", "leaf()", harness.compile_source(tmp_path, COROUTINES),
           engine=engine)
    trace = json.loads(harness.probectl("script", "--format", "perfetto", tmp_path / "recording.jsonl").stdout)
    calls = [event for event in trace["traceEvents"] if event["ph"] != "M"]
    assert [event["ph"] for event in calls] == ["X", "X", "X", "b", "e"]
    first, begin, end = calls[1], calls[3], calls[4]
    assert first["ts"] < begin["ts"] < first["ts"] + first["dur"] < end["ts"]
    assert begin["args"] == {"own": 1} and all(begin[key] == end[key] for key in ("id", "cat", "name"))


def test_a_glob_gets_one_note_for_comparisons_that_several_types_settle(tmp_path):
    source = "unsigned get_a(void) { return 0; } unsigned long get_b(void) { return 0; } int main(void) {}"
    program = harness.compile_source(tmp_path, source)
    said, = harness.probectl("record", "-n", "-e", "get_*() if $retval < 0", program).said
    assert said.startswith("get_a, get_b: '$retval < 0' can never hold")


def test_a_note_names_only_as_many_long_names_as_can_be_read(tmp_path):
    functions = "".join(f"unsigned get_{'x' * 90}{number}(void) {{ return 0; }}" for number in range(10))
    program = harness.compile_source(tmp_path, functions + "int main(void) {}")
    said, = harness.probectl("record", "-n", "-e", "get_*() if $retval < 0", program).said
    assert " and 7 more: " in said
