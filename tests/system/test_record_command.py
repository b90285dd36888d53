"""record COMMAND: following the program, passing on its status, and cleaning up."""
import contextlib
import fcntl
import os
import re
import signal
import stat
import subprocess
import termios
import time

import pytest

import harness
import live
from harness import probectl, record
from processor import RESULT


def test_text_has_one_line_for_each_hit(tmp_path, engine):
    harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c")
    result = probectl("record", "--engine", engine, "-e", "isprime a", "./isprime", cwd=tmp_path)
    values = [line.split("a=")[1] for line in result.stdout.splitlines() if " isprime a=" in line]
    assert values == "2 3 4 5 6 7 13 17 19".split()
    assert result.stderr.endswith("probectl: 9 hits, 0 lost; isprime exited with 0\n")


def test_nested_forks_lose_no_hit(tmp_path, servant, engine):
    for _ in range(5):
        recording = record(tmp_path, "-e", "work n", servant, "count 50", "forks 3", engine=engine)
        assert len({hit["pid"] for hit in recording.hits()}) == 40
        assert (recording.end["hits"], recording.end["lost"]) == (40 * 50, 0)


def test_threads_are_followed_after_the_main_one_exits(tmp_path, servant, engine):
    for _ in range(5):
        recording = record(tmp_path, "-e", "work n", servant, "count 2000", "abandon 4", engine=engine)
        assert (recording.end["hits"], recording.end["lost"]) == (8000, 0)
        times = [hit["ns"] for hit in recording.hits()]
        assert times == sorted(times)


def test_a_program_that_a_script_runs_is_followed(tmp_path, servant, engine):
    script = f"{servant} 'call 1'; {servant} 'call 2' 'exec {servant}'"
    recording = record(tmp_path, "-x", servant, "-e", "work n", "sh", "-c", script, engine=engine)
    assert recording.values("n") == [1, 2, 99]
    assert {hit["comm"] for hit in recording.hits()} == {servant.name}


def test_other_processes_of_the_same_program_are_left_out(tmp_path, servant):
    with live.Process(servant) as other:
        other.ask("busy 2")
        assert record(tmp_path, "-e", "work n", servant, "call -5").values("n") == [-5]


@pytest.mark.parametrize("order, status", [("exit 0", 0), ("exit 7", 7), ("exit 255", 255), ("raise 9", 137),
                                           ("raise 15", 143)])
def test_the_exit_status_is_the_commands(tmp_path, servant, engine, order, status):
    recording = record(tmp_path, "-e", "work n", servant, "call 1", order, status=status, engine=engine)
    assert (recording.end["exit"], recording.values("n")) == (status, [1])


def test_own_failures_have_the_statuses_of_env(tmp_path, servant):
    (tmp_path / "plain").write_text("no program")
    assert "cannot run" in record(tmp_path, "-e", "work", "./missing", status=127).stderr
    assert "cannot run" in record(tmp_path, "-e", "work", "./plain", status=126).stderr
    assert "cannot run" in record(tmp_path, "-e", "work", tmp_path, status=126).stderr
    for words in ["-e", "wrok"], ["-e", "work ("], ["--bogus"], ["--user", "no such", "-e", "work"], []:
        failed = record(tmp_path, *words, servant, "call 1", status=125)
        assert "error: " in failed.stderr and failed.stdout == "" and failed.records == []
    probectl("record", "-e", "work", status=2)


def test_a_missing_interpreter_gives_127(tmp_path, servant, engine):
    script = tmp_path / "script"
    script.write_text("#!/no/such/shell\n")
    script.chmod(0o755)
    assert "cannot run" in record(tmp_path, "-x", servant, "-e", "work", script, status=127, engine=engine).stderr


def test_hits_are_streamed_while_the_program_runs(tmp_path, servant, engine):
    with live.Recorder(tmp_path, "-e", "work n", servant, engine=engine) as recorder:
        for n in 1, 2:
            recorder.ask(f"call {n}")
            recorder.wait_for_records(1 + n)
            assert recorder.records()[-1]["args"] == {"n": n}
        recorder.stdin.close()
        assert recorder.finish().end["hits"] == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda stop: stop.name)
