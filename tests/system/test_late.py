"""Names that are looked up as the run loads its programs and libraries: scripts, launchers, make and --late."""
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import live
import processor
from harness import probectl, record
from live import Process, Recorder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("late")
    live.build(folder, "host.c")
    live.build(folder, "host.c", "-DOFFSET=1", name="next")
    for name, seed in ("one.so", 100), ("two.so", 200):
        live.build(folder, "late_plugin.c", "-shared", "-fPIC", f"-DSEED={seed}", name=name)
    return folder


@pytest.fixture
def here(built, tmp_path):
    """Tests that run at the same time must not probe one file."""
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    return tmp_path


def script(folder, body, interpreter="/bin/sh"):
    path = Path(folder, "script")
    path.write_text(f"#!{interpreter}\n{body}\n")
    path.chmod(0o755)
    return path


def tracer_of(pid):
    return int(re.search(r"TracerPid:\t(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_a_script_has_the_name_looked_up_in_each_program_that_it_runs(here, engine):
    wrapper = script(here, "./host 'parse 1'; env ./next 'parse 1'; ./host 'parse 5'; exit 4")
    recording = record(here, "-e", "parse() digit", "-e", "getppid", wrapper, engine=engine, status=4)
    calls = [(call["comm"], call["args"]["digit"], call["retval"]) for call in recording.hits("parse()")]
    assert calls == [("host", 49, 1), ("next", 50, 2), ("host", 53, 5)] and recording.stdout == "1\n2\n5\n"
    assert [note for note in recording.said if "parse" in note] == [f"parse(): found in {here}/{name}"
                                                                    for name in ("host", "next")]
    assert recording.hits("getppid") and any(re.match("getppid: found in .*libc", note) for note in recording.said)
    assert probectl("script", here / "recording.jsonl").stdout.count("parse(digit=") == 3


def test_a_launchers_program_is_searched_before_the_start(here, engine):
    words = "nice", "-n", 1, "timeout", 60, "./host", "parse 7"
    recording = record(here, "-e", "parse digit", *words, engine=engine)
    assert recording.values("digit") == [55] and recording.said == [f"parse: found in {here}/host"]
    mistake = record(here, "-e", "parse digt", *words, engine=engine, status=125)
    assert "did you mean 'digit'" in mistake.stderr and not mistake.stdout
    dry = probectl("record", "--engine", engine, "-n", "-e", "parse", "-e", "grow", *words, cwd=here)
    assert f"{here}/host:" in dry.stdout and "libc" not in dry.stdout
    assert "grow: the run would look in each program and library as it is loaded" in dry.said


def test_a_name_that_is_never_probed_fails_the_run_at_its_end(here, engine):
    recording = record(here, "-e", "pasre", "-e", "parse digt", "-e", "load path:string", "-e", "none.c:3",
                       script(here, "./host 'parse 1' 'load ./one.so'"), engine=engine, status=125)
    assert recording.stdout == "1\n" and recording.values("path") == ["./one.so"] and recording.end["exit"] == 0
    errors = re.findall("^error: (.*)", recording.stderr, re.MULTILINE)
    assert [error.split(" in any")[0] for error in errors] == [
        "no function 'pasre'", f"in {here}/host: no variable 'digt' at parse", "no code from a file called 'none.c'"]
    assert "did you mean 'parse'" in recording.stderr and f"parse is not probed in {here}/host" in recording.notes


def test_a_typo_in_a_plain_run_fails_before_the_program_starts(here):
    shutil.copy(here / "host", here / "make")
    for program in "./host", "./make":
        refused = probectl("record", "-e", "grow", program, "parse 1", cwd=here, status=125)
        assert not refused.stdout and "no function 'grow'" in refused.stderr and "--late" in refused.stderr


def test_make_may_rebuild_a_program_under_its_name(here, engine):
    harness.need_programs("make")
    compile_host = f"gcc -g -O1 -I{harness.FIXTURES} {live.PROGRAMS}/host.c -pthread -o test"
    (here / "Makefile").write_text(f"check:\n\t{compile_host}\n\t./test 'parse 1'\n\ttouch test.stamp\n"
                                   f"\tinstall next test\n\t./test 'parse 1' 'parse 2'\n")
    recording = record(here, "-e", "*", "-e", "parse digit", "make", "-s", engine=engine)
    assert [hit["args"]["digit"] for hit in recording.hits("parse")] == [49, 50, 51]
    assert {hit["comm"] for hit in recording.hits()} == {"test"} and "not in place" not in recording.stderr
    assert [hit["func"] for hit in recording.hits("*")].count("main") == 2


def test_a_program_that_is_overwritten_in_place_gets_new_probes(here, engine):
    live.build(here, "host.c", "-O0", "-DOFFSET=2", "-Wl,-u,longjmp", name="third")
    wrapper = script(here, "for each in host third next; do cp $each test; ./test 'parse 1'; done")
    recording = record(here, "-e", "parse() digit if digit > 0", wrapper, engine=engine)
    assert recording.stdout == "1\n3\n2\n" and [call["retval"] for call in recording.hits()] == [1, 3, 2]
    assert recording.values("digit") == [49, 51, 50] and not recording.notes and not recording.end["lost"]


def test_a_watched_program_that_is_overwritten_ends_the_recording(here, engine):
    processor.need_watchpoints(engine)
    wrapper = script(here, "for each in host next; do cp $each test; ./test 'parse 1'; done")
    recording = record(here, "-e", "sink%write", wrapper, engine=engine)
    assert recording.stdout == "1\n2\n" and len(recording.hits()) == 1 and "overwritten in place" in recording.notes


def test_a_constructors_hit_is_seen_and_threads_that_exist_get_the_probes(here, engine):
    recording = record(here, "--late", "-g", "-e", "grow() n", "-e", "parse digit", "-e", "early=grow if within(load)",
                       "./host", "threads", "load ./one.so", "join", "load ./two.so", "parse 3", engine=engine)
    calls = recording.hits("grow()")
    assert sorted(call["args"]["n"] for call in calls) == [0, 1, 2, 3, 100, 200]
    assert all(call["retval"] == call["args"]["n"] + 1 for call in calls)
    assert {"start", "load", "main"} <= {frame["symbol"] for frame in calls[0]["stack"]}
    assert len(recording.hits("early")) == 2 and recording.end["filtered"] == 4
    assert recording.values("digit", "parse") == [51] and "may be missing" not in recording.stderr


def test_a_library_is_probed_only_where_the_program_lacks_the_name(here, engine):
    source = '#include <dlfcn.h>\nint main(void) { return !dlopen("./one.so", RTLD_NOW); }'
    harness.compile_source(here, source, name="bare")
    recording = record(here, "-e", "parse digit", script(here, "./bare; ./host 'load ./one.so' 'parse 2'; ./bare"),
                       engine=engine)
    hits = [(hit["comm"], hit["args"]["digit"]) for hit in recording.hits()]
    assert hits == [("bare", -1), ("host", 50), ("bare", -1)]


def test_a_program_that_is_deleted_at_once_still_wins_over_its_library(here):
    wrapper = script(here, "cp host brief; ./brief 'load ./one.so' 'parse 2'; rm brief")
    recording = record(here, "-e", "parse digit", wrapper)
    assert recording.values("digit") == [50] and recording.said == [f"parse: found in {here}/brief"]


def test_late_lets_a_target_be_made_by_the_run_and_a_table_wait_for_its_key(here, engine):
    harness.need_engine(engine)
    words = "record", "--engine", engine, "--late", "-x", "./made", "-e", "parse digit", "--sort"
    command = "sh", "-c", "./host 'parse 1'; cp host made; ./made 'parse 2' 'parse 2'; rm made"
    assert re.search(r"^ +2 +100.00% +50$", probectl(*words, "digit", *command, cwd=here).stdout, re.MULTILINE)
    assert "digt" in probectl(*words, "digt", *command, cwd=here, status=125).stderr


def test_a_span_can_begin_and_end_in_files_that_come_at_different_times(here, engine):
    wrapper = script(here, "./host 'parse 1' 'load ./one.so' 'parse 2' 'load ./two.so'")
    recording = record(here, "-e", "parse digit begins step()", "-e", "grow n ends step()", wrapper, engine=engine)
    spans = [each["args"] for each in recording.records if each["type"] == "span"]
    assert spans == [{"digit": 49, "n": 100}, {"digit": 50, "n": 200}]


def test_late_with_an_attached_process(here, engine):
    with Process(here / "host", "threads", "pid", "-", cwd=here) as program:
        program.stdout.readline()
        attach = "-p", program.pid, "--late"
        with Recorder(here, *attach, "-e", "grow n", "-e", "parse digit", engine=engine) as recorder:
            recorder.wait_for_note(f"recording parse in {here}/host, grow in files that are loaded later, in process")
            assert program.ask("load ./one.so\njoin\nparse 4") == "4"
            recording = recorder.finish(signal.SIGINT)
        assert not tracer_of(program.pid) and program.ask("load ./two.so\nparse 5") == "5"
        unfound = record(here, *attach, "--duration", "1ms", "-e", "nowhere", engine=engine, status=125)
        assert "no function 'nowhere'" in unfound.stderr
    assert sorted(recording.values("n", "grow")) == [0, 1, 2, 3, 100] and recording.values("digit", "parse") == [52]


def test_a_daemon_that_a_script_starts_is_followed(tmp_path, engine):
    live.build(tmp_path, "prefork.c")
    recording = record(tmp_path, "--follow", "-e", "serve request", script(tmp_path, "./prefork daemon </dev/null"),
                       engine=engine, status=3)
    assert sorted(recording.values("request")) == [1, 2, 10, 20]


def test_it_needs_no_privilege(built):
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(built, folder, dirs_exist_ok=True)
        os.chmod(folder, 0o755)
        tool = shutil.copy(harness.probectl_path(), folder)
        result = harness.run(tool, "record", "--engine", "ptrace", "-e", "grow n", "-e", "parse digit",
                             script(folder, "./host 'load ./one.so' 'parse 6'"), cwd=folder, **nobody)
    assert re.findall(r" (grow n=\d+|parse digit=\d+)", result.stdout) == ["grow n=100", "parse digit=54"]


def test_a_run_that_needs_no_hold_is_not_traced(here):
    status = "grep TracerPid /proc/self/status"
    assert record(here, "-x", "./host", "-e", "parse", script(here, status)).stdout == "TracerPid:\t0\n"
    assert record(here, "-e", "parse", script(here, f"{status}; ./host")).stdout != "TracerPid:\t0\n"


def test_an_interpreter_that_has_the_name_is_not_held_and_a_note_says_what_that_costs(here):
    harness.compile_source(here, '#include <stdlib.h>\nint parse(int digit) { return system("./host pid -"); }\n'
                                 "int main(void) { return parse(0); }", name="interpreter")
    with Recorder(here, "-e", "parse digit", script(here, "", here / "interpreter")) as recorder:
        assert not tracer_of(int(recorder.stdout.readline()))
        recorder.wait_for_note(f"the first hits in {here}/host may be missing")
        assert recorder.ask("parse 8") == "8"
        recorder.stdin.close()
        recording = recorder.finish()
    assert recording.values("digit") == [0, 56] and "add --late" in recording.notes


def test_programs_that_use_ptrace_themselves_still_can(here):
    live.build(here, "host.c", "-DUSES_PTRACE", name="tracer")
    live.build(here, "host.c", "-fsanitize=address", name="sanitized")
    wrapper = script(here, "./tracer 'parse 1' trace && ./sanitized 'parse 2' && ./host 'parse 3'")
    recording = record(here, "-e", "parse digit", wrapper, env={"ASAN_OPTIONS": "detect_leaks=1"})
    assert recording.stdout == "1\ntraced: 0\n2\n3\n" and recording.values("digit") == [49, 50, 51]
    assert "may be missing" not in recording.stderr


def test_a_held_thread_that_blocks_every_signal_runs_freely_and_keeps_its_sigtrap(here):
    recording = record(here, "--late", "-e", "grow n", "./host", "worker ./one.so")
    assert recording.stdout == "stopped at each call 0, handled 1, blocked 1\n" and recording.values("n") == [100]


@processor.x86_64_only("it takes a compiler for 32-bit code")
def test_a_note_names_a_program_that_cannot_be_searched_and_none_names_an_obsolete_function(here):
    (here / "exit.s").write_text(".globl _start\n_start: mov $1, %eax; xor %ebx, %ebx; int $0x80\n")
    harness.run("gcc", "-m32", "-nostdlib", "-static", "exit.s", "-o", "narrow", cwd=here)
    harness.need(subprocess.run("./narrow", shell=True, cwd=here).returncode == 0, "the kernel runs no 32-bit code")
    harness.compile_source(here, "void step(void) {}\nint main(void) { return 0; }", name="stepper")
    recording = record(here, "-e", "step", script(here, "./narrow; ./narrow; ./stepper"))
    assert recording.notes.count(f"not searched: {here}/narrow is a 32-bit ELF file") == 1
    assert [note for note in recording.said if "found in" in note] == [f"step: found in {here}/stepper"]


def test_a_process_that_has_valgrind_mapped_gains_no_probes(here):
    (here / "valgrind").mkdir()
    shutil.copy(here / "one.so", here / "valgrind/memcheck-amd64-linux")
    wrapper = script(here, "./host 'load valgrind/memcheck-amd64-linux' 'load ./two.so'; ./next 'load ./two.so'")
    recording = record(here, "-e", "grow n", wrapper)
    assert recording.values("n") == [200] and recording.notes.count("two.so: it runs under Valgrind") == 1


def test_a_tracer_can_attach_to_another_process_of_the_run(here):
    harness.need_programs("strace")
    record(here, "-e", "parse", script(here, """./host
        sleep 100 & sleeper=$!
        strace -qq -o /dev/null -p $sleeper &
        until grep -q "TracerPid:.$!$" /proc/$sleeper/status; do kill -0 $! || { kill $sleeper; exit 1; }; done
        kill $sleeper; wait"""))


def test_a_set_user_id_program_keeps_its_rights(built):
    harness.need_engine("kernel")
    with tempfile.TemporaryDirectory() as folder:
        harness.need(not os.statvfs(folder).f_flag & os.ST_NOSUID, "the temporary folder is mounted nosuid")
        os.chmod(folder, 0o755)
        shutil.copy(built / "host", folder)
        os.chmod(shutil.copy(built / "next", folder), 0o4755)
        wrapper = script(folder, "./host euid; ./next euid")
        assert record(folder, "--user", "nobody", "-e", "parse", wrapper).stdout == "euid 65534\neuid 0\n"


@pytest.mark.parametrize("victim", ["probectl", "the tracer"])
def test_the_program_survives_kill_9_and_can_still_load(here, engine, victim):
    with Recorder(here, "-e", "parse digit", script(here, "exec ./host pid -"), engine=engine) as recorder:
        pid = int(recorder.stdout.readline())
        assert recorder.ask("parse 1") == "1"
        os.kill(recorder.pid if victim == "probectl" else tracer_of(pid), signal.SIGKILL)
        if victim == "probectl":
            live.wait_for(lambda: not tracer_of(pid), "the tracer to leave")
        elif engine == "kernel":
            recorder.wait_for_note("the tracing process was ended by signal 9")
        else:
            assert recorder.wait() == 125
        assert recorder.ask("load ./one.so\nparse 2") == "2"
        recorder.stdin.close()
        live.wait_for(lambda: not live.is_running(pid), "the program to end")
    live.wait_for(lambda: probectl("list") and not live.groups_of_run(recorder.pid), "the probes to be removed")


def test_the_job_can_be_stopped_and_continued(here, engine):
    with Recorder(here, "-e", "grow n", script(here, "exec ./host pid -"), engine=engine) as recorder:
        pid = int(recorder.stdout.readline())
        os.killpg(recorder.pid, signal.SIGSTOP)
        live.wait_for(lambda: Path(f"/proc/{pid}/stat").read_text().split()[2] in "tT", "the program to stop")
        recorder.tell("load ./one.so")
        os.killpg(recorder.pid, signal.SIGCONT)
        recorder.stdin.close()
        assert recorder.finish().values("n") == [100]
