"""Tables, live and from recordings, against the figures that the program prints itself."""
import json
import re
import socket
import time
from types import SimpleNamespace

import pytest

import harness
import ledger
from harness import probectl
from ledger import SERVE, counts_of, grouped, report, rows_of, statistics, tally
from made_recordings import moment, site, stack, write

SPANS = harness.TESTS / "formats" / "recording-1-spans.jsonl"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return ledger.build(tmp_path_factory.mktemp("ledger"))


@pytest.fixture(scope="module")
def run(program):
    """A recording with stacks, and the requests that the program says it served."""
    recording = harness.record(program.parent, "-g", "-e", SERVE, program, engine=harness.ENGINES[0])
    return SimpleNamespace(path=program.parent / "recording.jsonl", records=recording.records, hits=recording.hits(),
                           requests=ledger.json_lines(recording.stdout))


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def assert_statistics(table, requests, keys, value):
    groups = grouped(requests, *keys)
    assert counts_of(table) == tally(requests, *keys)
    for cells, row in rows_of(table).items():
        assert row["stats"] == pytest.approx(statistics([request[value] for request in groups[cells]]), rel=1e-12)
    sums = [row["stats"]["sum"] for row in table["rows"]]
    assert sums == sorted(sums, reverse=True)


def test_a_live_table_takes_the_stacks_and_cpus_that_its_keys_need(program, tmp_path, engine):
    done = harness.record(tmp_path, "-e", SERVE, "--sort", "caller,cpu,host", "--stats", "retval", program,
                          engine=engine)
    requests = [{**request, "host": socket.gethostname()} for request in ledger.json_lines(done.stdout)]
    assert_statistics(done.records[0], requests, ("caller", "cpu", "host"), "result")


@pytest.mark.parametrize("key", ["$caller", "$stack"])
def test_a_live_table_takes_stacks_for_a_key_that_is_written_with_a_dollar(program, tmp_path, engine, key):
    done = harness.record(tmp_path, "-e", SERVE, "--sort", key, program, engine=engine)
    rows = done.records[0]["rows"]
    counts = {(row["keys"][key] if key == "$caller" else row["keys"][key][1],): row["count"] for row in rows}
    assert counts == tally(ledger.json_lines(done.stdout), "caller")


@pytest.mark.parametrize("arguments, key", [("", "$retval"), ("(a + b)", "(a + b)"), ("", "args.b")])
def test_a_live_table_reads_the_value_of_a_key_in_any_form(tmp_path, arguments, key):
    program = harness.compile_source(tmp_path, "int add(int a, int b) { return a + b; } int main() { add(0, 7); }")
    done = harness.record(tmp_path, "-e", f"add() {arguments}", "--sort", key, program, engine=harness.ENGINES[0])
    assert [row["keys"] for row in done.records[0]["rows"]] == [{key: 7}]


def test_the_caller_of_a_sample_in_inlined_code_is_that_of_its_function(tmp_path):
    frames = [{"address": "0x10", "symbol": name, "offset": None if name == "next" else 1, "dso": "/app", "file": None,
               "line": None, "inlined": name == "next"} for name in ("next", "scan", "parse")]
    sample = {"type": "sample", "ns": 1, "pid": 1, "tid": 1, "comm": "app", "probe": "cpu-clock", "site": 0,
              "stack": frames, **frames[1]}
    start = {"type": "start", "format": 1, "sites": [{"kind": "sample", "probe": "cpu-clock", "args": []}]}
    path = write_records(tmp_path / "run.jsonl", [start, sample, {"type": "end", "hits": 0, "lost": 0, "samples": 1}])
    assert probectl("report", "--sort", "func,caller", path).stdout.split()[-2:] == ["scan", "parse"]


def test_live_intervals_hold_every_hit_once(program, tmp_path, engine):
    done = harness.record(tmp_path, "-e", SERVE, "--interval", "1ms", "--stats", "retval", program, engine=engine)
    *tables, end = done.records
    requests = ledger.json_lines(done.stdout)
    assert sum(table["total"] for table in tables) == end["hits"] == len(requests)
    assert sum(row["stats"]["sum"] for table in tables for row in table["rows"]) == sum(r["result"] for r in requests)
    times = [table["ns"] for table in tables]
    assert times == sorted(set(times)) and all(ns % 1000000 == 0 for ns in times)


def test_live_intervals_can_go_by_the_clock(program, engine):
    done = probectl("record", "--engine", engine, "-e", SERVE, "--interval", "1h", "--time", "wall", "--sort", "fd",
                    program, "1")
    assert re.search(r"^\d\d:\d\d:\d\d\.\d{6} to the end\n.*fd\n +1  100.00%  3$", done.stdout, re.MULTILINE)


def test_a_recorded_value_wins_over_a_new_key(program, tmp_path, engine):
    done = harness.record(tmp_path, "-e", "place cpu host", "--sort", "cpu,host,$host", program, "0", engine=engine)
    assert counts_of(done.records[0]) == {(77, "elsewhere", socket.gethostname()): 1}


