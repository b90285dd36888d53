"""Go's functions by their names, and their calls and stacks, with debug info and by .gopclntab alone."""
import random
import re
import struct

import pytest

import harness
import live
import processor
from harness import probectl, record, run

SOURCE = live.PROGRAMS / "go_calls.go"
LINES = {mark[1]: number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
         if (mark := re.search(r"// line: (\w+)", text))}
GO = {"go": "go", **({"newest": harness.NEWEST_GO} if harness.NEWEST_GO else {})}
FLAGS = {
    "debug-info": [],
    "symbols": ["-ldflags=-w"],
    "stripped": ["-ldflags=-s -w"],
    "pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "cgo-pie": ["-buildmode=pie", "-ldflags=-linkmode=external"],
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    built = {}

    def build_once(go, kind):
        if (go, kind) not in built:
            harness.need_programs(GO[go])
            folder = tmp_path_factory.mktemp("go")
            environment = {**harness.GO_ENVIRONMENT, "CGO_ENABLED": str(int(kind == "cgo-pie")), "CC": "gcc"}
            run(GO[go], "build", *FLAGS[kind], "-o", "program", SOURCE, cwd=folder, env=environment)
            if kind == "cgo-pie":
                run("strip", "program", cwd=folder)
            built[go, kind] = folder / "program"
        return built[go, kind]

    return build_once


def specs(*texts):
    return [word for text in texts for word in ("-e", text)]


def frames(hit):
    return [(frame["symbol"], frame["line"]) for frame in hit["stack"]]


@pytest.mark.parametrize("kind", FLAGS)
@pytest.mark.parametrize("go", GO)
def test_each_call_counts_once_with_its_words_and_its_stack(tmp_path, build, engine, go, kind):
    recording = record(tmp_path, "-g", *specs(
        "get=main.*Get", "twice=main.Twice", "push=main.(*Stack).Push", "short=list.List.PushBackList",
        "clone=main.(*Counter).cl* by=$arg2:s64", "part=main.part() a=$arg1:s64 b=$arg2:s64 d=$arg4:s64 r=$retval:s64",
        "descend=main.descend() depth=$arg1:s64 r=$retval:s64", "main.leaf", "main.rescue"), build(go, kind),
        engine=engine)
    assert {probe: len(recording.hits(probe)) for probe in ("get", "twice", "push", "short")} == {
        "get": 5, "twice": 3, "push": 2, "short": 1}
    assert [(hit["func"], hit["args"]) for hit in recording.hits("clone")] == [("main.(*Counter).clone", {"by": 7})]
    assert [hit["args"] for hit in recording.hits("part")] == [{"a": 1, "b": 2, "d": 4, "r": 1234}]
    calls = recording.hits("descend")
    assert sorted((call["args"]["depth"], call["args"]["r"]) for call in calls) == sorted(
        [(depth, depth * (depth + 1) // 2) for depth in range(51)] * 4)
    assert all(call["duration_ns"] > 0 for call in calls) and recording.end["unpaired"] == 0

    (leaf,) = recording.hits("main.leaf")
    assert frames(leaf)[:5] == [(f"main.{name}", LINES[name]) for name in ("leaf", "inner", "middle", "outer", "main")]
    assert [frame.get("inlined", False) for frame in leaf["stack"][:4]] == [False, True, True, False]
    assert {frame["file"] for frame in leaf["stack"][:5]} == {str(SOURCE)}
    assert [name.removesuffix(".abi0") for name, _ in frames(leaf)[5:]] == ["runtime.main", "runtime.goexit"]
    assert "stack" not in leaf.get("notes", {})
    (rescue,) = recording.hits("main.rescue")
    assert frames(rescue)[-4:-2] == [("main.crash", LINES["crash"]), ("main.main", LINES["crashing"])]


@pytest.mark.parametrize("go", GO)
def test_what_a_stripped_program_hides_is_said(tmp_path, build, go):
    program = build(go, "stripped")
    assert "always inlined" in record(tmp_path, "-e", "main.middle", program, status=None).stderr
    recording = record(tmp_path, "-n", *specs("main.*e*r", "main.(*Counter).Get"), program)
    assert "main.inner: some calls are inlined" in recording.stderr
    assert "probe main.Counter.Get for all" in recording.stderr
    first_on_stack = processor.choose(x86_64="$arg10", arm64="$arg17")
    recording = record(tmp_path, *specs(f"main.part far={first_on_stack}", "runtime.exit code=$arg1"), program)
    assert [hit["args"] for hit in recording.hits()] == [{"far": None}, {"code": None}]
    assert f"go_calls.go:{LINES['leaf']}" in probectl("funcs", "-x", program, "main.leaf").stdout


def table_of(program):
    sections = run("readelf", "-SW", program).stdout
    return [int(number, 16) for number in re.search(r"\.gopclntab +\w+ +\w+ (\w+) (\w+)", sections).groups()]


@pytest.mark.parametrize("magic, said", [(0xfffffffa, "Go 1.16 and 1.17"), (0xfffffff2, "newer than")])
def test_a_table_of_another_format_is_refused_by_name(tmp_path, build, magic, said):
    contents = bytearray(build("go", "stripped").read_bytes())
    struct.pack_into("<I", contents, table_of(build("go", "stripped"))[0], magic)
    (tmp_path / "other").write_bytes(contents)
    assert said in probectl("funcs", "-x", tmp_path / "other", "main.part", status=1).stderr


def test_a_damaged_table_ends_in_an_answer_or_an_error(tmp_path, build):
    program = build("go", "stripped")
    whole, (start, size) = program.read_bytes(), table_of(program)
    chance = random.Random(1)
    for _ in range(30):
        contents = bytearray(whole)
        first = chance.choice([0, chance.randrange(size)])
        end = min(size, first + chance.choice([72, 4096, size // 4]))
        for _ in range(chance.choice([1, 20, 2000])):
            contents[start + chance.randrange(first, end)] = chance.choice([0, 0x7f, 0xff, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(contents)
        for words in ["funcs", "*"], ["record", "-n", "--engine", "ptrace", "-e", "main.*()"]:
            result = probectl(words[0], "-x", tmp_path / "damaged", *words[1:], status=None)
            assert result.returncode in (0, 1, 125), result


@pytest.mark.parametrize("go", GO)
def test_a_stack_that_goes_on_in_another_of_gos_is_marked(tmp_path, build, go):
    recording = record(tmp_path, "-g", *specs("runtime.newstack", "runtime.sighandler"), build(go, "stripped"))
    assert {hit["stack"][-1]["symbol"] for hit in recording.hits()} == {"runtime.morestack", "runtime.sigtramp"}
    assert all("switches" in hit["notes"]["stack"] for hit in recording.hits())
