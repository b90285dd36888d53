"""What only the jump engine has to get right. test_ptrace.py and the fixtures hold it to ptrace's results."""
import json
import os
import re
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

import harness
import live
import processor
import tracing
from tracing import UNPRIVILEGED, code_of, last_words, pid_when_ready, status_of, tracer_of, wait_until

pytestmark = processor.x86_64_only("only x86-64 has the jump engine")
JUMP = tracing.Tracer("jump")
record = JUMP.record
ROUNDS = int(os.environ.get("PROBECTL_JUMP_ROUNDS", 30))


def build(folder, name, *flags):
    return harness.compile_file(folder, live.PROGRAMS / "jump" / name, "-O2", "-pthread", *flags)


@pytest.fixture(scope="module")
def hazards(tmp_path_factory):
    return build(tmp_path_factory.mktemp("hazards"), "hazards.c")


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return tracing.build(tmp_path_factory.mktemp("busy"), "busy")


def ways_to_fire(program, *specs):
    lines = harness.probectl("record", "-n", "--engine", "jump", *(f"-e{spec}" for spec in specs), program).stdout
    return Counter(line.split()[0] for line in lines.splitlines())


def test_a_return_with_no_padding_after_it_takes_a_jump(tmp_path):
    program = harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c", "-O0")
    assert ways_to_fire(program, "isprime()") == {"jump": 2}


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_places_that_are_close_together_give_what_they_give_under_ptrace(tmp_path, level):
    program = harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c", level, "-fno-inline")
    specs = "isprime()", "isprime:*", "main:*"
    ways = ways_to_fire(program, *specs)
    assert ways["jump"] >= 5 * ways["breakpoint"]
    ours, theirs = (harness.record(tmp_path, *(f"-e{spec}" for spec in specs), program, engine=engine)
                    for engine in ("jump", "ptrace"))
    assert [(hit["site"], hit["args"]) for hit in ours.hits()] == [(hit["site"], hit["args"]) for hit in theirs.hits()]
    assert ours.stdout == theirs.stdout and len(ours.hits()) > 30


@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"]], ids=["pie", "fixed"])
def test_no_jump_covers_a_place_that_is_entered_from_elsewhere(tmp_path, flags):
    program = build(tmp_path, "ways_in.cc", *flags)
    symbols = harness.run("nm", program).stdout
    places = [f"0x{address}" for address in re.findall(r"(\w+) T (?:by_(?!exception)\w+|before_pad)", symbols)]
    recording = record(tmp_path, *(f"-e{place}" for place in places), program)
    assert recording.stdout == "166\n"
    assert sorted(Counter(hit["probe"] for hit in recording.hits()).values()) == [1] * 6 + [2]


def test_assembly_takes_jumps_unless_its_file_jumps_through_a_register(tmp_path):
    def function(name, code):
        return f".globl {name}\n.type {name}, @function\n{name}: {code}\n.size {name}, . - {name}\n"

    short_steps = "push %rbx; pop %rbx; mov %edi, %eax; inc %eax; ret"
    (tmp_path / "plain.s").write_text(function("plain", short_steps))
    (tmp_path / "sly.s").write_text(function("entered", short_steps) +
                                    function("sly", "lea entered(%rip), %rax; add %rsi, %rax; jmp *%rax"))
    program = harness.compile_source(tmp_path, """
        int plain(int), entered(int), sly(int, long);
        int main(void) { return plain(1) + entered(2) + sly(3, 2) != 9; }""", "plain.s", "sly.s", "-Wl,-z,noexecstack")
    assert (ways_to_fire(program, "plain+0"), ways_to_fire(program, "entered+0")) == ({"jump": 1}, {"breakpoint": 1})
    assert len(record(tmp_path, "-e", "plain+0", "-e", "entered+0", program).hits()) == 2


def test_the_run_says_how_many_places_got_a_breakpoint(tmp_path):
    program = harness.compile_source(tmp_path, """
        __asm__(".type copy, @function; copy: rep movsb; ret; .size copy, . - copy");
        void copy(void *to, void *from, long unused, long size);
        int main(void) { for (int i = 0; i < 10000; i++) copy(0, 0, 0, 0); }""")
    assert ways_to_fire(program, "copy+0", "main") == {"breakpoint": 1, "jump": 1}
    recording = record(tmp_path, "-e", "copy+0", "-e", "main", program)
    assert re.match(r"1 of the 2 probed addresses in \S+ has a breakpoint", recording.notes)
    assert len(recording.hits()) == 10001 and "were at breakpoints, 10000 of them at copy" in recording.notes


