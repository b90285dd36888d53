"""--if on script and report. It must pass the very records that the same condition passes in a spec."""
import json

import pytest

import harness
import ledger
from harness import probectl
from ledger import SERVE, counts_of, report, tally

FORMATS = harness.TESTS / "formats"
CONDITIONS = [
    "fd > 4",
    "fd * 2 - slot == 7 || slot % 2",
    "$retval == -EINVAL",
    "request->size - 500 > 100",  # unsigned, so it wraps
    "(int)request->size - 500 > 100 && !(slot & 1)",
    "(unsigned char)$retval < 100",
    "request->method == PUT",
    "DELETE != request->method && fd != 3",
    "(*request).parts[1] < -100 ? slot : fd == 4",
    "request->parts[slot % 3] == 5",
    "request->weight == 1.3f || request->weight / 2 > 14",
    "$retval / slot > 1000",
    'path ~ "/api/*"',
    'path && path != "/api"',
    "path == NULL",
    "path[1] == 'i' || *path != '/'",
    "done == on_read",
    '$comm == "ledger" && $pid == $tid && fd < 4 && $duration < 100s',
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has recording.jsonl, of every request and one more probe, and requests.jsonl, which the program printed."""
    folder = tmp_path_factory.mktemp("filter")
    done = harness.record(folder, "-e", f"{SERVE} n=request->parts[1]", "-e", "place cpu fd=host", ledger.build(folder),
                          "60", engine=harness.ENGINES[0])
    (folder / "requests.jsonl").write_text(done.stdout)
    return folder


def passed(path, condition):
    """The hits that pass, and the end record."""
    records = ledger.json_lines(probectl("script", "--format", "json", "--if", condition, path).stdout)
    return [record for record in records if "site" in record], records[-1]


def test_a_condition_means_what_it_does_in_a_spec(folder, tmp_path):
    """The ptrace engine reads whatever a condition asks for."""
    specs = [f"all={SERVE}", *(f"c{index}={SERVE} if {condition}" for index, condition in enumerate(CONDITIONS))]
    done = harness.record(tmp_path, *(word for spec in specs for word in ("-e", spec)), folder / "ledger", "300",
                          engine="ptrace")
    others = [record for record in done.records if record.get("probe", "all") == "all"]
    others[-1] = {"type": "end", "hits": 300, "lost": 0}
    path = tmp_path / "all.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in others))
    unjudged = 0
    for index, condition in enumerate(CONDITIONS):
        hits, end = passed(path, condition)
        expected = [hit["args"] for hit in done.hits(f"c{index}")]
        assert 0 < len(expected) < 300 and [hit["args"] for hit in hits] == expected, condition
        assert end["hits"] == len(hits) and end["hits"] + end["filtered"] + end["unjudged"] == 300
        unjudged += end["unjudged"]
    assert unjudged == done.end["unjudged"] > 0


def test_a_table_counts_what_passes_and_says_what_could_not_be_judged(folder):
    requests = ledger.json_lines((folder / "requests.jsonl").read_text())
    words = "--if", 'probe == "serve()" && *request.size >= 500', "--sort", "fd", folder / "recording.jsonl"
    table, end = report(*words)
    assert counts_of(table) == tally([request for request in requests if (request["size"] or 0) >= 500], "fd")
    nulls = sum(request["size"] is None for request in requests)
    assert (end["hits"], end["unjudged"]) == (table["total"], nulls)
    done = probectl("report", *words)
    assert f"not counted: {nulls} whose condition could not be judged" in done.stdout
    assert f"probectl: {end['hits']} hits, 0 lost, {end['filtered']} filtered, {nulls} unjudged" in done.stderr


def test_a_filtered_recording_is_a_whole_one(folder, tmp_path):
    probectl("script", "--if", "n < -50", "-o", tmp_path / "few.jsonl", folder / "recording.jsonl")
    again = probectl("script", tmp_path / "few.jsonl")
    assert len(again.stdout.splitlines()) == 8 and not again.said


def test_a_probe_whose_value_has_another_type_is_named(folder):
    done = probectl("script", "--if", "fd == 3", folder / "recording.jsonl")
    assert "cannot judge the records of place: this is a string" in done.said[0] and "fd=3" in done.stdout


def test_a_mistake_is_an_error_before_any_record(folder):
    for condition, said in [("slto > 1", "did you mean 'slot'?"), ("request->szie", "no probe records 'request.szie'"),
                            ("slot >", "expected a value"), ("path > 3", "this is a string"),
                            ('slot == "x"', "this is a number"), ("slot[0]", "no such elements"),
                            ("within(main)", "put the condition in the spec"), ("$errno", "no probe records '$errno'"),
                            ("(struct job *)done", "does not have the program's types"), ("*done", "points to"),
                            ("slot == PUT", "no probe records 'PUT'"), ("request->method > PUT", "write the number")]:
        done = probectl("script", "--if", condition, folder / "recording.jsonl", status=2)
        assert said in done.stderr and "^" in done.stderr and not done.stdout


def test_a_condition_that_may_be_a_mistake_gets_a_note(folder):
    for condition, said in [("request->method == PUTT", "no value called PUTT"), ("request->size < 0", "never hold")]:
        done = probectl("script", "--if", condition, folder / "recording.jsonl")
        assert said in done.said[0] and not done.stdout


def test_a_condition_goes_by_views():
    for condition, times in [("!absent && row[1] == \"two\" && row[2] > 3", [2000]), ("absent", []),
                             ("done is Ok && letter is Some", [3000]), ("done is Err", []), ("tree is Sum", [3000]),
                             ("len(sorted) == 2 && sorted[2][0] == 20", [4000]), ("sorted[0][0] == 10", []),
                             ("$retval2 != nil", [6000, 7000]), ("$retval == 7 && len(path) == 1", [5000])]:
        hits, _ = passed(FORMATS / "recording-1-languages.jsonl", condition)
        assert [hit["ns"] for hit in hits] == times, condition


def test_unfinished_records_are_judged_too():
    hits, end = passed(FORMATS / "recording-1-spans.jsonl", 'why ~ "killed*" && $duration > 10us')
    assert [hit["args"] for hit in hits] == [{"req": "evil"}] and (end["hits"], end["unpaired"]) == (0, 1)
    assert "(3 unfinished)" in probectl("report", "--if", "$duration / 0", FORMATS / "recording-1-spans.jsonl").stderr
