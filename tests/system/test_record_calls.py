"""Pairing calls at scale, and counts that add up when records are lost."""
import json
import re
import signal
from collections import defaultdict
from pathlib import Path

import pytest

import harness
import live
from harness import record
from processor import ARG1, ARG2, RESULT


def assert_rightly_paired(calls):
    assert [call for call in calls if call["retval"] != call["args"]["n"] * 3 + 1] == []


def test_eight_threads_give_every_call_with_its_result(tmp_path, servant):
    harness.need_engine("kernel")
    harness.probectl("record", "--buffer-size", "128M", "-o", "calls.jsonl", "-e", "work()", servant,
                     "count 100000", "threads 8", cwd=tmp_path)
    next_of_thread = defaultdict(int)
    with open(tmp_path / "calls.jsonl") as lines:
        for line in map(json.loads, lines):
            if line["type"] == "call":
                n = line["args"]["n"]
                assert (n % 1000000, line["retval"]) == (next_of_thread[line["tid"]], n * 3 + 1)
                next_of_thread[line["tid"]] += 1
    assert list(next_of_thread.values()) == [100000] * 8
    assert (line["hits"], line["lost"], line["unpaired"]) == (800000, 0, 0)
    (tmp_path / "calls.jsonl").unlink()


def test_a_go_program_survives_and_its_calls_pair(tmp_path, engine):
    harness.compile_go(tmp_path, live.PROGRAMS / "stacks.go", name="stacks")
    recording = record(tmp_path, "-e", f"main.depth() n={RESULT}:s64",
                       "-e", f"back=main.depth%return result={RESULT}:s64 n={RESULT}@entry:s64",
                       "-e", "named=main.depth()", "./stacks", engine=engine)
    assert recording.stdout == "total 2400\n"
    depths = sorted(list(range(301)) * 8)
    assert sorted(recording.values("n", "main.depth()")) == depths
    assert recording.values("n", "back") == recording.values("result", "back")
    assert (recording.end["hits"], recording.end["unpaired"]) == (3 * len(depths), 0)
    assert sorted((call["args"]["n"], call["retval"]) for call in recording.hits("named")) == list(zip(depths, depths))


def test_a_register_in_a_call_is_read_at_its_entry(tmp_path, engine):
    recording = record(tmp_path, "-x", "libc", "-e", f"open() path=+0({ARG1}):string flags={ARG2}:s32",
                       "cat", "/dev/null", engine=engine)
    assert (recording.hits()[-1]["args"], recording.hits()[-1]["retval"]) == ({"path": "/dev/null", "flags": 0}, 3)


def record_while_stopped(tmp_path, servant, *words):
    """The recorder reads nothing during the first 20,000 calls, and may keep up with the other 20,000."""
    with live.Recorder(tmp_path, "--buffer-size", "4K", *words, servant) as recorder:
        recorder.ask("count 5000")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("threads 4")
        recorder.send_signal(signal.SIGCONT)
        recorder.ask("threads 4")
        recorder.stdin.close()
        recording = recorder.finish()
    assert sum(each["count"] for each in recording.records if each["type"] == "lost") == recording.end["lost"] > 0
    assert len(recording.hits()) == recording.end["hits"]
    assert "--buffer-size" in recording.stderr
    return recording


def test_losses_are_counted_exactly(tmp_path, servant):
    end = record_while_stopped(tmp_path, servant, "-e", "work n if n % 2 == 0").end
    assert end["hits"] + end["filtered"] + end["lost"] == 40000 and end["filtered"] > 0


def test_losses_at_the_very_end_are_counted(tmp_path, servant):
    with live.Recorder(tmp_path, "--buffer-size", "4K", "-e", "work n", servant) as recorder:
        recorder.ask("count 5000")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("threads 2")
        recorder.send_signal(signal.SIGCONT)
        recorder.stdin.close()
        end = recorder.finish().end
    assert end["hits"] + end["lost"] == 10000 and end["lost"] > 0


def test_no_call_is_paired_across_a_loss(tmp_path, servant):
    recording = record_while_stopped(tmp_path, servant, "-e", "work()")
    assert_rightly_paired(recording.hits())
    assert 40000 <= recording.end["hits"] + recording.end["lost"] <= 80000


def test_no_entry_value_is_stale_after_a_loss(tmp_path, servant):
    recording = record_while_stopped(tmp_path, servant, "-e", "work%return n $retval")
    for hit in recording.hits():
        n = hit["args"]["n"]
        assert "entry" in hit["notes"]["n"] if n is None else hit["args"]["retval"] == n * 3 + 1