def test_a_signal_removes_the_probes_and_is_passed_on(tmp_path, servant, engine, stop):
    with live.Recorder(tmp_path, "-e", "work n", servant, engine=engine,
                       preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as recorder:
        recorder.ask("call 4")
        assert bool(live.groups_of_run(recorder.pid)) == (engine == "kernel")
        recording = recorder.finish(stop, status=128 + stop)
    assert (recording.values("n"), recording.end["signal"]) == ([4], stop)


def test_ctrl_c_reaches_the_command_once(tmp_path, engine):
    source = """#include <signal.h>
        #include <stdio.h>
        #include <unistd.h>
        static volatile int count;
        void on_interrupt(int number) { count++; }
        int main(void) { signal(SIGINT, on_interrupt); puts("ready"); fflush(stdout); getchar(); return count; }"""
    program = harness.compile_source(tmp_path, source)
    keyboard, terminal = os.openpty()

    def take_terminal():
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    with open(keyboard, "wb", 0) as keys, open(terminal), \
            live.Recorder(tmp_path, "-e", "main", program, engine=engine, preexec_fn=take_terminal) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        keys.write(b"\x03")
        assert os.read(keyboard, 2) == b"^C"
        recorder.wait_for_probes_to_go()
        recorder.tell("")
        assert recorder.finish(status=1).end["hits"] == 1


def test_a_second_signal_leaves_a_command_that_ignores_them(tmp_path, servant):
    with live.Recorder(tmp_path, "-e", "work n", servant,
                       preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)) as recorder:
        recorder.ask("call 4")
        recorder.send_signal(signal.SIGTERM)
        recorder.wait_for_probes_to_go()
        assert "exit" not in recorder.finish(signal.SIGTERM, status=143).end
        assert recorder.ask("call 5") == "2 calls, 0 wrong"


def test_a_closed_pipe_removes_the_probes_and_spares_the_program(tmp_path, servant):
    with live.Recorder(tmp_path, "--format", "json", "-e", "work n", servant, output=False) as recorder:
        assert '"start"' in recorder.stdout.readline()
        recorder.stdout.close()
        recorder.tell("call 1")
        recorder.wait_for_probes_to_go()
        recorder.tell("call 2\nexit 3")
        assert "2 calls, 0 wrong" in recorder.finish(status=3).stderr


def test_a_full_disk_is_an_error_and_spares_the_program(tmp_path, servant, engine):
    with live.Recorder(tmp_path, "-o", "/dev/full", "--format", "json", "-e", "work n", servant, "call 1", "call 2",
                       output=False, engine=engine) as recorder:
        assert "error: cannot write to /dev/full: No space left" in recorder.finish(status=125).stderr
        assert recorder.stdout.read().endswith("2 calls, 0 wrong\n")


def test_a_disk_that_fills_up_leaves_a_readable_recording(tmp_path, servant):
    harness.need_programs("unshare")
    (tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=64k none small && "$@"; status=$?; cp small/out.jsonl .; exit $status'
    with live.Recorder(tmp_path, "-o", "small/out.jsonl", "-e", "work n", servant, "count 5000", "threads 1",
                       output=False, prefix=["unshare", "-m", "sh", "-c", script, "sh"]) as recorder:
        assert "No space left" in recorder.finish(status=125).stderr
    replay = probectl("script", tmp_path / "out.jsonl")
    assert "work n=100\n" in replay.stdout and "cut" in replay.stderr


def test_max_hits_removes_the_probes_and_waits(tmp_path, servant, engine):
    with live.Recorder(tmp_path, "--max-hits", 3, "-e", "work n if n > 0", servant, engine=engine) as recorder:
        recorder.ask("count 100")
        recorder.ask("threads 1")
        recorder.wait_for_probes_to_go()
        recorder.tell("exit 5")
        recording = recorder.finish(status=5)
    assert (recording.values("n"), recording.end["filtered"]) == ([1, 2, 3], 1)


def test_duration_removes_the_probes_and_waits(tmp_path, servant):
    with live.Recorder(tmp_path, "--duration", "100ms", "-e", "work n", servant) as recorder:
        recorder.wait_for_records()
        recorder.wait_for_probes_to_go()
        assert recorder.ask("call 1") == "1 calls, 0 wrong"
        recorder.tell("exit 5")
        assert recorder.finish(status=5).hits() == []


def test_the_command_can_run_as_another_user(tmp_path, engine):
    harness.need(os.geteuid() == 0, "--user needs root")
    recording = record(tmp_path, "--user", "nobody", "-x", "libc", "-e", f"geteuid%return uid={RESULT}:u32",
                       "id", "-u", engine=engine)
    assert int(recording.stdout) != 0 and set(recording.values("uid")) == {int(recording.stdout)}


def test_the_systems_own_programs_can_be_probed(tmp_path, engine):
    with live.Recorder(tmp_path, "-x", "libc", "-e", "malloc", "ls", "/", engine=engine) as recorder:
        assert recorder.finish().end["hits"] > 0
        assert recorder.stdout.read() == harness.run("ls", "/").stdout


def test_children_that_outlive_the_command_are_mentioned(tmp_path, servant):
    with live.Recorder(tmp_path, "-x", servant, "-e", "work", "sh", "-c", "exec 3<&0; cat <&3 &") as recorder:
        assert "1 of its children ran on" in recorder.finish().stderr


def test_a_file_that_was_never_mapped_is_mentioned(tmp_path, servant):
    assert "no recorded process had" in record(tmp_path, "-x", servant, "-e", "work", "true").stderr


def test_the_recording_is_private_and_never_replaces_the_program(tmp_path, servant):
    output = tmp_path / "old.txt"
    output.write_text("x" * 10000)
    probectl("record", "-o", output, "-e", "work n", servant, "call 1")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600 and output.read_text().endswith(" work n=1\n")
    assert "overwrite" in probectl("record", "-o", servant, "-e", "work n", servant, "call 1", status=125).stderr
    assert harness.run(servant, "call 1").stdout == "1 calls, 0 wrong\n"


def test_a_mistake_spares_the_files_and_starts_nothing(tmp_path, servant):
    config = tmp_path / "probes.conf"
    config.write_text("work n\n")
    for words, cause in [(["-c", config], "overwrite"), (["-e", "work n", "--sort", "m"], "no probe records 'm'"),
                         (["-e", "work", "--summary", "--format", "folded"], "folded")]:
        refused = probectl("record", "-o", config, *words, servant, "call 1", status=125)
        assert cause in refused.stderr and refused.stdout == "" and config.read_text() == "work n\n"


def test_a_program_that_gains_privileges_is_mentioned(tmp_path, servant):
    harness.need_engine("kernel")
    harness.need(not os.statvfs(tmp_path).f_flag & os.ST_NOSUID, "the folder is mounted nosuid")
    os.chown(servant, 65534, 65534)
    servant.chmod(0o4755)
    assert "set-user-ID" in record(tmp_path, "-e", "work", servant, "call 1").stderr


def test_the_program_inherits_no_descriptor_or_signal_setting(tmp_path, engine):
    script = "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n"
    recording = record(tmp_path, "-x", "libc", "-e", "mkfifo", "sh", "-c", script, engine=engine)
    assert recording.stdout == harness.run("sh", "-c", script).stdout


@contextlib.contextmanager
def signalled_with_a_full_pipe(folder, engine, number, *words, ticks=1, shares_pipe=False, handler="leave"):
    """Yields the run and the pipe's reading end, once the signal is sent. `leave` ends the command with 0."""
    harness.need_engine(engine)
    program = harness.compile_source(folder, f"""#include <fcntl.h>
        #include <signal.h>
        #include <unistd.h>
        void tick(int n) {{}}
        void leave(int number) {{ creat("left", 0600); _exit(0); }}
        int main(void) {{ signal({number}, {handler}); for (int n = 0; n < {ticks}; n++) tick(n);
                          creat("ticked", 0600); pause(); }}""")
    reader, writer = os.pipe()
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    command = harness.as_run([harness.probectl_path(), "record", "--engine", engine, "-e", "tick n", *words, program])
    errors = writer if shares_pipe else subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdout=writer, stderr=errors, text=True) as run:
        os.close(writer)
        with open(reader, "rb", buffering=0) as output:
            live.wait_for((folder / "ticked").exists, "the hits")
            run.send_signal(number)
            yield run, output


