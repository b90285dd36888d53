"""Bad files, odd names, input past the limits, and no privilege."""
import json
import os
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest

import harness
import live
from harness import probectl, record
from processor import ARG1

ESCAPES = "a\x1b[2J\x07\r\x7f\u009b\"\\"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def patched(data, offset, form, value):
    return data[:offset] + struct.pack(form, value) + data[offset + struct.calcsize(form):]


BAD_FILES = {
    "empty": (lambda data: b"", "empty|not an ELF"),
    "text": (lambda data: b"hello\n" * 100, "not an ELF"),
    "cut in the header": (lambda data: data[:30], "truncated|cut"),
    "cut in the middle": (lambda data: data[:len(data) // 2], "truncated|cut"),
    "32-bit": (lambda data: patched(data, 4, "B", 1), "32-bit"),
    "foreign": (lambda data: patched(data, 18, "<H", 243), "RISC-V"),
    "object": (lambda data: patched(data, 16, "<H", 1), "object"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, servant, group, kind):
    spoil, cause = BAD_FILES[kind]
    servant.write_bytes(spoil(servant.read_bytes()))
    for result in probectl("add", "-x", servant, "work", status=1), record(tmp_path, "-e", "work", servant, status=125):
        assert re.search(cause, result.stderr.replace(str(servant), "")) and str(servant) in result.stderr
    assert not live.event_folder(group).exists()


def test_a_file_with_no_section_headers_is_said_to_be_so(servant):
    servant.write_bytes(patched(patched(servant.read_bytes(), 40, "<Q", 0), 60, "<I", 0))
    assert "no section headers" in probectl("add", "-n", "-x", servant, "work", status=1).stderr


def test_what_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in "./pipe", "./missing", "/dev/zero", "/":
        assert name in probectl("add", "-n", "-x", name, "work", cwd=tmp_path, status=1).stderr


def test_a_misspelt_name_gets_the_right_one(servant):
    assert "'greet'" in probectl("add", "-n", "-x", servant, "gret", status=1).stderr
    assert "'text'" in probectl("add", "-n", "-x", servant, "greet txet", status=1).stderr


@pytest.mark.parametrize("folder", ["a b", "a#b", "a\tb", "a:0x0", "é", "a\np:{group}/more x", "a\x1b[2J", "a%s(1)"])
def test_no_path_changes_a_tracefs_line(tmp_path, servant, group, folder):
    folder = tmp_path / folder.format(group=group)
    folder.mkdir(parents=True)
    program = shutil.copy(servant, folder)
    results = [probectl("add", "-x", program, "work n"), probectl("list", f"{group}:*"),
               probectl("record", "-g", program, "call 5")]
    assert [(row["name"], row["target"], row["stale"]) for row in live.listed(f"{group}:*")] == \
        [("work", program, False)]
    assert not any(CONTROLS.search(result.stdout + result.stderr) for result in results)
    assert " work n=5\n" in results[2].stdout and results[1].stdout.count("\n") == 1
    assert record(tmp_path, "-e", f"{group}:work", program, "call 5").values("n") == [5]


def test_a_running_program_with_a_newline_in_its_path_is_attached(tmp_path, servant):
    with live.Process(shutil.copy(servant, tmp_path / "a\nb (deleted)")) as program:
        program.ask("busy 1")
        assert len(record(tmp_path, "-p", program.pid, "--max-hits", 3, "-e", "work n").hits()) == 3


def test_no_symbol_changes_a_tracefs_line_or_the_terminal(tmp_path, servant, group):
    harness.need_programs("objcopy")
    name = f"odd\np:{group}/more #{ESCAPES}"
    harness.run("objcopy", "--strip-debug", "--redefine-sym", f"work={name}", servant)
    results = [probectl("add", "-x", servant, f"odd* n={ARG1}:s64"), probectl("list", f"{group}:*"),
               probectl("record", "-g", servant, "call 5"), probectl("record", "--summary", servant, "call 5")]
    row, = live.listed(f"{group}:*")
    assert re.fullmatch(r"odd\w+", row["name"])
    assert not any(CONTROLS.search(result.stdout + result.stderr) for result in results)
    hit, = record(tmp_path, "-g", servant, "call 5").hits()
    assert (hit["func"], hit["stack"][0]["symbol"], hit["args"]) == (name, name, {"n": 5})


def test_strings_and_thread_names_stay_text(tmp_path, servant, engine):
    text = f"{ESCAPES}\n"
    hit, invalid = record(tmp_path, "-e", "greet text", servant, f"name {text}", f"greet {text}",
                          os.fsdecode(b"greet \xff\xc3"), engine=engine).hits()
    assert (hit["comm"], hit["args"]["text"], invalid["bytes"]) == (text, text, {"text": "ffc3"})
    recording = tmp_path / "recording.jsonl"
    for words in ["script"], ["script", "--format", "folded"], ["report", "--sort", "comm,text"]:
        assert not CONTROLS.search(probectl(*words, recording).stdout)
    assert probectl("script", recording).stdout.count("\n") == 2
    assert not CONTROLS.search(recording.read_text())
    assert json.loads(probectl("script", "--format", "perfetto", recording).stdout)["traceEvents"]


def test_a_very_long_string_is_cut(tmp_path, servant, engine):
    hit, = record(tmp_path, "--string-size", "64K", "-e", "greet text", servant, "greet " + "x" * 100000,
                  engine=engine).hits()
    assert set(hit["args"]["text"]) == {"x"} and hit["notes"]["text"].startswith("truncated")


@pytest.mark.parametrize("words, text, limit", [
    (["work " + "n " * 2100], None, "4096|4 KiB"),
    (["work n if " + "(" * 33 + "n" + ")" * 33], None, "32"),
    (["-c", "-"], "# filler\n" * 1000000, "8 MiB"),
    (["-c", "/dev/zero"], None, "8 MiB"),
    (["--max-probes", "2", "*"], None, "--max-probes"),
], ids=["spec", "nesting", "config", "endless config", "sites"])
def test_input_past_a_limit_is_refused_by_name(servant, words, text, limit):
    result = probectl("add", "-n", "-x", servant, *words, input=text, status=None)
    assert result.returncode in (1, 2) and re.search(limit, result.stderr) and result.stdout == ""


def test_an_endless_line_of_a_recording_is_refused():
    assert "error: " in probectl("script", "/dev/zero", status=1).stderr


def test_many_specs_below_the_limit_are_taken(servant):
    config = "".join(f"p{number}=work n\n" for number in range(20000))
    assert probectl("add", "-n", "-x", servant, "-c", "-", input=config).stdout.count("\n") == 20000


@pytest.fixture
def unprivileged(servant):
    """Runs probectl as a user who is not root, in a folder that has ./servant."""
    drop = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(servant, Path(folder, "servant"))
        program = shutil.copy(harness.probectl_path(), folder)
        yield lambda *words, **options: harness.run(program, *words, cwd=folder, **drop, **options)


def test_without_privilege_the_error_says_what_is_needed(unprivileged):
    for words in ["add", "-x", "./servant", "work"], ["list"], ["del", "work"]:
        assert "sudo" in unprivileged(*words, status=1).stderr
    refused = unprivileged("record", "--engine", "kernel", "-e", "work", "./servant", "call 1", status=125)
    assert "sudo" in refused.stderr and refused.stdout == ""
    assert unprivileged("add", "-n", "-x", "./servant", "work").stdout.startswith("p:probe_servant/work ")


def test_a_stack_that_is_too_small_is_refused_and_the_cure_works(tmp_path):
    program = harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c")
    command = harness.probectl_path(), "record", "--engine", "ptrace", "-e", "isprime a"
    assert "ulimit -s" in harness.run("prlimit", "--stack=65536", *command, program, status=125).stderr
    assert "9 hits" in harness.run("prlimit", "--stack=196608", *command, program).stderr
    assert "9 hits" in harness.run(*command, "prlimit", "--stack=65536", program).stderr
