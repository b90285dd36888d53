"""Persistent probes: add, list and del."""
import os
import re
import shutil

import pytest

import harness
import live
from harness import probectl, record
from live import listed
from processor import ARG1


def names(group):
    return sorted(row["name"] for row in listed(f"{group}:*"))


def holder_of(tmp_path, event):
    """Keeps an event in use."""
    return live.Recorder(tmp_path, "-e", event, "cat")


def test_an_added_probe_is_listed_recorded_and_removed(tmp_path, servant, group):
    assert f"added {group}:work" in probectl("add", "-x", servant, "work n").stdout
    assert probectl("list", f"{group}:*").stdout == f"{group}:work  work n  in {servant}\n"
    assert record(tmp_path, servant, "call 5", "call -6").values("n") == [5, -6]
    assert probectl("del", f"{group}:work").stdout == f"removed {group}:work\n"
    assert not live.event_folder(group).exists() and names(group) == []
    assert "none were added" in record(tmp_path, servant, status=125).stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_perf_records_an_added_event(tmp_path, servant, group, level):
    harness.need_programs("perf")
    program = harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c", level, name=servant.name)
    probectl("add", "-x", program, "isprime a")
    harness.run("perf", "record", "-N", "-B", "--no-bpf-event", "-o", "perf.data", "-e", f"{group}:isprime", program,
                cwd=tmp_path)
    script = harness.run("perf", "script", "-i", "perf.data", cwd=tmp_path).stdout
    assert re.findall(r" a=(\d+)", script) == "2 3 4 5 6 7 13 17 19".split()


def test_a_dry_run_changes_nothing(servant, group):
    assert re.fullmatch(rf"p:{group}/work {servant}:0x[0-9a-f]+ n={ARG1}:s64\n",
                        probectl("add", "-n", "-x", servant, "work n").stdout)
    assert names(group) == []
    probectl("add", "-x", servant, "work n")
    assert "would remove" in probectl("del", "-n", f"{group}:work").stdout
    assert names(group) == ["work"]


def test_adding_again_changes_nothing_and_replacing_takes_force(servant, group):
    probectl("add", "-x", servant, "work n", "work   n")
    identity = (live.event_folder(group, "work") / "id").read_text()
    assert probectl("add", "-x", servant, "work  n").stdout.startswith("unchanged")
    assert "-f" in probectl("add", "-x", servant, "work m=n", status=1).stderr
    assert (live.event_folder(group, "work") / "id").read_text() == identity
    assert probectl("add", "-f", "-x", servant, "work m=n").stdout.startswith("replaced")
    assert [row["spec"] for row in listed(f"{group}:*")] == ["work m=n"]


@pytest.mark.parametrize("bad", ["wrok", "greet txet", "work m=n", "probectl_1:x=greet"])
def test_add_is_all_or_nothing(servant, group, bad):
    probectl("add", "-x", servant, "work n", bad, status=1)
    assert not live.event_folder(group).exists()


def test_further_sites_are_numbered_and_go_together(tmp_path, servant, group):
    name = live.unique("twice")
    source = f'#include "fixture.h"\nINLINE void {name}(int n) {{ sink = n; }}\n' \
             f'int main(int n, char **v) {{ {name}(n); sink = 0; {name}(n + 1); return 0; }}'
    harness.compile_source(tmp_path, source, name=servant.name)
    assert f"-e {group}:{name},{group}:{name}_1" in probectl("add", "-x", servant, f"{name} n").stdout
    assert [row["addresses"] for row in listed(name)] == [1, 1]
    assert record(tmp_path, "-e", f"{group}:*", servant).values("n") == [1, 2]
    probectl("del", name)
    assert names(group) == []


def test_record_has_what_the_event_leaves_out(tmp_path, servant, group):
    added = probectl("add", "-x", servant, "work() if n > 1", "greet text")
    assert "the condition applies to 'probectl record' only" in added.stderr
    assert names(group) == ["greet", "work", "work__return"]
    call, greeting = record(tmp_path, servant, "call 1", "call 2", "greet hello").hits()
    assert (call["args"], call["retval"], greeting["args"]) == ({"n": 2}, 7, {"text": "hello"})


def test_returns_that_have_no_event_are_mentioned(tmp_path):
    source = '#include "fixture.h"\nOPAQUE int inner(int n) { return n; }\n' \
             'OPAQUE int outer(int n) { return inner(n + 1); }\nint main(void) { return outer(-1); }'
    added = probectl("add", "-n", "-x", harness.compile_source(tmp_path, source, "-O2"), "outer()")
    assert "no event for the returns of outer" in added.stderr and added.stdout.count("\n") == 1


def test_another_tools_probe_is_listed_and_removed_only_by_its_group(servant, group):
    name = live.unique("theirs")
    with live.foreign_probe(group, name, servant):
        assert "another tool's" in probectl("list", name).stdout
        assert "another tool's" in probectl("del", name, status=1).stderr
        probectl("del", f"{name}*")
        assert "another tool's" in probectl("add", "-f", "-x", servant, f"{name}=work", status=1).stderr
        assert [row["owner"] for row in listed(name)] == ["other"]
        probectl("del", f"{group}:{name}")
        assert listed(name) == []


