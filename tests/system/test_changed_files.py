"""Files that change during a run give no wrong value, and no crash."""
import os
import signal

import pytest

import harness
import live
from harness import record

OLD = "long work(long n) { return n * 2; } int main(void) { return work(1) != 2; }"
NEW = "long other(long price) { return price * 2; } " + OLD.replace("work(1) != 2", "other(777) != work(777)")


def split_off_debug_info(program):
    harness.run("objcopy", "--only-keep-debug", program, f"{program}.debug")
    harness.run("objcopy", "--strip-debug", f"--add-gnu-debuglink={program}.debug", program)
    return f"{program}.debug"


@pytest.mark.parametrize("copy", ["cp", "cp --preserve=timestamps"])
def test_a_program_that_is_overwritten_in_place(tmp_path, engine, copy):
    old = harness.compile_source(tmp_path, OLD, name="app")
    new = harness.compile_source(tmp_path, NEW, name="new")
    harness.run("truncate", "--size=128K", old, new)
    harness.run("touch", "--date=2020-01-01", old, new)
    recording = record(tmp_path, "-x", old, "-e", "work n", "sh", "-c", f"./app && {copy} new app && ./app",
                       engine=engine)
    assert recording.values("n") in ([1], []) and "overwritten" in recording.notes
    assert recording.end["hits"] + recording.end["lost"] >= 1


def test_a_program_that_is_rebuilt(tmp_path, engine):
    old = harness.compile_source(tmp_path, OLD, name="app")
    harness.compile_source(tmp_path, NEW, name="new")
    recording = record(tmp_path, "-x", old, "-e", "work n", "sh", "-c", "./app && mv new app && ./app", engine=engine)
    assert recording.values("n") == [1] and "another file under that name" in recording.notes


def test_a_program_that_is_touched_is_still_recorded(tmp_path, tamperer, engine):
    with live.Recorder(tmp_path, "-e", "work number", tamperer, engine=engine) as recorder:
        recorder.ask("")
        os.utime(tamperer)
        if engine == "kernel":
            recorder.wait_for_note("touched")
        recorder.ask("call 2")
        recorder.stdin.close()
        assert recorder.finish().values("number") == [2]


def test_another_file_that_is_mounted_in_its_place(tmp_path, engine):
    harness.need_engine("kernel")
    old = harness.compile_source(tmp_path, OLD, name="app")
    harness.compile_source(tmp_path, NEW, name="new")
    recording = record(tmp_path, "-x", old, "-e", "work n", "unshare", "--mount", "sh", "-c",
                       "mount --bind new app && ./app", engine=engine)
    assert not recording.hits() and "another file under that name" in recording.notes


def test_a_stack_is_not_named_from_a_file_that_was_overwritten_after_the_hit(tmp_path):
    """The reader is stopped, so it opens the caller's file only afterwards."""
    library = harness.compile_source(tmp_path, "long work(long n) { return n * 2; }", "-shared", "-fPIC", name="lib.so")
    harness.compile_source(tmp_path, "long work(long); int main(void) { work(1); }", library, name="app")
    harness.compile_source(tmp_path, NEW, name="new")
    with live.Recorder(tmp_path, "-g", "-x", library, "-e", "work n", "sh") as recorder:
        recorder.wait_for_records()
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("./app; sleep 0.1; cat new >app; echo")
        recorder.send_signal(signal.SIGCONT)
        recorder.stdin.close()
        hit, = recorder.finish().hits()
    assert [frame["symbol"] for frame in hit["stack"]] == ["work", None] and "changed" in hit["notes"]["stack"]


def test_a_change_of_mode_is_no_change(tmp_path, tamperer, engine):
    script = "./tamperer 'call 1' && chmod 700 tamperer && ln tamperer link && ./link 'call 2'"
    assert record(tmp_path, "-x", tamperer, "-e", "work number", "sh", "-c", script,
                  engine=engine).values("number") == [1, 2]


@pytest.mark.parametrize("kind", ["debuglink", "dwo"])
def test_names_outlive_their_debug_file(tmp_path, engine, kind):
    harness.need_engine(engine)
    program = live.build(tmp_path, "tamperer.c", *(["-gsplit-dwarf"] if kind == "dwo" else []))
    debug_file = next(tmp_path.glob("*.dwo")) if kind == "dwo" else split_off_debug_info(program)
    result = harness.probectl("record", "--engine", engine, "-g", "-e", "work $params", program,
                              f"truncate {debug_file}", "call 2")
    assert " work number=2 shade=DARK" in result.stdout
    assert ("main" in result.stdout) if kind == "dwo" else "was changed during the run" in result.stderr


def test_a_probed_library_that_is_truncated_ends_the_recording(tmp_path, tamperer, engine):
    library = live.build(tmp_path, "plugin.c", "-shared", "-fPIC", "-DINNER=inner", name="plugin.so")
    with live.Process(tamperer) as program:
        program.ask("")
        with live.attached(tmp_path, program.pid, "-g", "-e", "work number", "-x", library, "-e", "inner",
                           engine=engine) as recorder:
            assert program.ask(f"truncate {library}") == "0"
            assert "overwritten" in recorder.finish().notes
        assert program.ask("call 2") == "7"


def test_a_file_that_is_cut_while_it_is_read_is_an_error(tmp_path):
    """gdb holds probectl once it has opened the file."""
    harness.need_programs("gdb")
    program = harness.compile_source(tmp_path, OLD)
    steps = ("handle SIGBUS nostop noprint pass", "tbreak place_find", "run", f"shell truncate --size=0 {program}",
             "continue")
    result = harness.run("gdb", "-batch", "-nx", *(word for step in steps for word in ("-ex", step)), "--args",
                         harness.probectl_path(), "add", "-n", "-x", program, "work n")
    assert "exited with code 01" in result.stdout and "while it was being read" in result.stderr
