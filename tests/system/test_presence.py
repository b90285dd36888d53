"""A probe that is not in place is mended, or its absence is said, with the cause."""
import os
import shutil
import signal
from pathlib import Path

import pytest

import harness
import live
import processor
from harness import record
from live import Process, Recorder, attached

TRAPPED = 128 + signal.SIGTRAP


@pytest.mark.parametrize("order, cause", [("move", "moved the code"), ("replace", "moved the code"),
                                          ("unprotect", "writable")])
def test_code_that_was_tampered_with_before_attaching(tmp_path, tamperer, engine, order, cause):
    with Process(tamperer) as program:
        assert program.ask(order) == "0"
        with attached(tmp_path, program.pid, "-e", "work number", engine=engine) as recorder:
            assert program.ask("call 2") == "7"
            recording = recorder.finish(signal.SIGINT)
        assert program.ask("call 3") == "10"
    if engine != "kernel":
        assert recording.values("number") == [2] and not recording.said
    else:
        assert not recording.hits() and cause in recording.notes and "--engine ptrace" in recording.notes
        assert recording.stderr.index(cause) < recording.stderr.index("probectl: recording")


@pytest.mark.parametrize("order", ["move", "replace"])
def test_code_that_moves_and_runs_at_once(tmp_path, tamperer, engine, order):
    """On a loaded machine, a check can come between the two and save the program."""
    recording = record(tmp_path, "-e", "work number", tamperer, "call 1", order, "call 2", engine=engine, status=None)
    if engine != "kernel":
        assert (recording.returncode, recording.values("number")) == (0, [1, 2])
    else:
        cause = {TRAPPED: "copied breakpoint", 0: "moved the code"}[recording.returncode]
        assert recording.values("number") == [1] and cause in recording.notes


@pytest.mark.parametrize("order", ["move", "replace"])
def test_a_copy_of_the_kernels_breakpoint_is_taken_out_if_there_is_time(tmp_path, tamperer, order):
    with Process(tamperer) as program:
        program.ask("")
        with attached(tmp_path, program.pid, "-e", "work number") as recorder:
            program.ask(order)
            recorder.wait_for_note("moved the code")
            recorder.finish(signal.SIGINT)
        assert program.ask("call 2") == "7"


def test_under_ptrace_a_function_can_be_run_from_a_copy(tmp_path, tamperer):
    recording = record(tmp_path, "-e", "work() number", tamperer, "call-copy 1", "call 2", engine="ptrace")
    assert recording.stdout == "4\n7\n" and recording.values("number") == [2]
    assert "hits in the copy are missing" in recording.notes


@pytest.mark.parametrize("order", ["call-moved", "call-hooked"])
def test_under_ptrace_a_function_can_be_run_from_elsewhere(tmp_path, tamperer, order):
    recording = record(tmp_path, "-e", "work number", tamperer, f"{order} 1", engine="ptrace")
    assert recording.stdout == "4\n" and "hits in the copy are missing" in recording.notes


def test_code_that_is_mapped_a_second_time(tmp_path, tamperer, engine):
    recording = record(tmp_path, "-e", "work number", tamperer, "call-mapped 1", engine=engine)
    assert recording.stdout == "4\n"
    assert recording.values("number") == [1] if engine == "kernel" else "a second time" in recording.notes


def test_memory_that_only_looks_like_moved_code_is_left_alone(tmp_path, tamperer, engine):
    with Process(tamperer) as program:
        program.ask("decoy")
        with attached(tmp_path, program.pid, "-e", "work number", engine=engine) as recorder:
            program.ask("call 1")
            assert not recorder.finish(signal.SIGINT).said
        assert program.ask("decoy") == "0"


@processor.x86_64_only("only its long nops get hidden probes")
def test_a_hidden_probe_does_not_pass_for_a_hit(tmp_path, engine):
    program = live.build(tmp_path, "padded.c")
    assert "no hits of skip+4" in record(tmp_path, "-e", "skip+4", program, engine=engine).notes


def test_a_discarded_page_is_noticed(tmp_path, tamperer, engine):
    with Recorder(tmp_path, "-e", "work number", tamperer, engine=engine) as recorder:
        assert (recorder.ask("call 1"), recorder.ask("discard")) == ("4", "0")
        recorder.wait_for_note("madvise")
        assert recorder.ask("call 2") == "7"
        recorder.stdin.close()
        assert recorder.finish().values("number") == ([1, 2] if engine != "kernel" else [1])


def test_under_ptrace_it_is_noticed_even_in_a_program_that_ends_at_once(tmp_path, tamperer):
    assert "madvise" in record(tmp_path, "-e", "work", tamperer, "discard", "call 1", engine="ptrace").notes


def test_a_discarded_detour_is_written_again(tmp_path, tamperer):
    recording = record(tmp_path, "-e", "work number", tamperer, "discard-end", "call 1", engine="ptrace")
    assert recording.stdout == "0\n4\n" and recording.values("number") == [1]


def test_a_process_that_runs_an_older_file_of_the_same_name(tmp_path, tamperer, built_tamperer, engine):
    with Process(tamperer) as old:
        old.ask("")
        tamperer.unlink()
        with Process(shutil.copy(built_tamperer, tamperer)) as new:
            new.ask("")
            recording = record(tmp_path, "-p", f"{new.pid},{old.pid}", "--duration", "1ms", "-e", "work", engine=engine)
    assert f"in process {old.pid}, so hits are missing: it runs another file under that name" in recording.notes


