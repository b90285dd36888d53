"""Commands that are killed, and commands that run at the same time."""
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
import live
from harness import probectl, record
from live import Process, Recorder, listed


def next_command():
    return probectl("list", "nothing")


def leftovers(pids):
    return [path for pid in pids
            for path in [*live.groups_of_run(pid), *Path("/run/probectl/runs").glob(f"probectl_{pid}_*")]]


def wait_until_healed(pids):
    """A command of another test may be doing it at this moment."""
    next_command()
    live.wait_for(lambda: not leftovers(pids), "the dead runs' probes to go")


def time_of(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def kill_within(seconds, chance, *words):
    with Process(harness.probectl_path(), *words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as victim:
        time.sleep(chance.uniform(0, seconds))
        victim.kill()
        victim.wait()
    return victim.pid


def test_a_killed_run_leaves_its_program_running_and_its_recording_readable(tmp_path, servant):
    with Recorder(tmp_path, "-e", "work()", servant) as recorder:
        recorder.ask("call 1")
        recorder.wait_for_records(2)
        recorder.kill()
        recorder.wait()
        assert recorder.ask("call 2") == "2 calls, 0 wrong"
        wait_until_healed([recorder.pid])
        assert recorder.ask("call 3") == "3 calls, 0 wrong"
    replay = probectl("script", recorder.path)
    assert "work(n=1) = 4" in replay.stdout and "cut" in replay.stderr


def test_a_command_that_sees_no_true_tracefs_leaves_a_dead_run_to_the_next(tmp_path, servant):
    harness.need_programs("unshare")
    tracing = harness.uprobe_events().parent
    cover = f'mount -t tmpfs none {tracing} && mkdir {tracing}/events && touch {tracing}/dynamic_events && exec "$@"'
    with Recorder(tmp_path, "-e", "work n", servant) as recorder:
        recorder.ask("call 1")
        recorder.kill()
        recorder.wait()
        harness.run("unshare", "--mount", "sh", "-c", cover, "-", harness.probectl_path(), "funcs", "-x", servant)
        wait_until_healed([recorder.pid])


@pytest.mark.long
def test_a_hundred_kills_at_random_moments_leave_nothing(tmp_path, servant):
    harness.need_engine("kernel")
    chance, output = random.Random(1), tmp_path / "out.jsonl"
    with Process(servant) as program:
        program.ask("busy 2")
        common = ["record", "-o", output, "-e", "work()", "-e", "greet text", "--max-hits", 20]
        ways = [[*common, "-p", program.pid], [*common, servant, "count 50", "threads 2"]]
        spans = [min(time_of(lambda: probectl(*words)) for _ in range(2)) for words in ways]
        for number in range(100):
            output.unlink(missing_ok=True)
            wait_until_healed([kill_within(spans[number % 2], chance, *ways[number % 2])])
            if output.exists() and b"\n" in output.read_bytes():
                probectl("script", output)
        assert program.ask("rest").endswith(" 0 wrong")


def test_a_killed_add_or_del_is_all_or_nothing(servant, group):
    chance = random.Random(2)
    add, remove = ["add", "-x", servant, "work()", "greet", "main"], ["del", f"{group}:*"]
    adding, removing = time_of(lambda: probectl(*add)), time_of(lambda: probectl(*remove))
    for _ in range(15):
        for words, span in (add, adding), (remove, removing):
            kill_within(span, chance, *words)
            rows = listed(f"{group}:*")
            assert len(rows) in (0, 4) and all(row["owner"] == "probectl" and not row["incomplete"] for row in rows)
            assert len(list(live.event_folder(group).glob("*/id"))) == len(rows)
            probectl(*words)


def test_a_live_run_is_spared_even_from_another_pid_namespace(tmp_path, servant):
    harness.need_programs("unshare")
    apart = ["unshare", "--pid", "--fork", "--mount-proc"]
    with Recorder(tmp_path, "-e", "work n", servant, prefix=apart) as inside, \
            Recorder(tmp_path, "-e", "work n", servant) as outside:
        assert inside.ask("call 1") and outside.ask("call 1")
        next_command()
        harness.run(*apart, harness.probectl_path(), "list", "nothing")
        probectl("del", f"probectl_{outside.pid}_*:*")
        for recorder in inside, outside:
            recorder.tell("call 2\nexit 0")
            assert recorder.finish().values("n") == [1, 2]


def test_twenty_at_once_do_not_disturb_each_other(tmp_path, servant, group):
    def use(number):
        folder = tmp_path / str(number)
        folder.mkdir()
        probectl("add", "-x", servant, f"kept{number}=work n", f"gone{number}=greet")
        call, = record(folder, "-e", "work()", servant, f"call {number}").hits()
        assert call["retval"] == number * 3 + 1
        assert record(folder, "-e", f"{group}:kept{number}", servant, f"call {number}").values("n") == [number]
        probectl("del", f"{group}:gone{number}")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(use, range(20)))
    assert {(row["name"], row["owner"]) for row in listed(f"{group}:*")} == \
        {(f"kept{number}", "probectl") for number in range(20)}


def test_a_catchable_signal_at_any_moment_leaves_nothing_to_heal(tmp_path, servant):
    chance = random.Random(3)
    words = ["-e", "work()", servant, "count 50", "threads 2"]
    span = time_of(lambda: record(tmp_path, *words))
    for _ in range(20):
        with Recorder(tmp_path, *words) as recorder:
            time.sleep(chance.uniform(0, span))
            recorder.send_signal(signal.SIGTERM)
            assert recorder.wait(harness.TIMEOUT) in (0, 143, -signal.SIGTERM), recorder.messages
            assert not leftovers([recorder.pid])
