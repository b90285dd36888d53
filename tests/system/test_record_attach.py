"""record -p and -a."""
import os
import shutil
import signal
from collections import defaultdict
from pathlib import Path

import pytest

import harness
import live
from harness import record
from live import Process, attached


def by_thread(hits):
    values = defaultdict(list)
    for hit in hits:
        values[hit["tid"]].append(hit["args"]["n"])
    return values


def is_unbroken(values):
    return values == list(range(values[0], values[0] + len(values)))


def test_busy_threads_are_all_recorded_and_run_on(tmp_path, servant, engine):
    with Process(servant) as program:
        program.ask("busy 6")
        with attached(tmp_path, program.pid, "-e", "work()", engine=engine) as recorder:
            live.wait_for(lambda: len({each.get("tid") for each in recorder.records()[1:]}) >= 6, "six threads")
            recording = recorder.finish(signal.SIGINT)
        assert program.ask("rest").endswith(" 0 wrong")
    threads = by_thread(recording.hits())
    assert len(threads) == 6 and all(map(is_unbroken, threads.values()))
    assert all(call["retval"] == call["args"]["n"] * 3 + 1 for call in recording.hits())


@pytest.mark.parametrize("order", ["spawn 8", "breed 8"], ids=["threads", "children"])
def test_tasks_that_come_and_go_are_never_doubled(tmp_path, servant, order):
    with Process(servant) as program:
        program.ask(order)
        for _ in range(5):
            threads = by_thread(record(tmp_path, "-p", program.pid, "--max-hits", 600, "-e", "work n").hits())
            assert all(map(is_unbroken, threads.values()))
            assert [0, 1, 2] in threads.values()
        assert program.ask("rest").endswith(" 0 wrong")


def test_later_threads_and_children_are_followed_until_the_process_ends(tmp_path, servant, engine):
    with Process(servant) as program:
        program.ask("count 100")
        with attached(tmp_path, program.pid, "-e", "work n", engine=engine) as recorder:
            program.tell("threads 3\nforks 2\nabandon 2")
            end = recorder.finish().end
    assert (end["hits"], end["lost"]) == (100 * (3 + 13 + 2), 0) and "exit" not in end


def test_children_that_outlive_the_process_are_mentioned(tmp_path, servant):
    with Process("sh") as shell:
        shell.ask("echo")
        with attached(tmp_path, shell.pid, "-x", servant, "-e", "work") as recorder:
            shell.tell("exec 3<&0; cat <&3 & exit")
            assert "1 of its children ran on" in recorder.finish().stderr


def test_a_process_whose_main_thread_has_exited_can_be_attached(tmp_path, servant):
    with Process(servant) as program:
        program.ask("busy 2")
        program.tell("abandon 0")
        live.wait_for(lambda: not live.is_running(program.pid), "the main thread to exit")
        assert len(record(tmp_path, "-p", program.pid, "--max-hits", 50, "-e", "work n").hits()) == 50


def test_several_processes_are_attached_at_once(tmp_path, servant):
    with Process(servant) as one, Process(servant) as two, Process(servant) as other:
        assert one.ask("") and two.ask("")
        with attached(tmp_path, f"{one.pid},{two.pid}", "-e", "work n") as recorder:
            for n, program in enumerate([one, other, two]):
                program.ask(f"call {n}")
                program.stdin.close()
            assert [(hit["pid"], hit["args"]["n"]) for hit in recorder.finish().hits()] == [(one.pid, 0), (two.pid, 2)]


def test_a_process_that_runs_another_copy_is_mentioned(tmp_path, servant):
    with Process(servant) as one, Process(shutil.copy(servant, tmp_path / "copy")) as two:
        assert one.ask("") and two.ask("")
        words = "-p", f"{one.pid},{two.pid}", "-e", "work n"
        assert f"-x /proc/{two.pid}/exe" in record(tmp_path, *words, "--duration", "1ms").stderr
        two.ask("busy 1")
        recording = record(tmp_path, *words, "-x", f"/proc/{two.pid}/exe", "-e", "work n", "--max-hits", 1)
        assert recording.hits()[0]["pid"] == two.pid and not recording.said