def test_a_file_that_an_overlay_has_copied_up(tmp_path, tamperer, engine):
    harness.need_engine("kernel")
    script = (f"mkdir layers merged && mount -t tmpfs none layers && cd layers && mkdir a b c && cp {tamperer} a && "
              "mount -t overlay none -o lowerdir=a,upperdir=b,workdir=c ../merged && exec ../merged/tamperer")
    with Process("unshare", "--mount", "sh", "-c", script, cwd=tmp_path) as program:
        program.ask("")
        Path(f"/proc/{program.pid}/root{tmp_path}/merged/tamperer").chmod(0o750)
        with attached(tmp_path, program.pid, "-e", "work number", engine=engine) as recorder:
            assert program.ask("call 2") == "7"
            recording = recorder.finish(signal.SIGINT)
    assert recording.values("number") == [2] if engine != "kernel" else "copied up" in recording.notes


def test_a_file_is_known_by_any_path(tmp_path, engine):
    harness.need_engine("kernel")
    program = live.build(tmp_path, "tamperer.c", "-static", name="line\nbreak")
    (tmp_path / "jail").mkdir()
    (tmp_path / "jail/app").hardlink_to(program)
    for command in [program], ["chroot", "jail", "/app"]:
        assert record(tmp_path, "-x", program, "-e", "work number", *command, "call 2",
                      engine=engine).values("number") == [2]


@pytest.mark.parametrize("offset", [100000, -1])
def test_a_time_namespace_changes_nothing(tmp_path, tamperer, engine, offset):
    harness.need_engine("kernel")
    recording = record(tmp_path, "-e", "work number", tamperer, "call 1", "call 2", engine=engine,
                       prefix=("unshare", "--time", f"--monotonic={offset}", "--fork"))
    assert recording.values("number") == [1, 2]
    assert 0 < recording.hits()[0]["ns"] < recording.hits()[1]["ns"] < harness.TIMEOUT * 10**9


def test_another_namespaces_proc_is_not_believed(tmp_path, tamperer):
    """LeakSanitizer would believe it."""
    options = {"prefix": ("unshare", "--pid", "--fork"), "env": {"ASAN_OPTIONS": "detect_leaks=0"}}
    recording = record(tmp_path, "-e", "work number", tamperer, "call 1", **options)
    assert recording.values("number") == [1] and "another PID namespace" in recording.notes
    refusal = record(tmp_path, "-e", "work", tamperer, "call 1", engine="ptrace", status=125, **options)
    assert "another PID namespace" in refusal.stderr and not refusal.stdout
    assert "another PID namespace" in record(tmp_path, "-e", "work", "-p", 1, status=1, **options).stderr


def test_a_run_without_hits_says_what_was_in_place(tmp_path, tamperer, servant, engine):
    with Process(tamperer) as program:
        program.ask("")
        words = "-p", program.pid, "--duration", "1ms"
        notes = record(tmp_path, *words, "-e", "work", "-e", "look", engine=engine).notes
        assert f"no hits of work, look in {tamperer}: the probes were in place in process {program.pid}" in notes
        notes = record(tmp_path, *words, "-x", servant, "-e", "greet", engine=engine).notes
        assert f"no hits of greet in {servant}: the probes were not in place" in notes
    assert f"no hits of look in {tamperer}" in record(tmp_path, "-e", "look", tamperer, "", engine=engine).notes


def test_more_threads_than_descriptors(tmp_path, servant, engine):
    limit = "prlimit", f"--nofile={56 + 4 * os.cpu_count()}"
    with Process(servant) as program, Process(servant) as bystander:
        program.ask("busy 60")
        bystander.ask("busy 1")
        with attached(tmp_path, program.pid, "-e", "work n if n < 0 || $tid != $pid && n % 64 == 0", engine=engine,
                      prefix=limit) as recorder:
            live.wait_for(lambda: len({each.get("tid") for each in recorder.records()}) > 60, "every thread")
            program.ask("call -1")
            bystander.ask("call -2")
            recording = recorder.finish(signal.SIGINT)
        assert program.ask("rest").endswith(" 0 wrong") and bystander.ask("rest").endswith(" 0 wrong")
    assert {hit["pid"] for hit in recording.hits()} == {program.pid} and -1 in recording.values("n")
    assert ("ulimit" in recording.notes) == (engine == "kernel")


def test_zeros_are_not_taken_for_faults_when_mappings_are_lost(tmp_path, tamperer):
    with Process(tamperer) as program:
        program.ask("")
        with attached(tmp_path, program.pid, "--no-bpf", "-e", "look value=*at") as recorder:
            recorder.send_signal(signal.SIGSTOP)
            program.communicate("pages 40000\n")
            recorder.send_signal(signal.SIGCONT)
            recording = recorder.finish()
    marks = {hit["notes"]["value"].split(":")[0] for hit in recording.hits() if hit["args"]["value"] != 0}
    assert len(recording.hits()) == 40 and marks == {"unreachable"} and "mappings" in recording.notes


def test_a_guard_page_is_not_silently_read_as_zeros(tmp_path, tamperer, engine):
    recording = record(tmp_path, "-e", "look value=*at", tamperer, "guard", engine=engine)
    if recording.stdout != "0\n":  # a kernel without guard pages
        assert recording.values("value") == [0]
    elif engine == "kernel" and harness.AVOIDS_BPF:
        assert "guard page" in recording.notes
    else:
        assert recording.values("value") == [None]
