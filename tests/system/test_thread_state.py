"""A thread that the tracer stops, steps or borrows for a system call goes on as it would have."""
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

import harness
from processor import IS_ARM64, has, only_if
from tracing import (BUILDERS, PROGRAMS, build, build_without_padding, last_words, pid_when_ready, status_of,
                     wait_until)


def call_of(tid):
    wait_until(lambda: status_of(tid, "State") == "S")
    return Path(f"/proc/{tid}/syscall").read_text().split()[0]


@BUILDERS
def test_each_signal_ends_one_wait_however_often_probectl_attaches(tracer, tmp_path, start, may_attach, builder):
    job = start(builder(tmp_path, "sleepers"))
    pid = pid_when_ready(job)
    napper = int(job.stdout.readline())
    first_call = call_of(napper)
    for _ in range(10):
        assert len(tracer.record(tmp_path, "--max-hits", 10, "-e", "mark n", "-p", pid).hits()) == 10
    assert call_of(napper) != first_call, "only restart_syscall sleeps for the rest of the time, and not all again"
    assert last_words(job) == "0 wrong, 0 still asleep\n"


@only_if(has("sve"), "only SVE's registers are lost at a system call")
def test_a_borrowed_thread_keeps_its_scalable_vectors(tracer, tmp_path, start, may_attach):
    job = start(build_without_padding(tmp_path, "vectors"))
    tracer.record(tmp_path, "--duration", "50ms", "-e", "main", "-p", pid_when_ready(job))
    assert last_words(job) == "0 wrong\n"


@pytest.mark.parametrize("flags", [[], ["-mno-outline-atomics"]] if IS_ARM64 else [[]], ids=str)
def test_atomic_and_wide_writes_are_each_seen_once(tracer, tmp_path, flags):
    watches = [word for name in ("counter", "swapped", "row.first", "row.second") for word in ("-e", f"{name}%write")]
    recording = tracer.record(tmp_path, *watches, build(tmp_path, "atomics", *flags))
    assert recording.stdout == "150 150 3\n"

    def written(name):
        return [hit["args"]["new"] for hit in recording.hits(f"{name}%write")]

    assert (len(written("counter")), max(written("counter"))) == (150, 150)
    assert (written("swapped"), written("row.first"), written("row.second")) == ([1, 2, 3], [1, -2], [-1])


@only_if(IS_ARM64, "x86-64's compare-and-swap never fails spuriously")
def test_a_weak_swap_that_is_tried_in_two_places_fails_once_in_each(tracer, tmp_path):
    source = r"""
    #include <stdatomic.h>
    #include <stdio.h>
    atomic_int lock;
    #define TRY_LOCK() atomic_compare_exchange_weak(&lock, &(int){ 0 }, 1)
    int main(void)
    {
        int failures = 0;
        while (!TRY_LOCK() && (failures++, !TRY_LOCK()))
            failures++;
        printf("%d\n", failures);
    }"""
    program = harness.compile_source(tmp_path, source, "-O2", "-mno-outline-atomics")
    recording = tracer.record(tmp_path, "-e", "lock%write", program)
    assert recording.values("new") == [1]
    assert int(recording.stdout) <= 4  # an interrupt may add a failure of its own


def test_a_watched_store_that_is_probed_faults_and_meets_signals_is_seen_once(tracer, tmp_path):
    program = build(tmp_path, "stores", "-no-pie")
    recording = tracer.record(tmp_path, "-e", "w=page.word%write", "-e", "p=store+0", program)
    assert recording.stdout == "1 fault, signals came\n"
    assert recording.values("new", "w") == list(range(1, 201))
    assert len(recording.hits("p")) == 201  # the store that faults is run again


@only_if(IS_ARM64, "a detour on x86-64 always jumps back")
def test_probes_that_are_too_far_apart_for_a_branch_all_work(tracer, tmp_path):
    source = r"""
        long near(long), far(long);
        #define FUNCTION(name) ".type " #name ", @function\n" #name ": add x0, x0, 1\n ret\n.size " #name ", 8\n"
        __asm__(".text\n" FUNCTION(near) ".section .far, \"ax\"\n" FUNCTION(far) ".text");
        int main(void) { return far(near(far(0))) != 3; }
    """
    program = harness.compile_source(tmp_path, source, "-no-pie", "-Wl,--section-start=.far=0x10400000")
    hits = tracer.record(tmp_path, "-e", "near n=%x0", "-e", "far n=%x0", program).hits()
    assert [hit["args"]["n"] for hit in hits] == [0, 1, 2]


@only_if(has("bti") and has("paca"), "it takes BTI and pointer authentication")
@pytest.mark.parametrize("flags", [[], ["-DSIGNS_CALLS"]], ids=["padding", "signed calls"])
def test_every_kind_of_indirect_branch_lands_where_bti_is_enforced(tracer, tmp_path, flags):
    harness.need_programs("objdump")
    library = harness.compile_file(tmp_path, PROGRAMS / "guarded.c", "-shared", "-nostartfiles", "-Wl,-z,force-bti",
                                   *flags, name="guarded.so")
    program = harness.compile_source(tmp_path, """
        long tour(long);
        int main(int argc, char **argv) { return ((long (*)(long))((char *)tour + 4 * (argc - 1)))(0) != 3; }
    """, library)
    harness.run(program, "past the landing pad", status=-signal.SIGILL)
    addresses = re.findall(r"^ +([0-9a-f]+):\t", harness.run("objdump", "-d", library).stdout, re.MULTILINE)
    probes = [word for address in addresses for word in ("-e", f"0x{address}")]
    counts = Counter(hit["probe"] for hit in tracer.record(tmp_path, "-x", library, *probes, program).hits())
    assert Counter(counts.values()) == {1: len(addresses) - 3, 3: 3}
