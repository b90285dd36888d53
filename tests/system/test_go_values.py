"""Go's standard library at every line of some files: a debug build against delve, and an optimised one against that."""
import json
import linecache
import os
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import harness
import live

IS_THOROUGH = bool(os.environ.get("PROBECTL_THOROUGH_GO"))
FILES = ["text/tabwriter/tabwriter.go", "encoding/csv/reader.go", "text/template/exec.go", "mime/mediatype.go"]
if IS_THOROUGH:
    FILES += ["net/url/url.go", "path/path.go", "regexp/syntax/parse.go", "regexp/syntax/compile.go",
              "regexp/backtrack.go", "go/scanner/scanner.go", "time/format.go", "math/big/natconv.go",
              "compress/flate/inflate.go", "encoding/base64/base64.go", "bufio/scan.go"]
LINES_FOR_DELVE = 10000 if IS_THOROUGH else 60
HITS_FOR_DELVE = 2


def add_leaves(path, value, leaves):
    """Addresses and capacities differ from build to build."""
    if isinstance(value, dict):
        for name, member in value.items():
            if name != "cap":
                add_leaves(f"{path}.{name}".lstrip("."), member, leaves)
    elif isinstance(value, int) or (isinstance(value, str) and not re.fullmatch("0x[0-9a-f]+", value)):
        leaves[path] = value
    return leaves


class Tour:
    """One build of programs/library_tour.go, and the values at each hit of each of its lines."""

    def __init__(self, folder, go, *flags):
        self.program = harness.compile_go(folder, live.PROGRAMS / "library_tour.go", *flags, go=go)
        specs = [word for file in FILES for word in ("-e", f"src/{file};* $vars")]
        recording = harness.record(folder, "--buffer-size", "64M", *specs, self.program, engine=harness.ENGINES[0])
        assert recording.end["lost"] == 0
        sites = recording.records[0]["sites"]
        self.lines = defaultdict(list)
        for hit in recording.hits():
            site = sites[hit["site"]]
            self.lines[f"{site['file']}:{site['line']}"].append(add_leaves("", hit.get("args", {}), {}))


def text_of(place):
    file, _, line = place.rpartition(":")
    return linecache.getline(file, int(line)).strip()


def as_delve_reads(go, program, places):
    delve = str(Path(go).with_name("dlv"))
    harness.need_programs(delve)
    folder = program.parent
    script = (live.PROGRAMS / "read_variables.star").read_text()
    (folder / "read.star").write_text(f"MOST_HITS = {HITS_FOR_DELVE}\n{script}")
    (folder / "commands").write_text("".join(f"break {place}\n" for place in places) + "source read.star\nexit\n")
    output = harness.run(delve, "exec", "--allow-non-terminal-interactive", "--init", "commands", program, cwd=folder,
                         env={"XDG_CONFIG_HOME": str(folder)}, input="", status=None, timeout=600).stdout
    lines = defaultdict(list)
    for hit in (json.loads(line) for line in output.splitlines() if line.startswith('{"place"')):
        lines[hit["place"]].append({name: bytes(value).decode(errors="replace") if isinstance(value, list) else value
                                    for name, value in hit["values"].items()})
    return lines


def is_comparable(place):
    """delve stops only at the start of a loop, and in just one of the functions that a line has. Within a declaration
    of several lines, it shows what the variable's slot had before."""
    file, _, line = place.rpartition(":")
    text, above = text_of(place), text_of(f"{file}:{int(line) - 1}")
    return text and not text.startswith("for ") and "func(" not in text and not above.endswith(("(", ",", "||", "&&"))


def agrees(own, values):
    """In generic code a string is a struct, whose length has to do."""
    return all(own.get(name) == value or (isinstance(value, str) and own.get(f"{name}.len") == len(value.encode()))
               for name, value in values.items())


def check_against_delve(go, debug):
    places = sorted(filter(is_comparable, debug.lines))
    theirs = as_delve_reads(go, debug.program, random.Random(1).sample(places, min(len(places), LINES_FOR_DELVE)))
    faults = []
    for place, hits in theirs.items():
        # Where a line has several ways in, delve stops on only one of them.
        remaining = iter(debug.lines[place])
        for values in hits:
            if not any(agrees(own, values) for own in remaining):
                faults.append(f"{place} {text_of(place)}: no hit has {values}; the first is {debug.lines[place][:1]}")
    count = sum(len(values) for hits in theirs.values() for values in hits)
    print(f"{len(theirs)} lines, {count} values, {len(faults)} faults")
    assert not faults, "\n".join(faults)
    assert count > 200


def check_against_debug_build(optimised, debug):
    verdicts, faults = Counter(), []
    for place, hits in optimised.lines.items():
        truth = debug.lines.get(place, [])
        verdicts["lines"] += 1
        if len(hits) != len(truth):
            verdicts["lines with another count"] += 1
            continue
        for name in {name for values in truth for name in values}:
            pairs = [(own.get(name), values[name]) for own, values in zip(hits, truth) if name in values]
            faults += [f"{place} {text_of(place)}: {name}={own!r}, not {value!r}"
                       for own, value in pairs if own not in (None, value)][:1]
            verdicts["marked" if any(own is None for own, _ in pairs) else "right"] += 1
    print(dict(verdicts))
    assert not faults, "\n".join(faults)
    assert verdicts["right"] > 500 and verdicts["lines with another count"] < verdicts["lines"] / 12


@pytest.mark.beyond_fetches
@pytest.mark.parametrize("go", [pytest.param("go", id="system"),
                                *[pytest.param(go, id="newest") for go in [harness.NEWEST_GO] if go]])
@pytest.mark.long
def test_real_code_in_go_has_the_values_that_delve_has_and_no_wrong_one(go, tmp_path_factory):
    packages = sorted({str(Path(file).parent) for file in FILES})
    debug = Tour(tmp_path_factory.mktemp("debug"), go, *(f"-gcflags={package}=-N -l" for package in packages))
    check_against_delve(go, debug)
    check_against_debug_build(Tour(tmp_path_factory.mktemp("optimised"), go), debug)