@pytest.mark.parametrize("words", [(), ("-q",)], ids=["with notes", "quiet"])
def test_a_signal_while_the_output_is_blocked_ends_the_run_and_says_so(tmp_path, engine, words):
    with signalled_with_a_full_pipe(tmp_path, engine, signal.SIGTERM, *words, handler="SIG_DFL") as (run, _):
        said = run.communicate(timeout=harness.TIMEOUT)[1]
    assert run.returncode == 128 + signal.SIGTERM
    assert "the output was blocked" in said and "runs on" not in said


def test_saying_so_does_not_hold_up_a_run_whose_errors_go_to_the_same_pipe(tmp_path):
    with signalled_with_a_full_pipe(tmp_path, "ptrace", signal.SIGTERM, "-q", shares_pipe=True) as (run, _):
        assert run.wait(timeout=harness.TIMEOUT) == 0


def test_blocked_errors_alone_do_not_hold_up_a_run_either(tmp_path):
    words = "-q", "-o", "hits.txt"
    with signalled_with_a_full_pipe(tmp_path, "ptrace", signal.SIGTERM, *words, shares_pipe=True) as (run, _):
        assert run.wait(timeout=harness.TIMEOUT) == 0


def test_the_command_gets_its_sigint_while_the_output_waits(tmp_path, engine):
    with signalled_with_a_full_pipe(tmp_path, engine, signal.SIGINT):
        live.wait_for((tmp_path / "left").exists, "the command's handler")


@pytest.mark.long
@pytest.mark.parametrize("number, first_pause, pause", [(signal.SIGTERM, 0, 0.1), (signal.SIGINT, 4, 0)],
                         ids=["a slow reader", "a pager after Ctrl-C"])
def test_a_table_that_a_signal_calls_for_is_written_whole(tmp_path, number, first_pause, pause):
    table = "--sort", "n", "--top", "20000"
    with signalled_with_a_full_pipe(tmp_path, "ptrace", number, *table, ticks=20000) as (run, output):
        time.sleep(first_pause)
        text = b""
        while part := output.read(8192):
            text += part
            time.sleep(pause)
        assert "20000 hits" in run.communicate(timeout=harness.TIMEOUT)[1]
    assert len(re.findall(rb"^ *\d.*$", text, re.MULTILINE)) == 20000
