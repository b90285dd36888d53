"""The kernel engine's BPF programs: what they drop, how they count, and what happens where they cannot run."""
import os
import signal
from pathlib import Path

import pytest

import harness
import live
from harness import compile_source, record

TABLE = """
    int table[100] = { [5] = 55 };
    __attribute__((noipa)) int pick(int *from, int i) { return from[i]; }
    int main(void) { return pick(table, 5) != 55; }"""


def record_burst(folder, servant, *words):
    """The recorder reads nothing while 40,000 calls are made, and its buffer holds a few hits at most."""
    with live.Recorder(folder, "--buffer-size", "128K", "-g", *words, servant) as recorder:
        recorder.ask("count 10000")
        recorder.send_signal(signal.SIGSTOP)
        recorder.ask("threads 4")
        recorder.send_signal(signal.SIGCONT)
        recorder.stdin.close()
        return recorder.finish()


def counts(recording):
    return tuple(recording.end[name] for name in ("hits", "filtered", "unjudged", "lost"))


@pytest.mark.long
def test_random_programs_give_what_the_interpreter_gives():
    harness.need_engine("kernel")
    binary = Path(harness.probectl_path()).with_name("bpf-tests")
    harness.need(binary.exists(), "bpf-tests is not beside the binary, where 'make bpf-tests' puts it")
    assert "Failures: 0, Errors: 0" in harness.run(binary, timeout=600).stdout


@pytest.mark.parametrize("spec", ["work n if n == 3009999", "work%return $retval if $retval == 9029998",
                                  'work n if $comm == "other" || n / 3 == 1003333 && n % 3 == 0 && $tid != $pid'])
def test_the_one_hit_that_matters_is_not_lost_among_those_that_do_not(tmp_path, servant, spec):
    recording = record_burst(tmp_path, servant, "-e", spec)
    assert counts(recording) == (1, 39999, 0, 0)
    assert [frame["symbol"] for frame in recording.hits()[0]["stack"][:1]] == ["work"]


def test_a_hit_that_cannot_be_judged_takes_no_room_either(tmp_path, servant):
    assert counts(record_burst(tmp_path, servant, "-e", "work if *(long *)0 > n")) == (0, 0, 40000, 0)


@pytest.mark.parametrize("condition", ['text == "needle"', 'text ~ "nee*"', 'text ~ "*eed?e"'])
def test_strings_are_compared_in_the_kernel(tmp_path, servant, condition):
    with live.Recorder(tmp_path, "--buffer-size", "4K", "-e", f"greet text if {condition}", servant) as recorder:
        recorder.ask("greet hay")
        recorder.send_signal(signal.SIGSTOP)
        for text in ["hay", "ne", ""] * 300 + ["needle"]:
            recorder.ask(f"greet {text}")
        recorder.send_signal(signal.SIGCONT)
        recorder.stdin.close()
        recording = recorder.finish()
    assert counts(recording) == (1, 901, 0, 0) and recording.values("text") == ["needle"]


def test_counting_stops_at_the_last_hit_of_max_hits(tmp_path, servant):
    recording = record(tmp_path, "--max-hits", 3, "-e", "work n if n % 100 == 99", servant, "count 50000", "threads 1")
    assert counts(recording) == (3, 297, 0, 0)


def test_a_loss_counts_each_spec_at_the_address(tmp_path, servant):
    end = record_burst(tmp_path, servant, "-e", "a=work n", "-e", "b=work if n % 2", "-e", "c=work if n < 0").end
    assert end["filtered"] == 60000 and end["hits"] + end["lost"] == 60000 and end["lost"] > 0


def test_a_run_whose_hits_are_all_filtered_out_is_not_said_to_have_none(tmp_path, servant):
    recording = record(tmp_path, "-e", "work n if n < 0", servant, "call 1")
    assert counts(recording) == (0, 1, 0, 0) and "no hits" not in recording.stderr


def test_threads_that_wait_for_pages_do_not_share_a_record(tmp_path):
    """Each reads a page that it has just dropped, and so is likely to be put to sleep in the middle of a hit."""
    program = compile_source(tmp_path, """
        #include <pthread.h>
        #include <sys/mman.h>
        __attribute__((noipa)) void look(long id, long *page, long again) { }
        static void *run(void *id) {
            long *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            *page = (long)id;
            for (int i = 0; i < 200; i++) { madvise(page, 4096, MADV_DONTNEED); look((long)id, page, (long)id); }
            return 0;
        }
        int main(void) {
            pthread_t threads[100];
            for (long i = 0; i < 100; i++) pthread_create(&threads[i], 0, run, (void *)i);
            for (long i = 0; i < 100; i++) pthread_join(threads[i], 0);
        }""", "-O2", "-pthread")
    recording = record(tmp_path, "-e", "look id value=*page again", program)
    assert counts(recording) == (20000, 0, 0, 0)
    assert recording.values("id") == recording.values("value") == recording.values("again")


def test_specs_that_outgrow_one_program_keep_their_order(tmp_path):
    program = compile_source(tmp_path, """
        char *words[64] = { [0 ... 63] = "word" };
        __attribute__((noipa)) void show(void) { }
        int main(void) { show(); }""")
    names = [f"spec{i}" for i in range(6)]
    recording = record(tmp_path, *(word for name in names for word in ("-e", f"{name}=show words")), program)
    assert [hit["probe"] for hit in recording.hits()] == names and recording.values("words") == [["word"] * 64] * 6


