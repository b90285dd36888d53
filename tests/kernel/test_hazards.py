"""What differs between kernels, and needs no debug package: tests/README.md says how to run these on others."""
import harness
import live
from processor import ARG2
from test_unsafe_sites import REWRITES_NOPS, SEMAPHORE

BAD_POINTER = """
#include <fcntl.h>
int main(void) { for (int i = 0; i < 5; i++) open((char *)4096, O_RDONLY); }
"""


@REWRITES_NOPS
def test_a_line_on_padding_leaves_the_red_zone_alone(guest, tmp_path):
    program = live.build(tmp_path, "padded.c")
    recording = guest.record(tmp_path, "-e", "weigh:3 total", "-e", "spin n=$arg1", program)
    assert recording.stdout == harness.run(program).stdout
    assert recording.values("total", "weigh:3") == [1, 2, 3] and recording.values("n", "spin") == [5, 10, 15]


def test_a_semaphore_that_is_mapped_twice_is_kept_from_the_kernel(guest, tmp_path):
    program = harness.compile_source(tmp_path, SEMAPHORE, "-O2", "-fuse-ld=lld")
    assert guest.record(tmp_path, "--max-hits", 1, "-e", "sdt_shop:sale arg1", program,
                        engine="auto").values("arg1") == [1]


def test_a_fetch_that_faults_is_no_loss(guest, tmp_path):
    program = harness.compile_source(tmp_path, BAD_POINTER, "-static")
    recording = guest.record(tmp_path, "-K", "-e", f"do_sys_openat2 name=+0({ARG2}):u64 if {ARG2} == 4096", program)
    assert recording.values("name") == [None] * 5 and recording.end["lost"] == 0


def test_the_largest_hit_arrives(guest, tmp_path):
    program = live.build(tmp_path, "servant.c")
    recording = guest.record(tmp_path, "--string-size", 4000, "-e", "greet text", program, "greet hello")
    assert recording.values("text") == ["hello"]


def test_attaching_amid_new_threads_misses_none(guest, tmp_path):
    relay = live.build(tmp_path, "relay.c")
    guest.shell(f"""mkfifo /run/input; {relay} 4 20000 </run/input >out & exec 3>/run/input; rm /run/input
        until [ -s out ]; do sleep 0.1; done
        {harness.probectl_path()} record -o hits.jsonl --max-hits 200 -e 'work chain turn' -p $!
        exec 3>&-; wait""", cwd=tmp_path)
    hits = [each["args"] for each in harness.read_records(tmp_path / "hits.jsonl") if each["type"] == "hit"]
    for chain in range(4):
        turns = [hit["turn"] for hit in hits if hit["chain"] == chain]
        assert turns and turns == list(range(turns[0], turns[0] + len(turns)))
    assert (tmp_path / "out").read_text() == "ready\n0 wrong\n"
