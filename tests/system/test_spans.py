"""begins and ends: what pairs, what does not, and the hunt for a leak."""
import json

import pytest

import harness
import processor
from processor import ARG1, ARG2

JOBS = """
submit size begins job(id)
finish status ends job(job->id)
cancel ends job(id)
open_file path begins file(path)
finish ends file(job->name)
take_buffer() size begins buffer($retval)
give_back ends buffer(buffer)
section depth jumps begins section()
section%return result=$retval ends section()
"""
TAIL_CALL = """
#include <unistd.h>
int nap(int time) { return usleep(time); }
int (*volatile through)(int) = nap;
int main(void) { return through(1) != 0; }
"""
BLOCKS = ["-x", "libc", "-e", "malloc() bytes begins block($retval)", "-e", "free ends block(mem)",
          "-e", "calloc() bytes=$arg1*$arg2 begins block($retval)",
          "-e", "realloc() bytes ends block(oldmem) begins block($retval)"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return harness.compile_file(tmp_path_factory.mktemp("spans"), harness.TESTS / "system/programs/spans.c", "-O2",
                                "-D_GNU_SOURCE", "-pthread")


def spans(recording):
    return [record for record in recording.records if record["type"] in ("span", "unfinished")]


def test_spans_pair_by_key_across_threads_and_nest_without_one(tmp_path, program, engine):
    (tmp_path / "jobs.conf").write_text(JOBS)
    recording = harness.record(tmp_path, "-g", "-c", "jobs.conf", program, "jobs", engine=engine)
    assert [(span["probe"], span["args"], span.get("why")) for span in spans(recording)] == [
        ("job", {"size": 40}, "its key began again"),
        ("job", {"size": 20, "status": -5}, None),
        ("job", {"size": 10, "status": 0}, None),
        ("file", {"path": "a.txt"}, None),
        ("job", {"size": 30}, None),
        ("buffer", {"size": 1}, None),
        ("section", {"depth": 0, "jumps": 0, "result": 0}, None),
        ("section", {"depth": 1, "jumps": 0, "result": 1}, None),
        ("section", {"depth": 0, "jumps": 1}, "left by longjmp"),
        ("section", {"depth": 1, "jumps": 1}, "left by longjmp"),
        ("section", {"depth": 2, "jumps": 1, "result": 0}, None),
        ("section", {"depth": 3, "jumps": 1, "result": 3}, None),
        ("buffer", {"size": 2}, "exited with 0"),
        ("job", {"size": 41}, "exited with 0"),
    ]
    job = spans(recording)[1]
    assert 20e6 < job["duration_ns"] < job["ns"] and job["tid"] == job["pid"]
    assert [frame["symbol"] for frame in job["stack"][:2]] == ["submit", "run_jobs"]
    assert not recording.hits() and (recording.end["hits"], recording.end["unpaired"]) == (9, 5 + 5 + 2)
    for said in ("5 spans never ended", "5 ends of a span had no beginning", "2 hits could not begin or end a span"):
        assert said in recording.notes
    replayed = harness.probectl("script", "--format", "json", "recording.jsonl", cwd=tmp_path).stdout
    assert [json.loads(line) for line in replayed.splitlines()] == recording.records


def test_lines_conditions_and_named_arguments_make_spans(tmp_path, program, engine):
    recording = harness.record(tmp_path, "-e", "submit:2 n=size/10 begins job(n, $pid) if id < 3",
                               "-e", "finish() ends job(job->id, $pid) if job && !status", program, "jobs",
                               engine=engine)
    assert [(span["args"], span["type"]) for span in spans(recording)] == [({"n": 1}, "span"), ({"n": 2}, "unfinished")]


def test_a_span_that_ends_at_a_tail_call_is_said_to_be_early(tmp_path):
    program = harness.compile_source(tmp_path, TAIL_CALL, "-O2")
    recording = harness.record(tmp_path, "-e", "nap begins nap()", "-e", "nap() ends nap()", program,
                               engine=harness.ENGINES[0])
    assert [span["type"] for span in spans(recording)] == ["span"]
    assert "1 call began or ended a span at a tail call" in recording.notes


@pytest.mark.parametrize("stacks", [[], ["-g"]])
def test_a_leak_hunt_names_the_callers_with_or_without_stacks(tmp_path, program, engine, stacks):
    recording = harness.record(tmp_path, *BLOCKS, *stacks, "--unfinished", "--sort", "caller", "--stats", "bytes",
                               program, "10", engine=engine)
    rows = recording.records[0]["rows"]
    assert {row["keys"]["caller"]: (row["count"], row["stats"]["sum"]) for row in rows} == {
        "grow": (10, 40960), "leak": (10, 10000), "leak_inlined": (10, 1000), "leak_zeroed": (10, 30000)}
    assert "10 calls returned a null pointer, and so began no span" in recording.said


def test_a_table_takes_only_what_its_keys_need(program):
    def fetches(*words):
        spec = "finish job->name status"
        return harness.probectl("record", "--dry-run", "--no-bpf", "-e", spec, *words, program).stdout

    assert f"+8({ARG1})" in fetches() and f"+8({ARG1})" in fetches("--sort", "name")
    assert ARG1 not in fetches("--sort", "status") and ARG2 in fetches("--sort", "status")
    return_address = processor.choose(x86_64="(%sp)", arm64="%x30")
    assert return_address in fetches("--sort", "caller") and return_address not in fetches("--sort", "status")


@pytest.mark.parametrize("specs, said", [
    (["submit begins job(id)"], "nothing ends 'job'"),
    (["submit begins job(id)", "cancel ends jbo(id)"], "did you mean 'jbo'"),
    (["submit begins job(id)", "cancel ends job(id, id)"], "'job' has 1 key here, and 2 at cancel"),
    (["submit id begins job(id)", "cancel id ends job(id)"], "both ends of 'job' record 'id'"),
    (["submit begins job(id * 0.5)", "cancel ends job(id)"], "so they can never match"),
    (["submit begins job(id)", "cancel ends job(size)"], "no variable 'size'"),
])
def test_spans_that_cannot_work_are_refused_before_the_program_runs(program, specs, said):
    words = [word for spec in specs for word in ("-e", spec)]
    assert said in harness.probectl("record", *words, program, status=125).stderr


def test_add_refuses_a_span(program):
    specs = ["submit begins job(id)", "cancel ends job(id)"]
    result = harness.probectl("add", "--dry-run", "-x", program, *specs, status=1)
    assert "only 'probectl record' can pair the two ends of a span" in result.stderr