def test_statistics_leave_out_and_count_what_is_unavailable(run):
    words = "--sort", "fd", "--stats", "*request.size", run.path
    table, _ = report(*words)
    assert_statistics(table, run.requests, ("fd",), "size")
    nulls = sum(request["size"] is None for request in run.requests)
    assert table["measured"] == {"key": "*request.size", "unavailable": nulls, "reasons": {"null pointer": nulls}}
    heading, first, *_, last = probectl("report", *words).stdout.splitlines()
    assert heading.split() == "hits percent sum mean p50 p99 max fd".split()
    row, figures = table["rows"][0], table["rows"][0]["stats"]
    assert first.split()[2:] == [str(figures["sum"]), f"{figures['mean']:.1f}", str(figures["p50"]),
                                 str(figures["p99"]), str(figures["max"]), str(row["keys"]["fd"])]
    assert last == f"not counted: {nulls} in the statistics of *request.size <null pointer>"


def test_durations_have_statistics_by_probe_without_sort(run):
    (row,) = report("--stats", "duration", run.path)[0]["rows"]
    assert row["keys"] == {"probe": "serve()"}
    assert row["stats"] == pytest.approx(statistics([hit["duration_ns"] for hit in run.hits]), rel=1e-12)


def test_top_says_what_the_other_rows_hold(run):
    words = "--sort", "fd", "--stats", "retval", run.path
    whole, top = report(*words)[0], report("--top", "1", *words)[0]
    others = [request["result"] for request in run.requests if request["fd"] != top["rows"][0]["keys"]["fd"]]
    assert report("--sort", "fd", "--stats", "$retval", run.path)[0]["rows"] == whole["rows"]
    assert top["rows"] == whole["rows"][:1] and top["total"] == len(run.requests)
    rest = top["rest"]
    assert (rest["rows"], rest["count"]) == (len(whole["rows"]) - 1, len(others))
    assert (rest["stats"]["sum"], rest["stats"]["max"], rest["stats"]["p99"]) == (sum(others), max(others), None)
    last = probectl("report", "--top", "1", *words).stdout.splitlines()[-1]
    assert re.fullmatch(rf" *{len(others)} .*% +{sum(others)} .* - +- +{max(others)}  <3 more rows>", last)


def test_a_stack_is_a_list_of_functions_and_a_column_of_them_in_text(run):
    rows = report("--sort", "stack", run.path)[0]["rows"]
    assert {tuple(row["keys"]["stack"][:3]): row["count"] for row in rows} == {
        ("serve", caller, "ask"): count for (caller,), count in tally(run.requests, "caller").items()}
    lines = probectl("report", "--sort", "stack,probe", run.path).stdout.splitlines()
    column = lines[0].index("stack")
    assert [line[column:].split()[0] for line in lines[1:4]] == rows[0]["keys"]["stack"][:3]


def test_a_caller_without_a_symbol_goes_by_its_file(tmp_path):
    records = [moment(0, 1, stack=[*stack("f"), {"address": "0x20", "dso": dso}])
               for dso in ("/lib/libc.so.6", "[anon]", "[unsure]", None)]
    table, _ = report("--sort", "caller", write(tmp_path / "r", [site("f", "hit")], records))
    assert set(counts_of(table)) == {("[libc.so.6]",), ("[anon]",), ("[unsure]",), ("[unknown]",)}


def test_a_key_that_the_recording_cannot_give_says_how_to_get_it(run, tmp_path):
    bare = write_records(tmp_path / "bare.jsonl", ({k: v for k, v in record.items() if k not in ("stack", "cpu")}
                                                   for record in run.records))
    for words, advice in [(("--sort", "caller"), "with -g"), (("--sort", "cpu"), "$cpu"),
                          (("--if", 'caller == "main"'), "with -g"), (("--sort", "why"), "add --unfinished"),
                          (("--stats", "path"), "--stats needs a number"), (("--stats", "fdd"), "did you mean 'fd'")]:
        assert advice in probectl("report", *words, bare, status=2).stderr


def test_a_mistaken_key_leaves_the_output_file_as_it_was(run, tmp_path):
    (tmp_path / "old").write_text("kept")
    for words in "--sort fdd -o old", "--format html --weight fdd -o old", "--format folded --weight fdd -o new":
        probectl("script", *words.split(), run.path, cwd=tmp_path, status=2)
    assert (tmp_path / "old").read_text() == "kept" and not (tmp_path / "new").exists()


def test_options_that_do_not_go_together_are_refused(run, tmp_path):
    for words in ("--depth 2", "--min-duration 1ms", "--weight fd", "--time wall --format json"):
        assert "it goes with --format" in probectl("script", *words.split(), run.path, status=2).stderr
    assert "--top is given twice" in probectl("report", "--top", "1", "--top", "2", run.path, status=2).stderr
    assert "--format html" in probectl("script", "-o", tmp_path / "page.html", run.path).said[0]


