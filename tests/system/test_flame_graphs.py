"""--weight, and what folded stacks and Perfetto make of spans and of unfinished records."""
import json

import harness
import live
from harness import probectl, record
from made_recordings import NUMBER, lasting, moment, site, stack, write

SPANS = harness.TESTS / "formats/recording-1-spans.jsonl"


def widths_of(result):
    return dict(line.rsplit(" ", 1) for line in result.stdout.splitlines())


def test_a_stack_is_as_wide_as_the_sum_of_its_values(tmp_path, engine):
    program = live.build(tmp_path, "calls.c")
    record(tmp_path, "-g", "-e", "take n", "-e", "nap", program, engine=engine)
    options = "--format", "folded", "--weight", "n"
    replay = probectl("script", *options, tmp_path / "recording.jsonl")
    widths = {frames.partition(";main;")[2]: width for frames, width in widths_of(replay).items()}
    assert widths == {"take_small;take": "45", "take_large;take": "5000"}
    assert replay.said == ["the widths leave out 1 record whose 'n' is not among the probe's numbers",
                           "the widths leave out 1 record whose 'n' is negative"]
    probectl("record", "--engine", engine, *options, "-o", tmp_path / "live", "-g", "-e", "take n", program)
    assert (tmp_path / "live").read_text() == replay.stdout


def test_sums_are_exact_and_what_has_no_width_is_said(tmp_path):
    sites = [site("whole", "hit", NUMBER | {"kind": "unsigned", "size": 16}),
             site("real", "hit", NUMBER | {"kind": "float"})]
    records = [moment(0, 1, args={"n": n}) for n in (2**64 - 1, 2**64 - 1, 3, 2**64)]
    records += [moment(0, 1, args={"n": None}, notes={"n": "null pointer"}), {"type": "lost", "ns": 2, "count": 4}]
    records += [moment(1, 3, args={"n": n}, stack=stack("a;b")) for n in (1e-7, 2e-7, -1.5, "nan")]
    result = probectl("script", "--format", "folded", "--weight", "n", write(tmp_path / "r", sites, records, lost=4))
    assert widths_of(result) == {"app;whole": str(2**65 + 1), "app;a:b": "0.0000003"}
    assert [each.removeprefix("the widths leave out ") for each in result.said] == [
        "4 lost records, whose 'n' is not known", "1 record whose 'n' is unavailable; the first reason: null pointer",
        "1 record whose 'n' is negative", "2 records whose 'n' is 2^64 or more, or nan"]


def test_a_weight_that_is_no_recorded_number_is_refused():
    folded = "script", "--format", "folded", SPANS
    assert "did you mean 'size'" in probectl(*folded, "--weight", "sise", status=2).stderr
    assert "--weight needs a number, and 'req' is not one" in probectl(*folded, "--weight", "req", status=2).stderr


def test_folded_stacks_count_either_the_finished_or_the_unfinished():
    folded = "script", "--format", "folded", SPANS
    assert widths_of(probectl(*folded)) == {"app;handle": "1", "worker;job": "1"}
    assert widths_of(probectl(*folded, "--unfinished")) == {"app;handle": "2", "app;job": "1"}
    assert widths_of(probectl(*folded, "--unfinished", "--weight", "size")) == {"app;job": "128"}


def test_perfetto_has_spans_as_async_slices_and_marks_the_unfinished(tmp_path):
    unfinished = {"type": "unfinished", "why": "killed by SIGSEGV"}
    records = [lasting(1, 1000, 3000, "span"), lasting(0, 4000, 9000) | unfinished, lasting(1, 5000, 9000) | unfinished]
    sites = [site("handle") | {"retval": NUMBER}, site("job", "span")]
    trace = json.loads(probectl("script", "--format", "perfetto", write(tmp_path / "r", sites, records)).stdout)
    events = [event for event in trace["traceEvents"] if event["ph"] != "M"]
    assert [(event["ph"], event["name"], event["ts"], event.get("id")) for event in events] == [
        ("b", "job", 1, 1), ("e", "job", 3, 1), ("X", "handle <unfinished>", 4, None),
        ("b", "job <unfinished>", 5, 2), ("e", "job <unfinished>", 9, 2)]
    assert events[2]["dur"] == 5 and events[2]["args"] == {"why unfinished": "killed by SIGSEGV"}
