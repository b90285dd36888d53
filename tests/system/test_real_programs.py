"""Debian's own builds, with their debug packages."""
import os
import re
from pathlib import Path

import pytest

from harness import compile_source, need, need_engine, need_programs, probectl, record, run, uprobe_events
from processor import ARG1

PYTHON, GOLD = "/usr/bin/python3", "/usr/bin/ld.gold"


def need_debug_info(target, function):
    result = probectl("add", "-n", "-x", target, f"{function} $params", status=None, env={"DEBUGINFOD_URLS": ""})
    need("needs debug info" not in result.stderr and "cannot open" not in result.stderr,
         f"{target} or its debug package is not installed")


def test_glibc_aliases_versions_and_ifuncs(tmp_path, engine):
    need_debug_info("libc", "malloc")
    program = compile_source(tmp_path, """
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        static const char mark[] = "measure me";
        int main(void)
        {
            for (int i = 0; i < 3; i++)
                free(malloc(77001 + i));
            fclose(fopen("/dev/null", "rb"));
            return strlen(mark) + strlen(mark + 8) != 12;
        }""", "-fno-builtin")
    recording = record(tmp_path, "-x", "libc", "-e", "malloc bytes", "-e", "fopen filename mode",
                       "-e", f"strlen text={ARG1}:string", program, engine=engine)
    assert [hit["args"]["bytes"] for hit in recording.hits("malloc")][:3] == [77001, 77002, 77003]
    assert [hit["args"] for hit in recording.hits("fopen")] == [{"filename": "/dev/null", "mode": "rb"}]
    assert [hit["args"]["text"] for hit in recording.hits("strlen")][-2:] == ["measure me", "me"]


def test_a_library_variable_is_read_where_the_program_keeps_it(tmp_path, engine):
    need_debug_info("libc", "malloc")
    program = compile_source(tmp_path, """
        #include <unistd.h>
        int main(void) { optind = 41; return getppid() < 0; }""", "-no-pie", "-fno-pie")
    assert record(tmp_path, "-x", "libc", "-e", "getppid v=+0(&optind):s32", program, engine=engine).values("v") == [41]


@pytest.mark.long
def test_python_counts_inlined_calls_as_gdb_does(tmp_path):
    need_programs("gdb")
    need_debug_info(PYTHON, "PyList_Append")

    def counts(items):
        command = [PYTHON, "-I", "-S", "-c", f"('x ' * {items}).split(); ('y,' * {items}).split(',')"]
        ours = record(tmp_path, "-e", "PyList_Append", *command)
        theirs = run("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-ex", "break PyList_Append",
                     "-ex", "ignore 1 1000000", "-ex", "run", "-ex", "info breakpoints", "--args", *command).stdout
        assert any(ours.records[0]["sites"][hit["site"]].get("inlined") for hit in ours.hits())
        return len(ours.hits()), int(re.search(r"already hit (\d+)", theirs)[1])

    (ours_few, theirs_few), (ours_many, theirs_many) = counts(50), counts(300)
    assert ours_many - ours_few == theirs_many - theirs_few == 2 * 250
    assert ours_few >= theirs_few - 5  # gdb adds to the environment, and misses the copy below


def test_python_counts_each_turn_of_a_loop_around_an_inlined_call(tmp_path):
    """os.listdir appends each name. Its lines and its declarations spell the source's folder differently."""
    need_debug_info(PYTHON, "PyList_Append")
    folder = tmp_path / "listed"
    folder.mkdir()
    for number in range(400):
        (folder / str(number)).touch()
    size = "size=((PyListObject*)op)->ob_base.ob_size"
    recording = record(tmp_path, "-e", f"entry=PyList_Append {size}", "-e", "line=PyList_Append:2", PYTHON, "-I", "-S",
                       "-c", "import posix; posix.listdir('listed')")
    sizes = [hit["args"]["size"] for hit in recording.hits("entry")]
    assert any(sizes[start:start + 400] == list(range(400)) for start in range(len(sizes)))
    assert len(recording.hits("line")) == len(recording.hits("entry"))


def test_a_method_of_gold_shows_its_arguments(tmp_path):
    need_debug_info(GOLD, "gold::Output_file::open")
    (tmp_path / "start.s").write_text(".globl _start\n_start: ret\n")
    run("as", "start.s", "-o", "start.o", cwd=tmp_path)
    recording = record(tmp_path, "-e", "gold::Output_file::open file_size this->name_", GOLD, "start.o", "-o", "linked")
    assert [hit["args"] for hit in recording.hits()] == [
        {"file_size": Path(tmp_path, "linked").stat().st_size, "name_": "linked"}]


@pytest.mark.parametrize("target, function, at_least", [("libc", "malloc", 5000), (PYTHON, "PyList_Append", 20000)])
def test_every_function_resolves_and_the_kernel_takes_the_lines(target, function, at_least):
    need_debug_info(target, function)
    need_engine("kernel")
    lines = probectl("add", "-n", "-x", target, "* $params").stdout.splitlines()
    assert len(lines) > at_least
    # Removing an event takes tens of milliseconds, so each form of fetch is tried once, many to an event.
    layouts = {}
    for line in lines:
        _, place, *fields = line.split(" ")
        fetches = [field.partition("=")[2] for field in fields]
        for fetch in fetches:
            layouts.setdefault(re.sub(r"\d+(?=\()|(?<=@\+)\d+|(?<=\\)-?\d+", "0", fetch), (place, fetch))
    fetches = list(layouts.values())
    name = f"check_{abs(hash(target))}/all"
    with os.fdopen(os.open(uprobe_events(), os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as events:
        for start in range(0, len(fetches), 50):
            batch = fetches[start:start + 50]
            fields = " ".join(f"v{i}={fetch}" for i, (_, fetch) in enumerate(batch))
            events.write(f"p:{name} {batch[0][0]} {fields}\n".encode())
            events.write(f"-:{name}\n".encode())