def test_calls_pair_again_after_a_loss(tmp_path, servant):
    with live.Recorder(tmp_path, "--buffer-size", "4K", "-e", "work()", servant) as recorder:
        recorder.ask("count 5000")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("threads 2")
        recorder.send_signal(signal.SIGCONT)
        live.wait_for(lambda: recorder.ask("call -1") and b'"retval":-2' in recorder.path.read_bytes(), "a pair")


def blocked_recorder(tmp_path, pid, *words):
    recorder = live.Recorder(tmp_path, "--buffer-size", "64K", "--format", "json", "-p", pid, *words, output=False)
    recorder.stdout.readline()
    return recorder


def test_a_blocked_pipe_holds_up_no_program_and_loses_no_count(tmp_path, servant):
    with live.Process(servant) as program:
        program.ask("count 10000")
        with blocked_recorder(tmp_path, program.pid, "-e", "work n") as recorder:
            assert program.ask("threads 4") == "40000 calls, 0 wrong"
            program.stdin.close()
            *rest, end = map(json.loads, recorder.stdout)
            recorder.finish()
    assert end["hits"] + end["lost"] == 40000 and end["lost"] > 0
    assert sum(each["type"] == "hit" for each in rest) == end["hits"]


def test_duration_removes_the_probes_though_the_pipe_is_blocked(tmp_path, servant):
    with live.Process(servant) as program:
        program.ask("busy 4")
        with blocked_recorder(tmp_path, program.pid, "--duration", "1s", "-e", "work n") as recorder:
            live.wait_for(lambda: not live.groups_of_run(recorder.pid), "the probes to go")
            *rest, end = map(json.loads, recorder.stdout)
            recorder.finish()
    assert sum(each["type"] == "hit" for each in rest) == end["hits"]


def test_a_signal_ends_a_run_whose_pipe_is_blocked(tmp_path, servant):
    with live.Process(servant) as program:
        program.ask("busy 4")
        with blocked_recorder(tmp_path, program.pid, "-e", "work n") as recorder:
            waits_in = Path(f"/proc/{recorder.pid}/wchan")
            live.wait_for(lambda: "pipe" in waits_in.read_text(), "the pipe to fill")
            recorder.finish(signal.SIGTERM, status=143)
        assert program.ask("rest").endswith(" 0 wrong")


def compile_dispatcher(folder, handlers):
    """`relay` is called through a pointer, and jumps through one that may hold any of the handlers."""
    names = [f"handler{i}" for i in range(handlers)]
    source = "".join(f"int {name}(int n) {{ return n + {i}; }}\n" for i, name in enumerate(names)) + f"""
        int (*all[])(int) = {{ {", ".join(names)} }}, (*next)(int);
        int relay(int n) {{ return next(n); }}
        int (*volatile first)(int) = relay;
        int main(int count, char **words) {{ next = all[count]; return first(10) != 11; }}"""
    return harness.compile_source(folder, source, "-O2")


@pytest.mark.parametrize("handlers, options, result, said", [
    (3, [], 11, r"relay \(7 sites, for handler0, .*\): .* slows every call"),
    (3, ["--no-tail-targets"], None, r"\A(?!.*pointer)"),
    (3, ["--max-probes", "2"], None, "too many likely targets"),
    (40, [], None, "too many likely targets"),
], ids=["followed", "declined", "over-the-limit", "too-many"])
def test_the_targets_of_a_pointer_are_probed_within_bounds(tmp_path, engine, handlers, options, result, said):
    recording = record(tmp_path, *options, "-e", "relay()", compile_dispatcher(tmp_path, handlers), engine=engine)
    [call] = recording.hits()
    assert (call["args"], call["retval"], call["duration_ns"] is None) == ({"n": 10}, result, result is None)
    assert re.search(said, recording.stderr, re.DOTALL)


def test_a_virtual_method_is_followed_to_its_overriders_alone(tmp_path, engine):
    program = harness.compile_source(tmp_path, """
        struct Stage { virtual int push(int n) = 0; virtual int other(int n) { return -n; } };
        struct Last : Stage { int push(int n) override { return n * 2; } };
        struct Relay : Stage { Stage *next; int push(int n) override { return next->push(n + 1); } };
        Last last; Relay relay; Stage *volatile first = &relay;
        int main() { relay.next = &last; return first->push(4) != 10; }
    """, "-O2", "-fno-devirtualize", compiler="g++", suffix=".cc")
    recording = record(tmp_path, "-e", "Relay::push() n", program, engine=engine)
    assert [(call["args"]["n"], call["retval"]) for call in recording.hits()] == [(4, 10)]
    assert "for Last::push)" in recording.stderr