def test_no_handler_sees_a_stub_and_no_hit_is_lost_or_doubled(tmp_path):
    program = build(tmp_path, "interrupted.cc")
    recording = record(tmp_path, "-e", "step() n if n % 1000 == 0", "-e", "in_handler n", program, "backtraces")
    calls, signals, cut, wrong = map(int, re.findall(r"\d+", recording.stdout))
    assert (cut, wrong, recording.said) == (0, 0, [])
    assert recording.values("n", "in_handler") == list(range(signals))
    assert [(hit["args"]["n"], hit["retval"]) for hit in recording.hits("step()")] == [
        (n, 3 * n + 1) for n in range(0, calls, 1000)]
    assert recording.end["filtered"] + len(recording.hits("step()")) == calls


def test_a_thread_that_is_cancelled_in_a_stub_runs_its_destructors(tmp_path):
    recording = record(tmp_path, "-e", "step if n == 0", "-e", "step%return if $retval == 0",
                       build(tmp_path, "interrupted.cc"), "cancels")
    assert recording.stdout == "40 destroyed\n" and recording.end["filtered"] > 0


def test_a_bad_pointer_raises_no_signal(tmp_path, hazards):
    recording = record(tmp_path, "-e", "look n=*(int *)at", hazards, "pointers")
    assert recording.stdout == "0 faults, handler 1, blocked 1\n"
    assert recording.values("n") == [1, 2, None, 2, None, 3, None, 0, None, None, None]


def test_a_page_that_goes_behind_the_c_librarys_back_is_a_fault_and_no_signal(tmp_path, hazards):
    recording = record(tmp_path, "-e", "look n=*at", hazards, "unseen")
    assert (recording.stdout, recording.values("n")) == ("0 faults\n", [1, None])


def test_a_handler_can_return_to_a_displaced_instruction_that_faulted(tmp_path, hazards):
    recording = record(tmp_path, "-e", "load+0", hazards, "fault")
    assert (recording.stdout, len(recording.hits())) == ("10 after 1 fault in place\n", 2)
    assert "has faulted" in recording.notes


def test_a_handler_can_skip_a_displaced_instruction_that_faulted(tmp_path, hazards):
    assert record(tmp_path, "-e", "peek+0", hazards, "skip").stdout == f"{signal.SIGSEGV + 1}\n"


def test_leaving_takes_a_stubs_own_fault_along(tmp_path, start, may_attach, hazards):
    job = start("nice", hazards, "keep-unseen")
    pid = pid_when_ready(job)
    for _ in range(ROUNDS):
        assert set(record(tmp_path, "--max-hits", 100, "-e", "look n=*at", "-p", pid).values("n")) == {1, None}
    assert last_words(job) == "0 faults\n"


def test_a_stack_goes_on_from_a_signal_stack(tmp_path, hazards):
    hit, = record(tmp_path, "-g", "-e", "look", hazards, "signal-stack").hits()
    assert "main" in [frame["symbol"] for frame in hit["stack"]]


def test_a_filter_that_one_thread_has_already_is_heeded(tmp_path, start, may_attach, hazards):
    job = start(hazards, "thread-filter")
    assert "filtered\n" in [job.stdout.readline() for _ in range(2)]
    assert record(tmp_path, "--max-hits", 3, "-e", "look n=*at", "-p", job.pid).values("n") == [1] * 3
    assert last_words(job) == "0 faults\n"


def test_a_child_that_probectl_may_not_read_lives_and_has_its_hits(hazards):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        result = harness.run(shutil.copy(harness.probectl_path(), folder), "record", "--engine", "jump", "-e",
                             "look at", shutil.copy(hazards, folder), "sandbox", cwd=folder, **UNPRIVILEGED)
    assert "status 0\n" in result.stdout and re.findall(r"at=(\w+)", result.stdout) == ["0x0", "0x1", "0x2"]


def test_more_children_than_descriptors_are_taken_out_of_their_stubs(tmp_path, hazards):
    with live.Recorder(tmp_path, "--duration", "500ms", "-e", "look if at", hazards, "children", engine="jump",
                       prefix=("nice", "prlimit", "--nofile=64:64")) as probectl:
        pid = pid_when_ready(probectl)
        wait_until(lambda: status_of(pid, "TracerPid") == "0")
        assert probectl.ask("") == "0 harmed"


