"""Probes in programs, on kernels older than the build machine's."""
import errno
from pathlib import Path

import pytest

import harness
import live
import processor
import test_fixtures as fixtures
from guest import TRACEFS


@pytest.mark.parametrize("fixture, build, variant, engine", list(fixtures.all_builds("kernel")))
def test_fixture_passes_in_the_guest(guest, fixture, build, variant, engine, tmp_path, monkeypatch):
    """It is built on the host, and recorded in the guest."""
    monkeypatch.setattr(harness, "record", guest.record)
    # The folder is deleted afterwards. If pytest gave its name out again, the guest would still see the deleted one.
    folder = tmp_path / "build"
    folder.mkdir()
    fixtures.test_fixture(fixture, build, variant, engine, folder)


@pytest.mark.parametrize("kind", ["forks", "threads"])
def test_no_hit_is_lost_when_a_relative_exits(guest, programs, tmp_path, kind):
    for _ in range(5):
        recording = guest.record(tmp_path, "-e", "work n", programs / "family", kind)
        assert sorted(recording.values("n")) == list(range(200))
        assert recording.end["lost"] == 0


def test_an_event_whose_file_was_cut_short_opens_only_while_it_is_held(guest, programs):
    """src/tracefs/run_group.h rests on this. The event is deleted only after its one user has exited."""
    result = guest.shell(f"""
        truncate -s 4096 /run/sentinel
        cp /bin/true /run/never-run
        echo 'p:claim/claim /run/sentinel:0x800' >>{TRACEFS}/uprobe_events
        echo 'p:claim/claim /run/never-run:0x2000' >>{TRACEFS}/uprobe_events
        {programs}/reopen_event $(cat {TRACEFS}/events/claim/claim/id) /run/sentinel""")
    assert result.stdout.splitlines() == ["held 0", "held 0", f"free {errno.EINVAL}"]
    guest.shell(f"echo '-:claim/claim' >>{TRACEFS}/uprobe_events")


def test_random_bpf_programs_pass_this_verifier_and_give_what_the_interpreter_gives(guest):
    binary = Path(harness.probectl_path()).with_name("bpf-tests")
    assert "Failures: 0, Errors: 0" in guest.shell(f"PROBECTL_RANDOM_PROGRAMS=40 {binary}").stdout


def test_a_variable_is_watched_behind_a_launcher_and_through_fork_and_exec(guest, tmp_path):
    writer = live.build(tmp_path, "writer.c")
    recording = guest.record(tmp_path, "-e", "server.dirty%write", "-e", "add amount", "env", writer, "family",
                             engine=processor.choose(x86_64="kernel", arm64="ptrace"))
    assert recording.values("amount", "add") == [1, 10, 1000, 100]
    writes = [(hit["func"], hit["args"]["old"], hit["args"]["new"]) for hit in recording.hits("server.dirty%write")]
    assert writes == [("add", 5, 6), ("add", 6, 16), ("add", 5, 1005), ("add", 6, 106)]
