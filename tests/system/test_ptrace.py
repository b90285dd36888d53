"""The ptrace and jump engines: what only they can read, and that a program behaves as it would untraced."""
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

import harness
import live
import processor
from processor import choose, x86_64_only
from tracing import (BUILDERS, PROGRAMS, UNPRIVILEGED, answer_to, build, build_plugin, build_without_padding, code_of,
                     has_recorded, last_words, pid_when_ready, status_of, tracer_of, wait_until)


@pytest.mark.parametrize("flags", [[], ["-static"], ["-static-pie"]], ids=["dynamic", "static", "static-pie"])
def test_it_reads_floats_thread_locals_and_indexes(tracer, tmp_path, flags):
    program = build(tmp_path, "values", *flags)
    recording = tracer.record(tmp_path, "-e", "scale() x y", "-e", "pick item=a[i] own aligned", program)
    call, *picks = recording.hits()
    assert (call["args"], call["retval"]) == ({"x": 1.5, "y": -2.25}, -3.375)
    assert [hit["args"] for hit in picks] == [{"item": item, "own": 2, "aligned": "ok"} for item in (9, 4)]


def test_an_sdt_semaphore_is_raised_and_lowered(tracer, tmp_path, start, may_attach):
    job, output = start(build(tmp_path, "semaphore")), tmp_path / "out.jsonl"
    probectl = start(*tracer.command("-o", output, "-e", "sdt_shop:sale", "-p", pid_when_ready(job)))
    wait_until(lambda: has_recorded(output, "start"))
    assert answer_to(job, "a") == "1"
    probectl.terminate()
    assert probectl.wait(harness.TIMEOUT) == 0
    assert answer_to(job, "b") == "0"
    assert harness.read_records(output)[-1]["hits"] == 1


def test_a_load_faults_exactly_where_the_page_ends(tracer, tmp_path):
    first, second = tracer.record(tmp_path, "-e", "show text n=*number", build(tmp_path, "values")).hits()
    assert first["args"] == {"text": "edge", "n": 0}
    assert second["args"] == {"text": None, "n": None}
    assert all(note.startswith("fault") for note in second["notes"].values())


@pytest.mark.parametrize("model", ["global-dynamic", "initial-exec"])
def test_a_library_is_probed_each_time_it_is_loaded(tracer, tmp_path, model):
    plugin = build_plugin(tmp_path, f"-ftls-model={model}")
    recording = tracer.record(tmp_path, "-g", "-x", plugin, "-e", "report n counter", build(tmp_path, "host"))
    assert recording.values("n") == [0, 1, 20, 0, 2, 20]
    assert recording.values("counter") == [101, 102, 120, 101, 103, 120]
    assert "main" in [frame["symbol"] for frame in recording.hits()[1]["stack"]]


def test_a_thread_local_that_is_not_made_yet_is_not_read_from_an_unloaded_library(tracer, tmp_path):
    plugin = build_plugin(tmp_path, *choose(x86_64=[], arm64=["-mtls-dialect=trad"]))  # a descriptor's is made at once
    recording = tracer.record(tmp_path, "-x", plugin, "-e", "start counter", build(tmp_path, "host"))
    assert recording.values("counter") == [None, None]


def test_thread_locals_of_a_library_from_the_start(tracer, tmp_path):
    plugin = build_plugin(tmp_path)
    program = harness.compile_source(tmp_path, "void bump(int); int main(void) { bump(3); }", plugin)
    assert tracer.record(tmp_path, "-e", "report counter", program).values("counter") == [101, 104]


def test_thread_locals_of_a_library_that_has_no_slot_for_libc(tracer, tmp_path):
    plugin = build_plugin(tmp_path, "-nostartfiles")
    program = harness.compile_source(tmp_path, "void bump(int); int main(void) { bump(3); }", plugin)
    assert tracer.record(tmp_path, "-e", "report counter", program).values("counter") == [101, 104]


