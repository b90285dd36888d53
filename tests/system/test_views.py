"""Views in text, in recordings, in tables and in traces. The fixtures called view_* have their values."""
import json
import re

import pytest

import harness
from harness import probectl, record
from processor import ARG1, ARG2

PROGRAM = r"""
#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#include "fixture.h"

typedef struct { size_t len; const char *data; } str_t;
enum access { READ = 1, WRITE = 2 };
struct job { str_t name; void (*done[2])(void); enum access how; };

OPAQUE void notify(void) { sink = 1; }

OPAQUE int run(struct job *job, unsigned short port)
{
    int result = job->name.len == 2 ? 0 : -ENOENT;
    job->name.len = 1;
    return result + port * 0;
}

int main(void)
{
    const str_t names[] = { { 2, "/x?1" }, { 2, "/x?2" }, { 3, "a\xff\n" }, { 1, NULL }, { 12, "0123456789ab" } };
    for (int i = 0; i < 5; i++)
        run(&(struct job){ names[i], { notify }, i ? WRITE : READ | WRITE }, htons(80));
    struct sockaddr_in nobody = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    return connect(-1, (struct sockaddr *)&nobody, sizeof(nobody)) == 0;
}
"""
RUN = "--string-size", "8", "-e", "run() job=*job port:be $retval:errno"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return harness.compile_source(tmp_path_factory.mktemp("views"), PROGRAM, "-O1")


@pytest.fixture
def recording(tmp_path, program, engine):
    record(tmp_path, *RUN, program, engine=engine)
    return tmp_path / "recording.jsonl"


def steady(text):
    return re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", re.sub(r"(?m)^[0-9.]+ \S+ | <[0-9.]+[mun]?s>$", "", text))


def test_text_is_the_same_live_and_from_a_recording(tmp_path, program, recording, engine):
    probectl("record", "--engine", engine, "-o", tmp_path / "live.txt", *RUN, program)
    done = "done=[ADDRESS (notify), 0x0]"
    assert steady((tmp_path / "live.txt").read_text()).splitlines() == [
        f'run(job={{name="/x", {done}, how=3 (READ|WRITE)}}, port=80, retval=0) = 0',
        f'run(job={{name="/x", {done}, how=WRITE}}, port=80, retval=0) = 0',
        f'run(job={{name="a\\xff\\n", {done}, how=WRITE}}, port=80, retval=-ENOENT) = -2',
        f'run(job={{name=<null pointer>, {done}, how=WRITE}}, port=80, retval=-ENOENT) = -2',
        f'run(job={{name="01234567"..., {done}, how=WRITE}}, port=80, retval=-ENOENT) = -2']
    assert steady(probectl("script", recording).stdout) == steady((tmp_path / "live.txt").read_text())
    assert probectl("script", "--format", "json", recording).stdout == recording.read_text()


def test_notes_and_bytes_of_a_view_have_their_own_paths(recording):
    hits = [hit for hit in harness.read_records(recording) if hit["type"] == "call"]
    assert hits[0]["views"] == {"job": {"name": "/x", "done": ["notify", "0x0"], "how": "READ|WRITE"}, "port": 80}
    assert hits[2]["bytes"]["views.job.name"] == "61ff0a"
    assert hits[3]["notes"]["views.job.name"] == "null pointer"
    assert hits[4]["notes"]["views.job.name"] == "truncated"
    assert (hits[4]["args"]["job"]["name"]["len"], hits[4]["views"]["retval"]) == (12, "-ENOENT")


def test_a_recording_without_its_views_shows_the_values_as_laid_out(recording):
    records = [{key: value for key, value in each.items() if key != "views"}
               for each in harness.read_records(recording)]
    text = probectl("script", "-", input="".join(json.dumps(each) + "\n" for each in records)).stdout
    assert steady(text).splitlines()[0] == \
        'run(job={name={len=2, data="/x?1"}, done=[ADDRESS, 0x0], how=3}, port=20480, retval=0) = 0'


def test_tables_go_by_views(tmp_path, program, recording, engine):
    for options in ["--sort", "job.name,args.retval"], ["--hist", "port"]:
        probectl("record", "--engine", engine, "-o", tmp_path / "live.txt", *options, *RUN, program)
        assert probectl("report", *options, recording).stdout == (tmp_path / "live.txt").read_text()
    assert "min 80," in probectl("report", "--hist", "port", recording).stdout
    table = probectl("report", "--format", "json", "--sort", "job.name,job.name.len,args.retval", recording)
    rows = json.loads(table.stdout.splitlines()[0])["rows"]
    assert (rows[0]["count"], rows[0]["keys"]) == (2, {"job.name": "/x", "job.name.len": 2, "args.retval": 0})
    assert {row["keys"]["args.retval"] for row in rows[1:]} == {"-ENOENT"}


def test_a_trace_has_views(tmp_path, program, engine):
    record(tmp_path, "-e", "run job->name job->how port:be", program, engine=engine)
    trace = json.loads(probectl("script", "--format", "perfetto", tmp_path / "recording.jsonl").stdout)
    first = next(event for event in trace["traceEvents"] if event["name"] == "run")
    assert first["args"] == {"name": "/x", "how": "3 (READ|WRITE)", "port": 80}


def test_an_argument_called_views_keeps_its_notes_apart(tmp_path, program, engine):
    recording = record(tmp_path, "--string-size", "3", "-e", "run views=*job name=job->name", program, engine=engine)
    assert recording.hits()[0]["notes"]["args.views.name.data"] == "truncated"
    assert "views.name.data" not in recording.hits()[0]["notes"]
    path = tmp_path / "recording.jsonl"
    assert probectl("script", "--format", "json", path).stdout == path.read_text()


def test_the_address_that_libc_connects_to_is_shown(tmp_path, program, engine):
    recording = record(tmp_path, "-x", "libc", "-e", "connect() to=$arg2:sockaddr", program, engine=engine)
    assert [hit["views"] for hit in recording.hits()] == [{"to": "127.0.0.1:0"}]


@pytest.mark.parametrize("argument, complaint", [
    ("job:hex", "does not say how many bytes"), ("port:ip", "4 or 16 bytes"), ("*job:errno", "holds no errno"),
    ("job:signal", "holds no signal"), ("port:symbol", "not an address"), (f"{ARG2}:be", "size is not known"),
    ("job:be", "has a byte order"), ("port:sockaddr", "neither a socket address"), ("job:path", "not the kernel's"),
    ("job:hex[4]", "takes no length"), ("$comm:hex", "has no views")])
def test_a_view_of_the_wrong_type_is_refused(program, argument, complaint):
    refusal = probectl("record", "--dry-run", "-e", f"run {argument}", program, status=None)
    assert refusal.returncode != 0 and complaint in refusal.stderr


def test_add_refuses_a_view_that_is_asked_for_and_leaves_out_the_others(program):
    refusal = probectl("add", "--dry-run", "-x", program, "run port:be", status=None)
    assert refusal.returncode != 0 and "tracefs cannot show a view" in refusal.stderr
    plain, raw = (probectl("add", "--dry-run", "-x", program, f"run job->name{how}").stdout for how in ("", ":raw"))
    assert plain == raw and f"name_len=+0({ARG1}):u64" in plain