def test_a_string_may_be_as_long_as_string_size_allows(tmp_path):
    program = compile_source(tmp_path, """
        char text[70000] = { [0 ... 64999] = 'x' };
        __attribute__((noipa)) void show(char *one, char *other) { }
        int main(void) { show(text, text + 1); }""")
    recording = record(tmp_path, "--string-size", "64K", "-e", "show one other", program)
    assert recording.hits()[0]["args"] == {"one": "x" * 65000, "other": "x" * 64999} and not recording.said


def test_files_with_a_probe_at_the_same_offset_are_told_apart(tmp_path):
    one, other = (compile_source(tmp_path, TABLE, "-O2", name=name) for name in ("one", "other"))
    recording = record(tmp_path, "-x", one, "-e", "one=pick *from", "-x", other, "-e", "other=pick *from",
                       "sh", "-c", "./other; ./one; ./other")
    assert [hit["probe"] for hit in recording.hits()] == ["other", "one", "other"]


def test_ids_are_the_recorders_own_from_within_a_container_too(tmp_path, servant):
    """The program is in a PID namespace within the recorder's, which is itself not the first."""
    apart = "unshare", "--pid", "--fork", "--mount-proc"
    words = "-x", servant, "-e", "work n $pid if $tid > 2", *apart, servant, "count 1", "threads 1"
    recording = record(tmp_path, *words, prefix=apart, env={"ASAN_OPTIONS": "detect_leaks=0"})
    [hit] = recording.hits()
    assert 2 < hit["pid"] == hit["args"]["$pid"] < hit["tid"] < 100 and hit["comm"] == servant.name[:15]


@pytest.fixture
def refusing_bpf(tmp_path):
    return [live.build(tmp_path, "ptrace/no_ptrace.c", "-DREFUSED=SYS_bpf")]


def test_where_bpf_is_refused_a_note_says_so_only_if_that_costs_a_value(tmp_path, refusing_bpf):
    program = compile_source(tmp_path, TABLE, "-O2")
    plain = record(tmp_path, "-e", "pick i if i == 5", program, prefix=refusing_bpf)
    assert plain.values("i") == [5] and not plain.said
    indexed = record(tmp_path, "-e", "pick i n=from[i]", "-e", "again=pick m=from[i + 1]", program, prefix=refusing_bpf)
    assert indexed.hits("pick")[0]["args"] == {"i": 5, "n": None}
    [note] = [each for each in indexed.said if "BPF" in each]
    assert os.strerror(1) in note and "seccomp" in note
    assert "limited  BPF" in harness.run(*refusing_bpf, harness.probectl_path(), "doctor").stdout


def test_no_bpf_says_what_it_costs(tmp_path):
    program = compile_source(tmp_path, TABLE, "-O2")
    assert record(tmp_path, "-e", "pick n=from[i]", program).values("n") == [55]
    recording = record(tmp_path, "--no-bpf", "-e", "pick n=from[i]", program)
    assert recording.values("n") == [None] and sum("--no-bpf" in each for each in recording.said) == 1


def test_without_btf_the_fetches_serve_where_bpf_would_need_it(tmp_path):
    program = compile_source(tmp_path, TABLE, "-O2")
    hidden = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "-"
    recording = record(tmp_path, "-e", "pick() i n=from[i]", program, prefix=hidden)
    assert (recording.hits()[0]["args"], recording.hits()[0]["retval"]) == ({"i": 5, "n": None}, 55)
    assert "CONFIG_DEBUG_INFO_BTF" in recording.stderr


def test_sites_at_one_address_keep_their_order_when_they_need_several_programs(tmp_path):
    """The entry of `hook` is also its return, and `later` joins the event of one of the two."""
    harness.need_engine("kernel")
    program = compile_source(tmp_path, """
        struct header { struct { unsigned long len; char *data; } key, value; } headers[64];
        __attribute__((noipa)) void hook(int i, struct header *all) {}
        __attribute__((noipa)) void later(int i) {}
        int main(void) {
            for (int i = 0; i < 3; i++) { headers[0].key.len = i; hook(i, headers); }
            later(0);
        }""", "-O2")
    recording = record(tmp_path, "-e", "hook() before=all[:30] after=all[:30]@return", "-e", "later", program)
    assert [[call["args"][name][0]["key"]["len"] for name in ("before", "after")]
            for call in recording.hits("hook()")] == [[0, 0], [1, 1], [2, 2]]


@pytest.mark.parametrize("options", [(), ("--no-bpf",)], ids=["bpf", "fetches"])
def test_specs_at_one_address_fire_in_the_order_given(tmp_path, servant, options):
    harness.need_engine("kernel")
    specs = ["work n", "a=greet text", "b=greet", "c=greet text second=text third=text", "d=greet"]
    recording = record(tmp_path, *options, *(word for spec in specs for word in ("-e", spec)), servant, "greet x")
    assert [hit["probe"] for hit in recording.hits()] == list("abcd")