def test_thread_locals_stay_quick_however_often_their_library_is_loaded(tmp_path):
    plugin = harness.compile_source(tmp_path, "__thread int own; void bump(void) { own++; }", "-shared", "-fPIC",
                                    name="plugin.so")
    program = harness.compile_source(tmp_path, """
        #include <dlfcn.h>
        int main(void) {
            for (int loads = 1; loads <= 40; loads++) {
                void *plugin = dlopen("./plugin.so", RTLD_NOW), (*bump)(void) = dlsym(plugin, "bump");
                for (int i = 0; i < (loads == 40 ? 11000 : 3); i++)
                    bump();
                dlclose(plugin);
            }
        }""")
    recording = record(tmp_path, "-x", plugin, "-e", "bump%return own", program)
    assert recording.values("own") == [1, 2, 3] * 39 + list(range(1, 11001)) and "had to wait" not in recording.notes


@pytest.mark.parametrize("how, flags", [("prctl", []), ("syscall", []), ("strict", []), ("prctl", ["-static"])])
def test_a_filter_that_allows_only_write_and_exit_does_not_kill(tmp_path, how, flags):
    recording = record(tmp_path, "-e", "look n=*at", build(tmp_path, "hazards.c", *flags), "filter", how)
    assert recording.stdout == "alive\n"
    assert recording.values("n") == [None] + [1, 2] * (50 if how == "strict" else 30000)


def test_a_program_can_take_gs_for_itself(tmp_path, hazards):
    recording = record(tmp_path, "-e", "look n=*at", hazards, "gs")
    assert (recording.stdout, recording.values("n")) == ("42 0\n", [1, 2])


def test_a_program_that_writes_over_its_ring_does_not_upset_the_recorder(tmp_path, hazards):
    recording = record(tmp_path, "-g", "-e", "look n=*at text=at:string", hazards, "scribble")
    assert recording.stdout == "done\n" and "written over its ring" in recording.notes and recording.end["lost"] > 0


def test_hits_of_two_threads_come_in_the_order_that_they_took_turns(tmp_path, hazards):
    assert record(tmp_path, "-e", "look n=*at", hazards, "turns").values("n") == list(range(20000))


def test_a_hit_has_the_name_that_its_thread_had_then(tmp_path, hazards):
    hits = record(tmp_path, "-e", "look", hazards, "names").hits()
    assert [hit["comm"] for hit in hits] == ["hazards", "a name that is ", "a name that is ", "worker"]


def test_a_limit_on_the_size_of_files_leaves_room_for_some_rings(tmp_path, hazards):
    recording = record(tmp_path, "-e", "look", hazards, "names", prefix=("prlimit", f"--fsize={4 << 20}"))
    assert (len(recording.hits()), recording.said) == (4, [])


def test_a_limit_on_the_address_space_is_mostly_left_to_the_program(tmp_path):
    program = harness.compile_source(tmp_path, "#include <stdlib.h>\nint main(void) { return !malloc(560 << 20); }")
    recording = record(tmp_path, "-x", program, "-e", "main", "prlimit", f"--as={600 << 20}", program)
    assert (len(recording.hits()), recording.said) == (1, [])


def read_late(start, *words):
    """Nothing is read until the tracer is blocked on its output."""
    job = start(*JUMP.command("--format", "json", "--buffer-size", "64K", *words))
    wait_until(lambda: "pipe_write" in harness.run("ps", "-o", "wchan:30=", "--ppid", job.pid, status=None).stdout)
    time.sleep(0.2)
    return [json.loads(line) for line in last_words(job).splitlines()]


def test_a_full_ring_makes_its_thread_wait(start, busy):
    records = read_late(start, "-e", "step n", busy, 25000)
    assert Counter(each["args"]["n"] for each in records if each["type"] == "hit") == dict.fromkeys(range(25000), 8)


def test_on_request_what_does_not_fit_is_dropped_and_counted(start, busy):
    records = read_late(start, "--drop-when-full", "-e", "step n", busy, 25000)
    assert records[-1]["lost"] > 0 and records[-1]["hits"] + records[-1]["lost"] == 8 * 25000


def test_no_call_is_paired_across_dropped_hits(tmp_path, start):
    program = harness.compile_source(tmp_path, """
        long step(long n) { return 3 * n + 1; }
        int main(void) { for (long n = 0; n < 3000000; n++) step(n); }""")
    records = read_late(start, "--drop-when-full", "-e", "step() n", program)
    calls = [each for each in records if each["type"] == "call"]
    assert records[-1]["lost"] > 0 and len(calls) > 1000
    assert all(call["retval"] == 3 * call["args"]["n"] + 1 for call in calls)


def test_dropping_is_refused_on_another_engine():
    assert "only to --engine jump" in harness.probectl("record", "--drop-when-full", "-e", "main", "true",
                                                       status=125).stderr