def test_a_library_that_is_loaded_later_is_probed(tmp_path, servant, engine):
    plugin = live.build(tmp_path, "plugin.c", "-shared", "-fPIC", "-DINNER=inner", name="plugin.so")
    with Process(servant) as program:
        program.ask("count 7")
        with attached(tmp_path, program.pid, "-x", plugin, "-e", "inner() n", engine=engine) as recorder:
            program.tell(f"plugin {plugin}\nplugin {plugin}\nexit 0")
            assert [(call["args"], call["retval"]) for call in recorder.finish().hits()] == [({"n": 7}, 23)] * 2


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_the_file_that_is_running_is_the_one_probed(tmp_path, servant, engine, fate):
    with Process(servant) as program:
        program.ask("")
        servant.unlink()
        if fate == "replaced":
            live.build(tmp_path, "servant.c", "-DPADDED", name=servant.name)
        with attached(tmp_path, program.pid, "-g", "-e", "work()", engine=engine) as recorder:
            assert program.ask("call 4") == "1 calls, 0 wrong"
            call, = recorder.finish(signal.SIGTERM).hits()
    assert (call["args"], call["retval"]) == ({"n": 4}, 13)
    assert "main" in [frame["symbol"] for frame in call["stack"]]


def test_a_process_in_a_container_is_probed_in_its_own_files(tmp_path, servant):
    """Outside, the same path is another program."""
    harness.need_engine("kernel")
    harness.need_programs("unshare")
    (tmp_path / "root").mkdir()
    live.build(tmp_path / "root", "servant.c", "-DPADDED", name="app")
    script = f"mount -t tmpfs none root && cp {servant} root/app && exec root/app"
    with Process("unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script,
                 cwd=tmp_path) as container:
        container.ask("")
        pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        for target in [], ["-x", tmp_path / "root/app"], ["-x", f"/proc/{pid}/root{tmp_path}/root/app"]:
            with attached(tmp_path, pid, "-g", *target, "-e", "work()") as recorder:
                assert container.ask("call 4").endswith(" 0 wrong")
                call, = recorder.finish(signal.SIGTERM).hits()
            assert (call["pid"], call["args"], call["retval"]) == (pid, {"n": 4}, 13)
            assert "main" in [frame["symbol"] for frame in call["stack"]]
        inside = f"/proc/{pid}/root{tmp_path}/root/app"
        assert f" {inside}:0x" in harness.probectl("add", "-n", "-x", inside, "work").stdout


def test_a_recorder_in_a_container_uses_its_pids(tmp_path, servant):
    harness.need_engine("kernel")
    harness.need_programs("unshare")
    result = harness.run("unshare", "--pid", "--fork", "--mount-proc", harness.probectl_path(), "record", "-e",
                         "work n if $pid == 2", servant, "call 4")
    assert f"{servant.name}/2 work n=4" in result.stdout


def test_duration_ends_an_attachment(tmp_path, servant, engine):
    with Process(servant) as program:
        program.ask("busy 1")
        recording = record(tmp_path, "-p", program.pid, "--duration", "0.2", "-e", "work n", engine=engine)
        assert recording.end["hits"] == len(recording.hits())
        assert program.ask("rest").endswith(" 0 wrong")


def test_what_cannot_be_attached_is_named(tmp_path, servant):
    assert "No such process" in record(tmp_path, "-p", 2**22 + 1, "-e", "work", status=1).stderr
    with Process(servant) as program:
        program.ask("busy 1")
        tid, = set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)}
        assert f"use -p {program.pid}" in record(tmp_path, "-p", tid, "-e", "work", status=1).stderr
        program.kill()
        live.wait_for(lambda: len(os.listdir(f"/proc/{program.pid}/task")) == 1 and not live.is_running(program.pid),
                      "a zombie")
        assert "has exited" in record(tmp_path, "-p", program.pid, "-e", "work", status=1).stderr


@pytest.mark.parametrize("command", [[], ["cat"]], ids=["alone", "with a command"])
def test_the_whole_system_is_watched(tmp_path, servant, command):
    copy = shutil.copy(servant, tmp_path / "copy")
    with Process(servant) as earlier:
        earlier.ask("")
        with live.Recorder(tmp_path, "-a", "-x", servant, "-e", "work()", *command) as recorder:
            recorder.wait_for_records()
            earlier.ask("call 1")
            harness.run(servant, "call 2")
            harness.run(copy, "call 3")
            recorder.stdin.close()
            recording = recorder.finish(None if command else signal.SIGINT)
    assert [(call["comm"], call["retval"]) for call in recording.hits()] == [(servant.name, 4), (servant.name, 7)]
    assert not recording.said
