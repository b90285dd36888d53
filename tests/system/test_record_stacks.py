"""-g and --sample: the names that addresses get."""
import json
import os
from collections import Counter

import pytest

import harness
import live
from harness import probectl, record

GDB_SCRIPT = """
import json
gdb.execute("set backtrace past-main on")
gdb.execute("break *leaf")
gdb.execute("run")
while gdb.selected_inferior().pid:
    frames, frame = [], gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            frames.append((frame.pc(), frame.name(), frame.find_sal().line, gdb.solib_name(frame.pc())))
        frame = frame.older()
    print("STACK", json.dumps(frames))
    gdb.execute("continue")
"""


def symbols(hit):
    return [frame["symbol"] for frame in hit["stack"]]


def without_repeats(addresses):
    """Inlined frames repeat an address. Only its place in the page is the same in every run."""
    return [address % 4096 for address, before in zip(addresses, [None] + addresses) if address != before]


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_a_stack_through_qsort_agrees_with_gdb(tmp_path, engine, flags):
    harness.need_programs("gdb")
    program = live.build(tmp_path, "callers.c", "-fomit-frame-pointer", flags)
    (tmp_path / "stacks.py").write_text(GDB_SCRIPT)
    said = harness.run("gdb", "-nx", "-batch", "-x", "stacks.py", "--args", program, "qsort", cwd=tmp_path).stdout
    expected = [json.loads(line[6:]) for line in said.splitlines() if line.startswith("STACK ")]
    hits = record(tmp_path, "-g", "-e", "leaf+0", program, "qsort", engine=engine).hits()
    assert len(hits) == len(expected) > 7
    for hit, frames in zip(hits, expected):
        assert "notes" not in hit
        assert without_repeats([int(frame["address"], 16) for frame in hit["stack"]]) == \
            without_repeats([frame[0] for frame in frames])
        own = [(frame["symbol"], frame["line"] or 0) for frame in hit["stack"] if frame["dso"] == str(program)]
        assert own == [(name, line) for _, name, line, library in frames if not library]
        assert hit["stack"][1]["inlined"]


def test_a_stack_goes_through_a_signal_handler(tmp_path, engine):
    hit, = record(tmp_path, "-g", "-e", "leaf", live.build(tmp_path, "callers.c"), "signal", engine=engine).hits()
    assert symbols(hit)[:2] == ["leaf", "on_signal"] and "main" in symbols(hit) and "notes" not in hit


def test_a_stack_that_ends_early_says_so(tmp_path):
    program = live.build(tmp_path, "callers.c")
    cut, = record(tmp_path, "-g", "-e", "leaf", program, "deep").hits()
    assert "--stack-size" in cut["notes"]["stack"] and set(symbols(cut)) == {"leaf", "descend"}
    whole, = record(tmp_path, "-g", "--stack-size", "56K", "-e", "leaf", program, "deep").hits()
    assert symbols(whole)[:33] == ["leaf", *["descend"] * 31, "main"] and "notes" not in whole


def test_anonymous_code_has_no_symbol(tmp_path, engine):
    hit, = record(tmp_path, "-g", "-e", "leaf", live.build(tmp_path, "callers.c"), "anonymous", engine=engine).hits()
    assert [(frame["symbol"], frame["dso"]) for frame in hit["stack"][1:]] == [(None, "[anon]")]
    assert hit["notes"]["stack"].startswith("truncated")


def test_names_come_from_the_mapping_of_that_moment(tmp_path, servant, engine):
    one, two = (live.build(tmp_path, "plugin.c", "-shared", "-fPIC", f"-DINNER={name}", name=f"{name}.so")
                for name in ("one", "two"))
    hits = record(tmp_path, "-g", "-e", "work", servant, f"plugin {one}", f"plugin {two}", f"plugin {one}",
                  engine=engine).hits()
    callers = [hit["stack"][1] for hit in hits]
    assert len({frame["address"] for frame in callers}) == 1, "the libraries were to share an address"
    assert [(frame["symbol"], frame["dso"]) for frame in callers] == \
        [("one", str(one)), ("two", str(two)), ("one", str(one))]


def test_names_follow_an_exec(tmp_path, engine):
    first = live.build(tmp_path, "servant.c", "-no-pie", name="first")
    second = live.build(tmp_path, "servant.c", "-no-pie", "-Dobey=heed", "-DPADDED", name="second")
    before, after = record(tmp_path, "-g", "-e", "work", "-x", second, "-e", "work", first, "call 1",
                           f"exec {second}", engine=engine).hits()
    assert "obey" in symbols(before) and (before["comm"], before["stack"][0]["dso"]) == ("first", str(first))
    assert "heed" in symbols(after) and (after["comm"], after["stack"][0]["dso"]) == ("second", str(second))


def test_samples_show_where_the_time_goes(tmp_path):
    program = live.build(tmp_path, "callers.c")
    recording = record(tmp_path, "--sample", 997, "-g", "-e", "leaf", program, "spin")
    samples = [each for each in recording.records if each["type"] == "sample"]
    assert (recording.end["samples"], recording.end["hits"]) == (len(samples), 1)
    assert Counter(sample["symbol"] for sample in samples)["spin"] > len(samples) / 10
    in_vdso = [sample for sample in samples if sample["dso"] == "[vdso]"]
    assert in_vdso and all("main" in symbols(sample) for sample in in_vdso)
    folded = probectl("script", "--format", "folded", tmp_path / "recording.jsonl").stdout
    assert ";main;spin " in folded


def test_samples_need_no_probe_and_no_stack(tmp_path):
    harness.need_engine("kernel")
    program = live.build(tmp_path, "callers.c")
    rows = [line.split()[2:] for line in probectl("record", "--sample", 997, "--summary", program, "spin")
            .stdout.splitlines()]
    assert ["spin", program.name] in [[row[0], os.path.basename(row[-1])] for row in rows if row]


CHAINS = {"greet": ["greet", "main"], "greet()": ["greet", "main"], "report": ["report", "greet", "main"],
          "serve": ["serve", "main"], "serve%return": ["serve", "main"], "relay": ["relay", "serve", "main"],
          "note": ["note", "relay", "serve", "main"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_stack_starts_with_the_probed_function_whoever_has_its_instruction(tmp_path, engine, compiler):
    program = harness.compile_file(tmp_path, live.PROGRAMS / "inlined_edges.c", "-O2", compiler=compiler)
    specs = [word for place in CHAINS for word in ("-e", place)]
    records = record(tmp_path, "-g", *specs, program, engine=engine).records
    stacks = {each["probe"]: symbols(each) for each in records if "stack" in each}
    assert {place: stack[:stack.index("main") + 1] for place, stack in stacks.items()} == CHAINS
    rows = record(tmp_path, "--sort", "probe,caller", *specs, program, engine=engine).records[0]["rows"]
    assert {row["keys"]["probe"]: row["keys"]["caller"] for row in rows} == \
        {place: chain[1] for place, chain in CHAINS.items()}
