"""Go's standard library at every line of some files: a debug build against delve, and an optimised one against that."""
import json
import linecache
import os
import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import harness
import live

FILES = ["text/tabwriter/tabwriter.go", "encoding/csv/reader.go", "net/url/url.go", "path/path.go",
         "regexp/syntax/parse.go", "regexp/syntax/compile.go", "regexp/backtrack.go", "go/scanner/scanner.go",
         "time/format.go", "math/big/natconv.go", "compress/flate/inflate.go", "encoding/base64/base64.go",
         "bufio/scan.go"]
LINES_FOR_DELVE = int(os.environ.get("PROBECTL_DELVE_LINES", 120))
HITS_FOR_DELVE = 2


def add_leaves(path, value, leaves):
    """Addresses and capacities differ from build to build."""
    if isinstance(value, dict):
        for name, member in value.items():
            if name != "cap":
                add_leaves(f"{path}.{name}".lstrip("."), member, leaves)
    elif isinstance(value, int) or (isinstance(value, str) and not value.startswith("0x")):
        leaves[path] = value
    return leaves


class Tour:
    """One build of programs/library_tour.go, and the values at each hit of each of its lines."""

    def __init__(self, folder, go, *flags):
        self.program = harness.compile_go(folder, live.PROGRAMS / "library_tour.go", *flags, go=go)
        specs = [word for file in FILES for word in ("-e", f"src/{file};* $vars")]
        recording = harness.record(folder, *specs, self.program, engine=harness.ENGINES[0])
        sites = recording.records[0]["sites"]
        self.lines = defaultdict(list)
        for hit in recording.hits():
            site = sites[hit["site"]]
            self.lines[f"{site['file']}:{site['line']}"].append(add_leaves("", hit.get("args", {}), {}))


@pytest.fixture(scope="module", params=["go", *filter(None, [harness.NEWEST_GO])],
                ids=lambda go: "system" if go == "go" else "newest")
def go(request):
    return request.param


@pytest.fixture(scope="module")
def debug(go, tmp_path_factory):
    packages = sorted({str(Path(file).parent) for file in FILES})
    return Tour(tmp_path_factory.mktemp("debug"), go, *(f"-gcflags={package}=-N -l" for package in packages))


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


def sample_of_lines(tour):
    """delve stops only at the start of a loop, and in just one of the functions that a line has."""
    places = [place for place in sorted(tour.lines) if text_of(place) and not text_of(place).startswith("for ")
              and "func(" not in text_of(place)]
    return random.Random(1).sample(places, min(len(places), LINES_FOR_DELVE))


def test_a_debug_build_has_every_value_that_delve_has(go, debug):
    theirs = as_delve_reads(go, debug.program, sample_of_lines(debug))
    faults, same = [], 0
    for place, hits in theirs.items():
        if len(hits) != min(len(debug.lines[place]), HITS_FOR_DELVE):
            faults.append(f"{place} {text_of(place)}: {len(debug.lines[place])} hits, and {len(hits)} for delve")
            continue
        for own, values in zip(debug.lines[place], hits):
            differing = {name: (own.get(name), value) for name, value in values.items() if own.get(name) != value}
            same += len(values) - len(differing)
            faults += [f"{place} {text_of(place)}: {differing}"] if differing else []
    print(f"{len(theirs)} lines, {same} values alike")
    assert not faults, "\n".join(faults)
    assert same > 3 * min(LINES_FOR_DELVE, 1000)


def test_optimised_go_has_the_values_of_the_debug_build(go, debug, tmp_path):
    verdicts, faults = Counter(), []
    for place, hits in Tour(tmp_path, go).lines.items():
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
    assert verdicts["right"] > 3000 and verdicts["lines with another count"] < verdicts["lines"] / 15
