"""--format html, as far as it needs no browser; companions/test_page.py has the rest."""
import json
import os
import re
import subprocess

import live
from harness import probectl, probectl_path, record
from made_recordings import REQUEST_SITES, lasting, moment, requests, site, stack, write


def data_of(page):
    """The page's lines of data by their type, with the timeline's records under "record"."""
    lines = {}
    for line in re.search(r'(?s)<script id="data"[^>]*>(.*?)</script>', page)[1].strip().splitlines():
        line = json.loads(line)
        lines.setdefault("record" if isinstance(line, list) else line["type"], []).append(line)
    return lines


def counts_of(data, root):
    """The count of each path of frames."""
    names, paths, counts = data["frames"][0]["names"], [], {}
    for index, (parent, name, count, _, _) in enumerate(data["frames"][0]["nodes"]):
        paths.append(str(index) if parent == index else f"{paths[parent]};{names[name]}")
        if count and paths[-1].startswith(f"{root};"):
            counts[paths[-1].partition(";")[2]] = count
    return counts


def page_of(folder, sites, records, *options):
    return data_of(probectl("script", "--format", "html", *options, write(folder / "r", sites, records)).stdout)


def test_a_live_page_has_the_tables_and_the_stacks_of_the_other_formats(tmp_path, engine):
    run = "-g", "-e", "fib() n", "-e", "take n", live.build(tmp_path, "calls.c")
    tables = "--sort", "probe,n", "--hist", "n"
    probectl("record", "--engine", engine, "--format", "html", "-o", tmp_path / "page.html", *tables, *run)
    data = data_of((tmp_path / "page.html").read_text())
    record(tmp_path, *run, engine=engine)
    report = probectl("report", "--format", "json", *tables, tmp_path / "recording.jsonl").stdout.splitlines()
    assert [data["table"][0], *data["histogram"][:2]] == [json.loads(line) for line in report[:3]]
    folded = probectl("script", "--format", "folded", tmp_path / "recording.jsonl").stdout.splitlines()
    assert {f"{path} {count}" for path, count in counts_of(data, 0).items()} == set(folded)
    assert counts_of(data, 2)["calls;fib;fib;fib;fib"] == 2 and len(data["thread"]) == 3


def test_the_header_has_the_specs_at_both_ends_of_a_span(tmp_path):
    specs = ["take_small begins taking()", "take ends taking()", "fib ends taking()"]
    record(tmp_path, *(f"-e{spec}" for spec in specs), live.build(tmp_path, "calls.c"), engine="ptrace")
    page = probectl("script", "--format", "html", tmp_path / "recording.jsonl").stdout
    assert data_of(page)["run"][0]["specs"] == specs


def test_a_key_that_no_probe_has_stops_the_run_before_it_starts(tmp_path, servant, engine):
    (tmp_path / "page.html").write_text("kept")
    for option in "--sort", "--weight":
        result = probectl("record", "--engine", engine, "--format", "html", "-o", tmp_path / "page.html", option, "m",
                          "-e", "work n", servant, "call 1", status=125)
        assert "no probe records 'm'" in result.stderr and result.stdout == ""
    assert (tmp_path / "page.html").read_text() == "kept"


def test_a_page_is_not_written_to_a_terminal(tmp_path):
    outer, terminal = os.openpty()
    command = probectl_path(), "script", "--format", "html", tmp_path / "never read"
    with open(outer), open(terminal):
        done = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "-o FILE.html" in done.stderr


def test_what_the_timeline_leaves_out_is_counted(tmp_path):
    deep = [lasting(0, depth, 1000 - depth, tid=9) for depth in reversed(range(100))]
    data = page_of(tmp_path, REQUEST_SITES, [*deep, *requests(50000)])
    timeline = data["timeline"][0]
    assert timeline["records"] == sum(timeline["activity"]) == 200104 and timeline["too_deep"] == 36
    assert 50000 < timeline["drawn"] == len(data["record"]) == 200104 - sum(gap["count"] for gap in data["gap"])
    depths = [each[3] for each in data["record"]]
    assert all(depth <= before + 1 for before, depth in zip(depths, depths[1:])), "a record lacks its caller"
    assert counts_of(data, 2)["app;serve;request;step"] == 150000


def test_frames_past_the_limit_are_counted_under_the_last_that_is_known(tmp_path):
    records = [moment(0, 1, stack=stack(*["f"] * depth)) for depth in (2, 2100, 2200)]
    data = page_of(tmp_path, [site("p", "hit")], records)
    assert counts_of(data, 0) == {"app;f;f": 1, "app;" + "f;" * 1998 + "[other]": 2} and data["frames"][0]["is_full"]
