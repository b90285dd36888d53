"""record -e GROUP:EVENT: tracepoints, and other tools' probes."""
import re

import pytest

import harness
import live
from harness import probectl, record
from processor import ARG1


def need_event(group, name):
    harness.need_engine("kernel")
    harness.need(live.event_folder(group, name).exists(), f"the kernel has no {group}:{name}")


def test_tracepoints_and_probes_come_in_time_order(tmp_path, servant):
    need_event("syscalls", "sys_enter_write")
    recording = record(tmp_path, "-e", "work n", "-e", "syscalls:sys_e[nx]*_write", "-e", "sched:sched_process_exec",
                       servant, "call 1", "call 2")
    round_trip = ["work", "syscalls:sys_enter_write", "syscalls:sys_exit_write"]
    assert [hit["probe"] for hit in recording.hits()] == ["sched:sched_process_exec", *round_trip * 2]
    assert recording.values("filename", "sched:sched_process_exec") == [str(servant)]
    assert recording.values("fd", "syscalls:sys_enter_write") == [1, 1]
    assert recording.values("ret", "syscalls:sys_exit_write") == [len("1 calls, 0 wrong\n")] * 2


def test_negative_numbers_and_arrays_are_decoded(tmp_path):
    need_event("raw_syscalls", "sys_enter")
    recording = record(tmp_path, "-e", "raw_syscalls:*", "sh", "-c", "test -e /no/such/file; exit 9", status=9)
    assert -2 in recording.values("ret", "raw_syscalls:sys_exit")
    last = recording.values("args", "raw_syscalls:sys_enter")[-1]
    assert (len(last), last[0]) == (6, 9)


def test_a_tracepoints_stack_goes_from_the_kernel_into_the_program(tmp_path, servant):
    need_event("syscalls", "sys_enter_write")
    hit, = record(tmp_path, "-g", "-e", "syscalls:sys_enter_write", servant, "call 1").hits()
    assert "main" in [frame["symbol"] for frame in hit["stack"]]


def test_another_tools_probe_is_decoded_and_left_alone(tmp_path, servant, group):
    place = re.search(r" (\S+:0x\w+)", probectl("add", "-n", "-x", servant, "greet").stdout)[1]
    live.write_uprobe_events(f"p:{group}/theirs {place} text=+0({ARG1}):string bad=+0(\\0):string "
                             f"byte=+0({ARG1}):s8 pair=+0({ARG1}):u8[2] wide=+0({ARG1}):s16[2] who=$comm")
    hit, = record(tmp_path, "-e", f"{group}:theirs", servant, "greet éab").hits()
    assert hit["args"] == {"text": "éab", "bad": None, "byte": -61, "pair": [0xc3, 0xa9],
                           "wide": [0xa9c3 - 0x10000, 0x6261], "who": servant.name}
    assert hit["notes"] == {"bad": "fault"}
    assert live.event_folder(group, "theirs").exists()


def test_a_misspelt_event_gets_a_suggestion(tmp_path):
    need_event("sched", "sched_switch")
    assert "did you mean 'sched:sched_switch'" in record(tmp_path, "-e", "sched:sched_swich", "true", status=125).stderr


@pytest.mark.beyond_fetches
def test_a_tracepoints_fields_are_its_variables(tmp_path):
    need_event("syscalls", "sys_enter_write")
    recording = record(tmp_path, "-e", "out=syscalls:sys_enter_write fd twice=count*2 text=buf[:count] if count > 2",
                       "sh", "-c", "printf a; printf hello; printf other >&2")
    assert [hit["args"] for hit in recording.hits("out")] == [{"fd": 1, "twice": 10, "text": "hello"},
                                                              {"fd": 1, "twice": 10, "text": "other"}]
    assert recording.end["filtered"] == 1


@pytest.mark.parametrize("options", [(), ("--no-bpf",)], ids=["bpf", "samples"])
def test_a_condition_on_a_tracepoints_own_fields_needs_no_bpf(tmp_path, options):
    need_event("sched", "sched_process_exec")
    recording = record(tmp_path, *options, "-e", 'sched:sched_process_exec if filename ~ "*/true"',
                       "/bin/sh", "-c", "/bin/false; /bin/true")
    hit, = recording.hits()
    assert hit["args"] == {"filename": "/bin/true", "pid": hit["pid"], "old_pid": hit["pid"]}


def test_without_bpf_a_tracepoints_pointer_is_marked(tmp_path):
    need_event("syscalls", "sys_enter_write")
    recording = record(tmp_path, "--no-bpf", "-e", "syscalls:sys_enter_write count text=buf[:count]",
                       "sh", "-c", "printf hello")
    hit, = recording.hits()
    assert hit["args"] == {"count": 5, "text": None} and "BPF" in hit["notes"]["text"]
    assert "--no-bpf was given" in recording.stderr


@pytest.mark.beyond_fetches
def test_a_condition_hides_no_hit_from_another_reader_of_the_tracepoint(tmp_path):
    need_event("syscalls", "sys_enter_write")
    inner = (harness.probectl_path(), "record", "-q", "-o", tmp_path / "inner", "-e",
             'syscalls:sys_enter_write if buf[:count] == "never"', "sh", "-c", "printf 1234567; printf 1234567")
    recording = record(tmp_path, "-e", "syscalls:sys_enter_write count if count == 7", *inner)
    assert recording.values("count") == [7, 7]


@pytest.mark.parametrize("arguments", ["", " prev_state next_pid"], ids=["alone", "with arguments"])
def test_symbolic_and_flag_fields_have_views(tmp_path, arguments):
    need_event("sched", "sched_switch")
    recording = record(tmp_path, "-e", f"sched:sched_switch{arguments}", "sleep", "0.01")
    assert (1, "S") in [(hit["args"]["prev_state"], hit.get("views", {}).get("prev_state"))
                        for hit in recording.hits()]


def test_events_are_listed_with_their_fields(monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # libtraceevent leaks at a print format that it gives up on
    need_event("sched", "sched_process_exec")
    listed = probectl("funcs", "*:*").stdout.splitlines()
    assert len(listed) > 500
    assert "sched:sched_process_exec(char[] filename, pid_t pid, pid_t old_pid)" in listed
    assert re.search(r"pid_t old_pid +\[%event\+16\]", probectl("vars", "sched:sched_process_exec").stdout)


def test_a_misspelt_field_gets_a_suggestion(tmp_path):
    need_event("sched", "sched_switch")
    assert "'next_pid'" in record(tmp_path, "-e", "sched:sched_switch next_pdi", "true", status=125).stderr


def test_an_event_cannot_be_added():
    need_event("sched", "sched_switch")
    assert "record" in probectl("add", "-n", "sched:sched_switch next_pid", status=2).stderr


@pytest.mark.parametrize("way_out", ["longjmp(back, 1)", "return"])
def test_a_call_in_within_that_is_not_seen_to_end_gets_a_note(tmp_path, way_out):
    need_event("syscalls", "sys_enter_write")
    program = harness.compile_source(tmp_path, f"""#include <setjmp.h>
        #include <unistd.h>
        jmp_buf back;
        void inner(void) {{ write(1, "a", 1); {way_out}; }}
        int main(void) {{ if (!setjmp(back)) inner(); write(1, "bb", 2); }}""")
    recording = record(tmp_path, "-e", "syscalls:sys_enter_write count if within(inner)", program)
    assert ("had no end that was seen" in recording.notes) == (way_out != "return")
    assert recording.values("count") == [1] or way_out != "return"
