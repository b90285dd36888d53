"""A Rust program at every line: a debug build against gdb, and a release build against that."""
import json
import linecache
import re
from collections import Counter, defaultdict

import pytest

import harness
import live


def values_by_line(program, files):
    specs = [word for file in files for word in ("-e", f"{file};* $vars")]
    recording = harness.record(program.parent, *specs, program, engine=harness.ENGINES[0])
    sites, lines = recording.records[0]["sites"], defaultdict(list)
    for hit in recording.hits():
        site = sites[hit["site"]]
        lines[f"{site['file']}:{site['line']}"].append({
            name: value for name, value in hit.get("args", {}).items()
            if isinstance(value, int) or (isinstance(value, str) and not re.fullmatch("0x[0-9a-f]+", value))})
    return lines


def as_gdb_reads(program, places):
    harness.need_programs("gdb")
    (program.parent / "places.json").write_text(json.dumps(sorted(places)))
    harness.run("gdb", "-nx", "-batch", "-x", live.PROGRAMS / "first_hits.gdb.py", program, cwd=program.parent,
                env={"DEBUGINFOD_URLS": ""})
    seen = json.loads((program.parent / "seen.json").read_text())
    return {place: hit["values"] for place, hit in seen.items() if place.endswith(f":{hit['line']}")}


def is_bound_at(place, name):
    """There, gdb shows what the variable's slot had before."""
    file, _, line = place.rpartition(":")
    return re.search(rf"\blet\b[^=]*\b{name}\b", linecache.getline(file, int(line)))


def compare(debug, release, files):
    """The counts of each verdict, and what is wrong or missing, in words."""
    truth, own = values_by_line(debug, files), values_by_line(release, files)
    verdicts, faults = Counter(), []
    for place, values in as_gdb_reads(debug, truth).items():
        for name, value in values.items():
            if is_bound_at(place, name):
                continue
            verdicts["debug, as gdb has it"] += truth[place][0].get(name) == value
            if truth[place][0].get(name) != value:
                faults.append(f"debug, {place}: {name}={truth[place][0].get(name)!r}, but {value!r} for gdb")
    alike = {place for place, hits in own.items() if len(hits) == len(truth.get(place, ()))}
    for place in alike:
        for got, values in zip(own[place], truth[place]):
            faults += [f"release, {place}: {name}={got[name]!r}, not {value!r}" for name, value in values.items()
                       if got.get(name, value) != value]
    for place, values in as_gdb_reads(release, alike).items():
        for name, value in truth[place][0].items():
            verdicts["release"] += 1
            verdicts["release, right"] += own[place][0].get(name) == value
            verdicts["release, right for gdb"] += values.get(name) == value
            verdicts["release, right for gdb alone"] += values.get(name) == value and name not in own[place][0]
            verdicts["release, wrong for gdb"] += values.get(name, value) != value
    return verdicts, faults


@pytest.mark.beyond_fetches
def test_rust_has_its_values_as_gdb_does(tmp_path):
    programs = [harness.compile_file(tmp_path, live.PROGRAMS / "calculator.rs", "--edition=2021",
                                     f"-Copt-level={level}", name=f"level{level}") for level in (0, 3)]
    verdicts, faults = compare(*programs, ["calculator.rs"])
    print(dict(verdicts))
    assert not faults, "\n".join(faults)
    assert verdicts["debug, as gdb has it"] > 100 and verdicts["release, right"] > 30
    assert verdicts["release, right for gdb alone"] <= verdicts["release, right for gdb"] / 10