def test_thread_locals_of_a_library_under_musl(tracer, tmp_path):
    harness.need_programs("musl-gcc")
    dialect = choose(x86_64=[], arm64=["-mtls-dialect=trad"])  # see doc/arm64.md
    plugin = harness.compile_file(tmp_path, PROGRAMS / "plugin.c", "-O2", "-shared", "-fPIC", *dialect,
                                  compiler="musl-gcc", name="plugin.so")
    program = harness.compile_source(tmp_path, "void bump(int); int main(void) { bump(3); }", plugin,
                                     compiler="musl-gcc")
    assert tracer.record(tmp_path, "-e", "report counter", program).values("counter") == [101, 104]


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_it_follows_fork_vfork_and_exec(tracer, tmp_path, flags):
    hits = tracer.record(tmp_path, "-e", "mark n", build(tmp_path, "family", *flags)).hits()
    assert [hit["args"]["n"] for hit in hits] == [1, 2, 3, 4, 5, 6, 7]
    assert [hit["comm"] for hit in hits[4:]] == ["family", "renamed", "family"]
    pids = [hit["pid"] for hit in hits]
    assert [pids.index(pid) for pid in pids] == [0, 1, 2, 2, 4, 0, 0]


@pytest.mark.parametrize("hits", range(1, 7))
def test_the_family_runs_on_wherever_the_recording_ends(tracer, tmp_path, hits):
    assert len(tracer.record(tmp_path, "--max-hits", hits, "-e", "mark n", build(tmp_path, "family")).hits()) == hits


@pytest.mark.parametrize("ending", ["exit", "kill", "exec"])
def test_children_whose_parent_ends_within_fork_are_unharmed(tracer, tmp_path, ending):
    program = build(tmp_path, "orphans")
    for _ in range(10):
        result = harness.run(program, "reap", *tracer.command("-o", "/dev/null", "-e", "step", program, ending))
        assert result.stdout == "0 trapped\n"