def test_intervals_of_a_recording_go_by_the_times_of_its_records(run):
    length = max((run.hits[-1]["ns"] - run.hits[0]["ns"]) // 7, 1)
    words = "--interval", f"{length}ns", "--sort", "fd", run.path
    *tables, _ = report(*words)
    requests = [{**request, "ns": hit["ns"] // length * length} for request, hit in zip(run.requests, run.hits)]
    counted = {(table["ns"], *cells): count for table in tables for cells, count in counts_of(table).items()}
    assert counted == tally(requests, "ns", "fd")
    assert [table["partial"] for table in tables] == [False] * (len(tables) - 1) + [True]
    text = probectl("report", *words).stdout
    assert len(re.findall(r"^\d+\.\d{6} to ", text, re.MULTILINE)) == len(tables) and "\033" not in text


def test_the_time_is_since_the_start_by_the_clock_or_since_the_line_before(run):
    def times(style):
        lines = probectl("script", "--time", style, run.path, env={"TZ": "XYZ-3"}).stdout.splitlines()
        return [line.split()[0] for line in lines if not line.startswith(" ")]
    us = [hit["ns"] // 1000 for hit in run.hits]
    assert times("relative") == [f"{each / 1e6:.6f}" for each in us]
    assert times("delta") == [f"{(each - before) / 1e6:.6f}" for before, each in zip([0, *us], us)]
    clock = [divmod((int(run.records[0]["realtime_ns"]) + hit["ns"]) // 1000, 10**6) for hit in run.hits]
    assert times("wall") == [time.strftime("%H:%M:%S", time.gmtime(s + 3 * 3600)) + f".{us:06}" for s, us in clock]


def test_unfinished_alone_gives_a_recording_of_only_those(tmp_path):
    probectl("script", "--unfinished", "-o", tmp_path / "left.jsonl", SPANS)
    again = probectl("script", tmp_path / "left.jsonl")
    assert again.stdout.count("<unfinished") == len(again.stdout.splitlines()) == 3 and not again.said


def as_host(run, host, delay_ns):
    start = {**run.records[0], "host": host, "realtime_ns": str(int(run.records[0]["realtime_ns"]) + delay_ns)}
    return [start, *run.records[1:]]


def test_several_recordings_count_as_one_and_line_up_by_the_clock(run, tmp_path):
    hour, count = 3600 * 10**9, len(run.requests)
    delays = {"b": 2 * hour, "a": 0, "d": 10**6 * hour, "c": 2 * hour + 1000}
    paths = [write_records(tmp_path / f"{host}.jsonl", as_host(run, host, delay)) for host, delay in delays.items()]
    table, end = report("--sort", "host,fd", "--stats", "retval", *paths)
    assert_statistics(table, [{**r, "host": host} for host in delays for r in run.requests], ("host", "fd"), "result")
    assert end["complete"] and end["hits"] == 4 * count
    *tables, _ = report("--interval", "1h", "--sort", "host", "--if", 'host != "c"', *paths)
    assert [(table["ns"] // hour, counts_of(table)) for table in tables] == [
        (0, {("a",): count}), (1, {}), (2, {("b",): count}), (3, {}), (10**6, {("d",): count})]
    assert not probectl("report", "--interval", "10us", *paths).said  # none came out of order


def test_a_note_that_several_recordings_have_is_said_once(run, tmp_path):
    for host in "ab":
        start, *rest = as_host(run, host, 0)
        write_records(tmp_path / f"{host}.jsonl", [start, {"type": "note", "ns": 0, "text": "beware"}, *rest])
    assert "a.jsonl, b.jsonl: beware" in probectl("report", "a.jsonl", "b.jsonl", cwd=tmp_path).said


def test_each_damaged_recording_among_several_is_named(run, tmp_path):
    count = len(run.requests)
    write_records(tmp_path / "good.jsonl", as_host(run, "good", 0))
    write_records(tmp_path / "cut.jsonl", [r for r in as_host(run, "cut", 0) if r["type"] != "note"][:11])
    broken = write_records(tmp_path / "broken.jsonl", as_host(run, "broken", 0))
    broken.write_text(broken.read_text().replace('"type": "call"', '"type" "call"', 1))
    done = probectl("report", "--format", "json", "--sort", "host", "good.jsonl", "cut.jsonl", "broken.jsonl",
                    cwd=tmp_path, status=1)
    table, end = ledger.json_lines(done.stdout)
    assert counts_of(table) == {("good",): count, ("cut",): 10, ("broken",): count - 1}
    assert not end["complete"] and end["hits"] == 2 * count + 10
    assert "cut.jsonl is cut short" in done.stderr and "error: broken.jsonl: skipped 1 damaged line" in done.stderr
    (tmp_path / "empty.jsonl").touch()
    refused = probectl("report", "good.jsonl", "gone.jsonl", "empty.jsonl", cwd=tmp_path, status=1)
    assert not refused.stdout and "gone.jsonl" in refused.stderr and "empty.jsonl" in refused.stderr
    assert "counts twice" in probectl("report", "good.jsonl", "good.jsonl", cwd=tmp_path).stderr