def test_attaching_never_strands_a_thread_or_a_handler_within_a_jump(tmp_path, start, may_attach):
    job = start("nice", "-19", build(tmp_path, "lingering.c"))
    pid = pid_when_ready(job)
    before = code_of(pid)
    for _ in range(ROUNDS):
        assert len(record(tmp_path, "--max-hits", 20, "-e", "linger+0", "-p", pid).hits()) == 20
    assert code_of(pid) == before and "memfd" not in Path(f"/proc/{pid}/maps").read_text()
    assert last_words(job) == "0 wrong\n"


def test_a_place_that_a_handler_will_return_to_gets_its_jump_afterwards(tmp_path, start, may_attach):
    job = start(build(tmp_path, "lingering.c"), "held")
    pid = pid_when_ready(job)
    place = int(job.stdout.readline(), 16)

    def first_byte():
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), 1, place)

    with live.attached(tmp_path, pid, "-e", "linger+0 if %di < 0", engine="jump") as probectl:
        assert first_byte() == b"\xcc"
        wait_until(lambda: status_of(pid, "State") == "S")
        switches = int(status_of(pid, "voluntary_ctxt_switches"))
        time.sleep(0.6)
        stops = (int(status_of(pid, "voluntary_ctxt_switches")) - switches) // 2
        assert stops <= 3, "each stop starts the program's timeouts again"
        job.send_signal(signal.SIGUSR1)
        wait_until(lambda: first_byte() == b"\xe9" or "attach again" in probectl.messages)
        assert first_byte() == b"\xe9" and probectl.finish(signal.SIGTERM).end["filtered"] > 0
    assert last_words(job) == "0 wrong\n"


def test_attaching_spares_preempted_goroutines(tmp_path, start, may_attach):
    job = start("nice", "-19", harness.compile_go(tmp_path, live.PROGRAMS / "jump/preempted.go"))
    pid = pid_when_ready(job)

    def attach_with_hits():  # on a busy machine, the program may get no turn
        return record(tmp_path, "--duration", "100ms", "-e", "main.mix:* if %ax == -1", "-p", pid).end["filtered"] > 0

    for _ in range(ROUNDS // 5):
        wait_until(attach_with_hits)
    assert last_words(job) == "0 wrong\n"


@pytest.mark.parametrize("spec", ["step() n", "step if n < 0"], ids=["full rings", "false condition"])
def test_a_busy_program_survives_kill_9_of_both_processes_again_and_again(tmp_path, start, may_attach, busy, spec):
    job = start("nice", "-19", busy)
    pid = pid_when_ready(job)
    before = code_of(pid)
    for number in range(ROUNDS // 10 + 2):
        with live.attached(tmp_path, pid, "--buffer-size", "64K", "-e", spec, engine="jump") as probectl:
            probectl.wait_for_note("recording")
            assert "note:" not in probectl.messages
            time.sleep(number % 10 / 200)
            probectl.send_signal(signal.SIGSTOP)
            os.kill(tracer_of(pid), signal.SIGKILL)
            probectl.kill()
            wait_until(lambda: status_of(pid, "TracerPid") == "0")
    assert len(record(tmp_path, "--max-hits", 5, "-e", "step() n", "-p", pid).hits()) == 5
    after = code_of(pid)
    assert all(after[line] == code for line, code in before.items())
    assert last_words(job) == "0 wrong\n"


def test_it_needs_no_privilege():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        result = harness.run(shutil.copy(harness.probectl_path(), folder), "record", "--engine", "jump", "--summary",
                             "-e", "step n", tracing.build(folder, "busy"), 20000, cwd=folder, **UNPRIVILEGED)
    assert "160000 hits, 0 lost" in result.stderr and result.said == []


def probe_every_call(tmp_path, *command):
    """Returns how many calls there were."""
    result = harness.run(*JUMP.command("--summary", "-o", "summary", "--max-probes", 10**6, "-e", "*()", *command),
                         cwd=tmp_path)
    assert result.stdout == harness.run(*command, cwd=tmp_path).stdout != ""
    return int(re.search(r"(\d+) hits, 0 lost", result.stderr)[1])


def test_real_code_runs_as_usual_with_every_call_probed_python(tmp_path):
    script = "import json, re; print(json.dumps(sorted(re.findall('[a-z]+', json.__doc__))[-5:]))"
    assert probe_every_call(tmp_path, "/usr/bin/python3", "-S", "-c", script) > 100000


def test_real_code_runs_as_usual_with_every_call_probed_go(tmp_path):
    assert probe_every_call(tmp_path, harness.compile_go(tmp_path, live.PROGRAMS / "jump/server.go")) > 10000


def test_real_code_runs_as_usual_with_every_call_probed_rust(tmp_path):
    program = harness.compile_file(tmp_path, live.PROGRAMS / "calculator.rs", "--edition=2021", "-O")
    assert probe_every_call(tmp_path, program) > 100