@BUILDERS
def test_every_kind_of_instruction_runs_once_amid_signals(tracer, tmp_path, builder):
    harness.need_programs("objdump")
    program, rounds = builder(tmp_path, "instructions"), 400
    listing = harness.run("objdump", "--disassemble=gauntlet", "--no-show-raw-insn", program).stdout
    addresses = re.findall(r"^ +([0-9a-f]+):\t", listing, re.MULTILINE)
    probes = [word for address in addresses for word in ("-e", f"0x{address}")]
    recording = tracer.record(tmp_path, *probes, "-e", "add_one()", program, rounds)
    assert recording.stdout == "0 wrong, 0 stray, signals came\n"
    counts = Counter(hit["probe"] for hit in recording.hits())
    assert counts.pop("add_one()") == 5 * rounds
    assert Counter(counts.values()) == {rounds: len(addresses) - 4, 2 * rounds: 2, rounds // 2: 1}


def test_the_program_keeps_its_own_sigtrap(tracer, tmp_path):
    recording = tracer.record(tmp_path, "-e", "mark n", build(tmp_path, "signals"), "trap", status=128 + signal.SIGTRAP)
    assert recording.stdout == "3 traps, 0 unblocked\n"
    assert recording.values("n") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("way", ["blocked-thread", "blocked-handler", pytest.param(
    "blocked-handler-without-vdso", marks=x86_64_only("elsewhere a handler returns through the vdso"))])
def test_a_hit_while_all_signals_are_blocked_spares_the_sigtrap_handler(tracer, tmp_path, way):
    recording = tracer.record(tmp_path, "-e", "mark n", build(tmp_path, "signals"), way, status=7)
    assert recording.values("n") == [-1, -2, 1]


def test_a_probed_instruction_faults_at_its_own_address(tracer, tmp_path):
    recording = tracer.record(tmp_path, "-e", "load+0", build(tmp_path, "signals"), "fault", status=7)
    assert recording.stdout == "loaded 0 after 1 fault in place\n"


@BUILDERS
def test_only_a_handler_interrupts_a_wait(tracer, tmp_path, start, may_attach, builder):
    job, output = start(builder(tmp_path, "signals")), tmp_path / "out.jsonl"
    pid = pid_when_ready(job)
    wait_until(lambda: status_of(pid, "State") == "S")
    probectl = start(*tracer.command("-o", output, "-e", "mark n", "-p", pid))
    wait_until(lambda: has_recorded(output, "start") and status_of(pid, "State") == "S")
    os.kill(pid, signal.SIGWINCH)
    wait_until(lambda: int(status_of(pid, "ShdPnd"), 16) == 0 and status_of(pid, "State") == "S")
    assert answer_to(job, "a") == "input"
    wait_until(lambda: status_of(pid, "State") == "S")
    os.kill(pid, signal.SIGUSR1)
    assert job.stdout.readline() == "interrupted\n"
    probectl.terminate()
    assert probectl.wait(harness.TIMEOUT) == 0
    assert answer_to(job, "b") == "input"
    assert [r["args"]["n"] for r in harness.read_records(output) if r["type"] == "hit"] == [ord("a")]


def test_ctrl_z_stops_the_job_and_fg_continues_it(tracer, tmp_path, start):
    job = start(*tracer.command("-o", "out.jsonl", "-e", "step if n < 0", build(tmp_path, "busy")))
    pid = pid_when_ready(job)
    threads = os.listdir(f"/proc/{pid}/task")

    def switches():
        return [status_of(tid, "voluntary_ctxt_switches") for tid in threads]

    def stands_still():
        before = switches()
        time.sleep(0.1)
        return all(status_of(tid, "State") in "tT" for tid in threads) and switches() == before

    os.killpg(job.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
    wait_until(stands_still)
    os.killpg(job.pid, signal.SIGCONT)
    assert (last_words(job), job.returncode) == ("0 wrong\n", 0)


@BUILDERS
def test_a_stopped_process_stays_stopped(tracer, tmp_path, start, may_attach, builder):
    job = start(builder(tmp_path, "busy"))
    pid = pid_when_ready(job)
    job.send_signal(signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    assert tracer.record(tmp_path, "--duration", "50ms", "-e", "step", "-p", pid).hits() == []
    wait_until(lambda: status_of(pid, "State") == "T")
    job.send_signal(signal.SIGCONT)
    assert last_words(job) == "0 wrong\n"


def test_a_signal_to_probectl_is_passed_on(tracer, tmp_path, start):
    job = start(*tracer.command("-o", "out.jsonl", "-e", "mark", build(tmp_path, "signals")))
    pid_when_ready(job)
    job.terminate()
    assert job.wait(harness.TIMEOUT) == 128 + signal.SIGTERM
    assert harness.read_records(tmp_path / "out.jsonl")[-1]["exit"] == 128 + signal.SIGTERM


def test_eight_threads_lose_no_hit(tracer, tmp_path):
    recording = tracer.record(tmp_path, "-e", "step n", build(tmp_path, "busy"), 20000)
    by_thread = {}
    for hit in recording.hits():
        by_thread.setdefault(hit["tid"], []).append(hit["args"]["n"])
    assert list(by_thread.values()) == [list(range(20000))] * 8
    assert recording.stdout.endswith("0 wrong\n")


@BUILDERS
@pytest.mark.long
def test_a_hundred_attaches_leave_a_busy_program_as_it_was(tracer, tmp_path, start, may_attach, builder):
    job = start("nice", "-19", builder(tmp_path, "busy"))
    pid = pid_when_ready(job)
    before = code_of(pid)
    for _ in range(100):
        hits = tracer.record(tmp_path, "--max-hits", 20, "-e", "step() n", "-p", pid).hits()
        assert [hit["retval"] - 3 * hit["args"]["n"] for hit in hits] == [1] * 20
    assert code_of(pid) == before
    assert last_words(job) == "0 wrong\n"


@BUILDERS
@pytest.mark.long
def test_attaching_amid_new_threads_children_and_libraries_does_no_harm(tracer, tmp_path, start, may_attach, builder):
    plugin = build_plugin(tmp_path)
    program = builder(tmp_path, "churn")
    job = start(program)
    pid = pid_when_ready(job)
    for _ in range(20):
        tracer.record(tmp_path, "--max-hits", 100, "-x", program, "-e", "step", "-x", plugin, "-e", "report", "-p", pid)
    assert (last_words(job), job.returncode) == ("0 wrong\n", 0)


@pytest.mark.parametrize("output", ["out.jsonl", "/dev/stdout"], ids=["flowing", "blocked"])
def test_kill_9_of_an_attached_probectl_leaves_nothing(tracer, tmp_path, start, may_attach, output):
    job = start(build(tmp_path, "busy"))
    pid = pid_when_ready(job)
    before = code_of(pid)
    probectl = start(*tracer.command("-o", output, "-e", "step() n", "-p", pid))
    wait_until(lambda: code_of(pid) != before)
    if output == "/dev/stdout":
        wait_until(lambda: "pipe_write" in Path(f"/proc/{status_of(pid, 'TracerPid')}/wchan").read_text())
    os.killpg(probectl.pid, signal.SIGKILL)
    wait_until(lambda: status_of(pid, "TracerPid") == "0")
    assert code_of(pid) == before
    assert last_words(job) == "0 wrong\n"


def test_a_command_survives_kill_9_of_probectl(tracer, tmp_path, start):
    job = start(*tracer.command("-o", "out.jsonl", "-e", "step if n < 0", build(tmp_path, "busy")))
    pid = pid_when_ready(job)
    job.kill()
    wait_until(lambda: status_of(pid, "TracerPid") == "0")
    assert last_words(job) == "0 wrong\n"


def test_the_breakpoints_of_a_killed_tracing_process_are_taken_out(tracer, tmp_path, tamperer):
    with live.Recorder(tmp_path, "-e", "work", tamperer, engine=tracer.engine) as probectl:
        assert probectl.ask("call 1") == "4"
        pid, = map(int, harness.run("pgrep", "-P", probectl.pid).stdout.split())
        os.kill(pid, signal.SIGKILL)
        assert probectl.wait(harness.TIMEOUT) == 125 and "signal 9" in probectl.messages
        assert probectl.ask("call 2") == "7"


@BUILDERS
@pytest.mark.parametrize("crash", [signal.SIGSEGV, signal.SIGABRT], ids=["segv", "abort"])
def test_a_busy_program_survives_a_crash_of_the_tracing_process(tracer, tmp_path, start, may_attach, builder, crash):
    job = start("nice", builder(tmp_path, "busy"))
    pid = pid_when_ready(job)
    no_core = "prlimit", "--core=0"
    rescued = f"took the {'breakpoints' if tracer.engine == 'jump' else 'probes'} out first, so the program runs on"
    for _ in range(10):
        with live.attached(tmp_path, pid, "-e", "step() n", engine=tracer.engine, prefix=no_core) as probectl:
            probectl.wait_for_records(100)
            os.kill(tracer_of(pid), crash)
            assert probectl.wait(harness.TIMEOUT) == 1 and rescued in probectl.messages
    assert last_words(job) == "0 wrong\n"


def unprivileged_family(tracer, *words, limit=()):
    """Records secretive.c until each child has had a hit, and then lets them go on."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        command = (*limit, shutil.copy(harness.probectl_path(), folder), "record", "--engine", tracer.engine,
                   "--max-hits", words[0], "-o", "out.jsonl", "-e", "mark n=*number",
                   build(folder, "secretive"), *words)
        with live.Process(*command, cwd=folder, stderr=subprocess.PIPE, **UNPRIVILEGED) as job:
            output = Path(folder, "out.jsonl")
            wait_until(lambda: output.exists() and output.read_text().count('"type":"hit"') == words[0])
            answer, notes = job.communicate("\n", harness.TIMEOUT)
            assert (answer, job.returncode) == ("0 harmed\n", 0), notes
            return [hit["args"]["n"] for hit in harness.read_records(output) if hit["type"] == "hit"], notes


@pytest.mark.parametrize("secrecy", [[], ["hidden"]], ids=["dumpable", "not dumpable"])
def test_more_children_than_descriptors_are_all_let_go(tracer, secrecy):
    values, _ = unprivileged_family(tracer, 100, *secrecy, limit=("prlimit", "--nofile=80:80"))
    assert sorted(values) == list(range(1, 101))


def test_a_child_whose_breakpoints_cannot_be_removed_is_served_to_its_end(tracer):
    values, notes = unprivileged_family(tracer, 2, "hidden", "sandboxed")
    assert values == [None, None] and "probectl stays until it ends" in notes


def record_hidden_host(tracer, then, *options):
    """A process unloads a probed library when its mappings can no longer be read, and then runs this C code."""
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <sys/prctl.h>
        void mark(void) {}
        int main(void) {
            Dl_info was;
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            dladdr(dlsym(plugin, "bump"), &was);
            prctl(PR_SET_DUMPABLE, 0);
            dlclose(plugin);
    """ + then + "}"
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        return harness.run(shutil.copy(harness.probectl_path(), folder), "record", "--engine", tracer.engine,
                           *options, "-e", "mark", "-x", build_plugin(folder), "-e", "report",
                           harness.compile_source(folder, source), cwd=folder, **UNPRIVILEGED)


def test_a_library_that_a_hidden_process_loads_again_is_not_missed_in_silence(tracer):
    assert "not dumpable" in record_hidden_host(tracer, 'return !dlopen("./plugin.so", RTLD_NOW);').stderr


def test_what_has_taken_an_unloaded_librarys_place_is_left_alone(tracer):
    result = record_hidden_host(tracer, """
        static unsigned traps[4096];
        for (int i = 0; i < 4096; i++) traps[i] = TRAPS;
        char *data = mmap(was.dli_fbase, sizeof traps, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        memcpy(data, traps, sizeof traps);
        mark();
        return memcmp(data, traps, sizeof traps) != 0;""".replace("TRAPS", processor.TRAPS), "--max-hits", 1)
    assert "1 hit" in result.stderr and "exited with 0" in result.stderr


def test_a_process_that_shares_its_memory_with_another_is_refused(tracer, tmp_path, start, may_attach):
    source = """
        #define _GNU_SOURCE
        #include <sched.h>
        #include <stdio.h>
        #include <unistd.h>
        static char stack[65536];
        int idle(void *unused) { return pause(); }
        int main(void) { clone(idle, stack + sizeof stack, CLONE_VM, 0); dprintf(1, "ready %d\\n", getpid()); pause(); }
    """
    pid = pid_when_ready(start(harness.compile_source(tmp_path, source)))
    assert "shares its memory" in tracer.record(tmp_path, "-e", "idle", "-p", pid, status=1).stderr


def test_an_ignored_signal_does_not_interrupt_connect(tracer, tmp_path):
    assert tracer.record(tmp_path, "-e", "mark", build(tmp_path, "connector")).stdout == "connected\n"


def test_without_privilege_a_command_falls_back_to_ptrace():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        probectl = shutil.copy(harness.probectl_path(), folder)
        result = harness.run(probectl, "record", "-e", "pick a[i]", build(folder, "values"), cwd=folder,
                             **UNPRIVILEGED)
    assert "ptrace engine" in result.stderr
    assert re.findall(r"=(\d+)", result.stdout) == ["9", "4"]


@pytest.mark.parametrize("words", [["-a", "-x", "values", "-e", "pick"], ["-e", "sched:sched_switch", "./values"],
                                   ["--sample", "99", "./values"]], ids=["system-wide", "tracepoint", "samples"])
def test_what_only_the_kernel_can_do_is_refused(tracer, tmp_path, words):
    build(tmp_path, "values")
    result = tracer.record(tmp_path, *("./values" if word == "values" else word for word in words), status=None)
    assert result.returncode in (1, 125)
    assert f"the {tracer.engine} engine cannot" in result.stderr and "--engine kernel" in result.stderr


def test_a_refusal_by_seccomp_is_explained(tracer, tmp_path):
    words = tracer.command("-e", "pick", build(tmp_path, "values"))
    no_leak_check = "env", "ASAN_OPTIONS=detect_leaks=0"  # that needs ptrace too
    assert "seccomp" in harness.run(*no_leak_check, build(tmp_path, "no_ptrace"), *words, status=125).stderr


def test_a_process_with_a_filter_of_its_own_is_not_made_to_map_memory(tracer, tmp_path):
    program = build_without_padding(tmp_path, "values")
    recording = tracer.record(tmp_path, "-x", program, "-e", "pick", build(tmp_path, "no_ptrace"), program)
    assert recording.hits() == [] and "seccomp filter of its own" in recording.stderr


def test_a_second_tracer_is_told_of_the_first(tracer, tmp_path, start, may_attach):
    pid = pid_when_ready(start(*tracer.command("-o", "out.jsonl", "-e", "mark", build(tmp_path, "signals"))))
    assert "traces it already" in tracer.record(tmp_path, "-e", "mark", "-p", pid, status=1).stderr