def test_another_tools_event_of_several_addresses_is_never_removed(servant, group):
    with live.foreign_probe(group, "both", servant):
        live.write_uprobe_events(f"p:{group}/both {servant}:0x8 first={ARG1}:s32")
        assert "several addresses" in probectl("del", f"{group}:both", status=1).stderr
        assert [row["addresses"] for row in listed(f"{group}:both")] == [2]


def test_a_misspelt_name_gets_a_suggestion(servant, group):
    name = live.unique("wanted")
    probectl("add", "-x", servant, f"{name}=work")
    assert f"did you mean '{name}'" in probectl("del", f"{group}:{name}", name + "x", status=1).stderr
    assert names(group) == [name]


@pytest.mark.parametrize("folder", ["plain", "with space"])
def test_a_probe_in_use_is_left_whole(tmp_path, servant, group, folder):
    (tmp_path / folder).mkdir()
    program = shutil.copy(servant, tmp_path / folder)
    probectl("add", "-x", program, "work()")
    with holder_of(tmp_path, f"{group}:work__return") as holder:
        holder.wait_for_records()
        for words in ["del", f"{group}:work"], ["del", f"{group}:*"], ["add", "-f", "-x", program, "work"]:
            assert "in use" in probectl(*words, status=1).stderr
        holder.stdin.close()
        holder.finish()
    assert [row["incomplete"] for row in listed(f"{group}:*")] == [False, False]
    hits = record(tmp_path, "-e", f"{group}:*", program, "call 2").hits()
    assert [hit["args"] for hit in hits] == [{"n": 2}, {"retval": 7}]


def test_an_event_that_ftrace_has_is_neither_recorded_nor_removed(tmp_path, servant, group):
    probectl("add", "-x", servant, "work n")
    instance = harness.uprobe_events().parent / "instances" / group
    instance.mkdir()
    try:
        (instance / "events" / group / "enable").write_text("1")
        assert "ftrace has this event" in record(tmp_path, "-e", f"{group}:work", servant, status=125).stderr
        assert "in use" in probectl("del", f"{group}:work", status=1).stderr
        assert record(tmp_path, servant, "call 8").values("n") == [8]
        assert " n=8\n" in (instance / "trace").read_text()
    finally:
        instance.rmdir()


def test_a_stale_event_is_not_put_back_into_the_new_file(tmp_path, servant, group):
    old = shutil.copy(servant, tmp_path / f"{servant.name}.old")
    probectl("add", "-x", old, "stale=work")
    probectl("add", "-x", servant, "busy=work")
    identity = (live.event_folder(group, "stale") / "id").read_text()
    os.replace(live.build(tmp_path, "servant.c", "-DPADDED"), old)
    with holder_of(tmp_path, f"{group}:busy") as holder:
        holder.wait_for_records()
        assert "nothing was removed" in probectl("del", f"{group}:*", status=1).stderr
        assert (live.event_folder(group, "stale") / "id").read_text() == identity


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile], ids=["renamed", "overwritten"])
def test_a_rebuilt_program_makes_a_probe_stale_until_it_is_added_again(tmp_path, servant, group, replace):
    probectl("add", "-x", servant, "work()")
    replace(live.build(tmp_path, "servant.c", "-DPADDED", "-DFACTOR=5"), servant)
    assert "[stale" in probectl("list", f"{group}:*").stdout
    assert record(tmp_path, servant, "call 2").hits()[0]["retval"] == 11
    assert "is stale" in record(tmp_path, "-e", f"{group}:work", servant, status=125).stderr
    assert probectl("add", "-x", servant, "work()").stdout.startswith("renewed")
    assert [row["stale"] for row in listed(f"{group}:*")] == [False, False]
    assert record(tmp_path, "-e", f"{group}:work__return", servant, "call 2").values("retval") == [11]


def test_a_probe_on_a_deleted_program_can_be_removed(servant, group):
    probectl("add", "-x", servant, "work")
    servant.unlink()
    assert [row["stale"] for row in listed(f"{group}:*")] == [True]
    probectl("del", f"{group}:work")
    assert names(group) == []


def test_the_registry_agrees_when_events_are_removed_behind_its_back(servant, group):
    probectl("add", "-x", servant, "work()", "greet")
    live.write_uprobe_events(f"-:{group}/greet")
    live.write_uprobe_events(f"-:{group}/work__return")
    assert [(row["name"], row["incomplete"]) for row in listed(f"{group}:*")] == [("work", True)]
    with live.foreign_probe(group, "greet", servant):
        assert [row["owner"] for row in listed(f"{group}:greet")] == ["other"]
    assert probectl("add", "-x", servant, "work()").stdout.startswith("renewed")
    assert names(group) == ["work", "work__return"]


def test_only_root_can_write_the_registry(servant, group):
    probectl("add", "-x", servant, "work")
    for path in "/run/probectl", "/run/probectl/probes.json":
        assert (os.stat(path).st_uid, os.stat(path).st_mode & 0o022) == (0, 0)
