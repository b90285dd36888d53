"""Attaching while threads start and end misses none, and kills none. $PROBECTL_ATTACHES sets the number of rounds."""
import os
import signal
from collections import defaultdict

import pytest

import harness
import live

ATTACHES = int(os.environ.get("PROBECTL_ATTACHES", 10))
CHAINS = 8


@pytest.fixture(scope="session")
def relay(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("relay"), "relay.c")


def turns_by_chain(records):
    turns = defaultdict(list)
    for hit in records:
        if hit["type"] == "hit":
            turns[hit["args"]["chain"]].append(hit["args"]["turn"])
    return turns


def attach_once(folder, pid, **options):
    """A chain that is missed stays so, since each thread inherits from the one before."""
    def each_chain_has_run():
        turns = turns_by_chain(recorder.records())
        return len(turns) == CHAINS and min(map(len, turns.values())) >= 5

    with live.attached(folder, pid, "-e", "work chain turn", **options) as recorder:
        live.wait_for(each_chain_has_run, "every chain to be recorded")
        recording = recorder.finish(signal.SIGINT)
    recorder.path.unlink()
    assert recording.end["lost"] == 0, str(recording)
    return recording


def check_attaches(folder, relay, pace, attaches=ATTACHES, **options):
    with live.Process("nice", relay, CHAINS, *pace) as program:
        assert program.stdout.readline() == "ready\n"
        for _ in range(attaches):
            recording = attach_once(folder, program.pid, **options)
            for turns in turns_by_chain(recording.records).values():
                assert turns == list(range(turns[0], turns[0] + len(turns))), str(recording)
            assert "not in place" not in recording.stderr
        assert program.communicate(timeout=harness.TIMEOUT)[0] == "0 wrong\n"


@pytest.mark.parametrize("pace", [[200], [0], [200, "fork"]], ids=["pausing", "flat out", "forking"])
def test_no_thread_of_a_relay_is_missed_or_killed(tmp_path, relay, engine, pace):
    check_attaches(tmp_path, relay, pace, engine=engine)


@pytest.mark.parametrize("spare", range(0, 48, 5))
def test_nor_wherever_the_descriptors_run_out(tmp_path, relay, spare):
    """The events are then opened for all processes."""
    limit = "prlimit", f"--nofile={40 + 4 * os.cpu_count() + spare}"
    check_attaches(tmp_path, relay, [200, "fork"], attaches=max(ATTACHES // 10, 2), prefix=limit)
