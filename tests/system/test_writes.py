"""GLOBAL%write: who wrote a variable, and what it held before and after."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness
import live
import processor
from processor import ARG1

SOURCE = live.PROGRAMS / "writer.c"


@pytest.fixture
def engine(engine):
    processor.need_watchpoints(engine)
    return engine


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("writer")
    harness.compile_source(folder, "int bumps = 3; void bump(void) { bumps++; }\n"
                                   "__attribute__((constructor)) static void start(void) { bumps *= 10; }",
                           "-shared", "-fPIC", name="libbump.so")
    # On arm64 only a program that is not position-independent has copies of variables.
    return live.build(folder, "writer.c", *processor.choose(x86_64=[], arm64=["-fno-pie", "-no-pie"]))


@pytest.fixture
def writer(built, tmp_path):
    return Path(shutil.copy(built, tmp_path))


def line_of(comment):
    return next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if comment in text)


def changes(recording, probe=None):
    return [(hit["args"]["old"], hit["args"]["new"]) for hit in recording.hits(probe)]


def sites_of(recording):
    return [site for record in recording.records for site in record.get("sites", [])]


def test_each_write_has_its_writer_and_line(writer, engine):
    recording = harness.record(writer.parent, "-g", "-e", "server.dirty%write", writer, engine=engine)
    hits, sites = recording.hits(), sites_of(recording)
    lines = [line_of("in add"), line_of("in add"), line_of("in clear")]
    assert [hit["func"] for hit in hits] == ["add", "add", "clear"]
    assert [sites[hit["site"]]["line"] for hit in hits] == [hit["stack"][0]["line"] for hit in hits] == lines
    assert [frame["symbol"] for frame in hits[2]["stack"][:3]] == ["clear", "save", "main"]
    text = harness.probectl("script", writer.parent / "recording.jsonl").stdout
    assert f" server.dirty%write clear writer.c:{lines[2]} old=" in text
    table = harness.probectl("report", writer.parent / "recording.jsonl").stdout
    assert re.search(r"^ +2 .* server.dirty%write +add$", table, re.MULTILINE)
    if engine == "kernel" and harness.AVOIDS_BPF:
        assert changes(recording)[1:] == [(None, None)] * 2 and "'new'" in recording.stderr
    else:
        assert changes(recording) == [(5, 7), (7, 10), (10, 0)]


@pytest.mark.beyond_fetches
def test_old_and_new_have_the_variables_type(writer, engine):
    def watch(*specs):
        return harness.record(writer.parent, *(word for spec in specs for word in ("-e", spec)), writer, engine=engine)

    first = watch("a=server.state%write", "b=server.small%write", "c=server.ratio%write", "d=server.slots[2]%write")
    assert [changes(first, probe) for probe in "abcd"] == [[("IDLE", "DONE")], [(0, -3)], [(0, 0.25)], [(0, 7)]]
    second = watch("a=server.level%write if old != new", "b=name%write", "c=optind%write if new > 1", "never%write")
    assert changes(second, "a") == [(0, 9)] and "covers its neighbours" in second.notes
    assert [(old, new[:2]) for old, new in changes(second, "b")] == [("0x0", "0x")]
    assert changes(second, "c") == [(1, 42)]  # the program's own copy of the library's variable


@pytest.mark.beyond_fetches
def test_a_child_goes_on_from_its_parents_value_and_a_new_program_starts_afresh(writer, engine):
    recording = harness.record(writer.parent, "-e", "server.dirty%write", writer, "family", engine=engine)
    assert changes(recording) == [(5, 6), (6, 16), (5, 1005), (6, 106)]
    assert "threads wrote" not in recording.notes


@pytest.mark.beyond_fetches
def test_the_writes_of_threads_under_a_lock_are_all_in_order(writer, engine):
    recording = harness.record(writer.parent, "-e", "guarded%write", writer, "threads", engine=engine)
    assert changes(recording) == [(number, number + 1) for number in range(300)]
    assert len({hit["tid"] for hit in recording.hits()}) == 3


@pytest.mark.beyond_fetches
def test_a_library_is_watched_from_its_constructor_on_and_in_older_threads(built, tmp_path, engine):
    library = built.parent / "libbump.so"
    recording = harness.record(tmp_path, "-x", library, "-e", "bumps%write", built, "load", library, engine=engine)
    assert [hit["func"] for hit in recording.hits()] == ["start", "bump"]
    assert changes(recording) == [(3, 30), (30, 31)]


def test_a_library_is_watched_each_time_that_it_is_loaded_and_no_longer(built, tmp_path, engine):
    library = built.parent / "libbump.so"
    recording = harness.record(tmp_path, "-x", library, "-e", "bumps%write", built, "reload", library, engine=engine)
    assert [(hit["func"], hit["args"]["old"]) for hit in recording.hits()] == [("start", 3)] * 6
    assert "could not be set" not in recording.notes


def test_each_programs_own_copy_of_a_librarys_variable_is_watched(writer, engine):
    other = harness.compile_source(writer.parent, "extern int optind; int main(void) { optind = 7; }", "-no-pie",
                                   name="other")
    recording = harness.record(writer.parent, "-e", "optind%write", "sh", "-c", f"{writer}; {other}", engine=engine)
    writers = [(hit["comm"], hit["func"]) for hit in recording.hits()]
    assert (writer.name, "save") in writers and ("other", "main") in writers


@pytest.mark.beyond_fetches
def test_a_program_behind_a_launcher_is_watched(writer, engine):
    recording = harness.record(writer.parent, "-e", "server.dirty%write", "env", writer, "once", engine=engine)
    assert changes(recording) == [(5, 1005)]


def test_a_write_can_begin_a_span(writer):
    text = harness.probectl("record", "--engine", "ptrace", "-e", "server.dirty%write new begins dirty()",
                            "-e", "add%return ends dirty()", writer, "once").stdout
    assert re.search(r" dirty new=1005 <", text)


def test_a_write_that_has_a_probe_too_is_seen_once(writer):
    code = harness.run("objdump", "-d", "--no-show-raw-insn", "--disassemble=add", writer).stdout
    store = processor.choose(x86_64=r"\w+\s+%\w+,0x\w+\(%rip\)", arm64=r"str\s")
    address = re.search(rf"([0-9a-f]+):\s+{store}", code)[1]
    recording = harness.record(writer.parent, "-e", f"p=0x{address}", "-e", "w=server.dirty%write", writer, "once",
                               engine="ptrace")
    assert [(hit["probe"], hit["func"]) for hit in recording.hits()] == [("p", "add"), ("w", "add")]


@pytest.mark.beyond_fetches
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_attached_process_is_watched_and_runs_on_afterwards(writer, engine, ending):
    with live.Process(writer, "wait") as process:
        assert process.ask("1") == "6"
        with live.attached(writer.parent, process.pid, "-e", "server.dirty%write", engine=engine) as recorder:
            recorder.wait_for_note("recording")
            assert [process.ask("2"), process.ask("3")] == ["8", "11"]
            recorder.wait_for_records(4)
            recorder.send_signal(ending)
            recorder.wait()
            live.wait_for(lambda: "TracerPid:\t0" in Path(f"/proc/{process.pid}/status").read_text(), "the tracer")
            hits = [record["args"] for record in recorder.records() if record["type"] == "hit"]
        assert hits[0]["old"] in (6, None) and hits[0]["new"] == 8 and hits[1] == {"old": 8, "new": 11}
        assert process.ask("4") == "15"


def test_a_library_that_an_attached_process_has_already_is_watched_in_a_late_run(built, writer, engine):
    library = built.parent / "libbump.so"
    with live.Process(writer, "wait", library) as process:
        assert process.ask("1") == "6"
        specs = ["-e", "server.dirty%write", "-x", library, "-e", "bumps%write"]
        with live.attached(writer.parent, process.pid, "--late", "--max-hits", "2", *specs, engine=engine) as recorder:
            recorder.wait_for_note("recording")
            assert process.ask("2") == "8"
            recorder.wait(harness.TIMEOUT)
            assert [record["func"] for record in recorder.records() if record["type"] == "hit"] == ["add", "bump"]


@pytest.mark.parametrize("ending", [signal.SIGSEGV, signal.SIGKILL])
def test_no_watchpoint_outlives_a_tracer_that_dies(writer, ending):
    with live.Process(writer, "wait") as process:
        assert process.ask("1") == "6"
        with live.attached(writer.parent, process.pid, "-e", "server.dirty%write", engine="ptrace") as recorder:
            recorder.wait_for_note("recording")
            status = Path(f"/proc/{process.pid}/status").read_text()
            os.kill(int(re.search(r"TracerPid:\t(\d+)", status)[1]), ending)
            assert recorder.wait(harness.TIMEOUT) != 0
        assert process.ask("4") == "10"


def test_a_child_of_vfork_is_cleared_while_its_parent_cannot_stop(writer):
    def status(name):
        return re.search(rf"^{name}:\t(\S+)", Path(f"/proc/{child}/status").read_text(), re.MULTILINE)[1]

    with live.Process(writer, "vfork") as process:
        with live.attached(writer.parent, process.pid, "-e", "server.dirty%write", engine="ptrace") as recorder:
            recorder.wait_for_note("recording")
            assert process.ask("v1") == "6"
            recorder.wait_for_records(2)
            child = recorder.records()[-1]["pid"]
            live.wait_for(lambda: status("State") == "S", "the child to read")
            switches = status("voluntary_ctxt_switches")
            os.kill(int(status("TracerPid")), signal.SIGKILL)
            live.wait_for(lambda: status("voluntary_ctxt_switches") != switches and status("TracerPid") == "0",
                          "the child to be stopped and let go")
            assert process.ask("4") == "10"
            process.stdin.close()
            assert process.wait(harness.TIMEOUT) == 0


def test_a_variable_is_watched_by_its_symbol_without_debug_info(writer):
    harness.run("strip", "--strip-debug", writer)
    recording = harness.record(writer.parent, "-e", "guarded%write", writer, "threads", engine="ptrace")
    assert changes(recording)[-1] == (299, 300)


def test_what_cannot_be_watched_is_refused_before_the_program_runs(writer):
    refusals = {
        "server%write": "it has 48 bytes", "own%write": "each thread has its own",
        "head->value%write": "no fixed address", "guardd%write": "did you mean 'guarded'",
        "server.dirt%write": "no member 'dirt'", "BUSY%write": "not in memory", f"{ARG1}%write": "needs a global",
        "guarded%write amount": "no variable 'amount'",
    }
    for spec, words in refusals.items():
        result = harness.probectl("record", "--engine", "ptrace", "-e", spec, writer, status=125)
        assert words in result.stderr and not result.stdout
    alias = harness.compile_source(writer.parent, "int real, &alias = real; int main() {}", name="alias",
                                   suffix=".cc")
    assert "is a reference" in harness.probectl("record", "-n", "-e", "alias%write", alias, status=125).stderr
    assert "has a copy" in harness.probectl("record", "-x", writer, "-e", "optind%write", writer, status=125).stderr
    five = ["-e", "guarded%write"] * 5
    assert "only 4 watchpoints" in harness.probectl("record", "-n", *five, writer, status=125).stderr
    assert "only a recording" in harness.probectl("add", "-n", "-x", writer, "guarded%write", status=2).stderr
    everywhere = harness.probectl("record", "-n", "-a", "-x", writer, "-e", "guarded%write", status=2)
    assert "-a" in everywhere.stderr


@processor.only_if(processor.IS_ARM64, "x86-64 traps after the write")
def test_where_a_watch_traps_first_it_is_left_to_ptrace(writer):
    harness.need_engine("kernel")
    words = "-e", "server.dirty%write", writer, "once"
    assert "--engine ptrace" in harness.record(writer.parent, *words, engine="kernel", status=125).stderr
    recording = harness.record(writer.parent, *words, engine="auto")
    assert changes(recording) == [(5, 1005)] and "slower ptrace engine" in recording.stderr


def test_a_variable_without_debug_info_is_watched_by_its_demangled_name(tmp_path):
    program = harness.compile_source(tmp_path, "namespace shop { int sold; } int main() { shop::sold = 3; }", "-g0",
                                     suffix=".cc")
    assert harness.record(tmp_path, "-e", "shop::sold%write", program, engine="ptrace").values("new") == [3]
