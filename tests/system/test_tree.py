"""--format tree."""
import re

import pytest

import harness
import live
from harness import probectl, record
from made_recordings import REQUEST_SITES, lasting, moment, requests, site, stack, write

CALLS = [word for name in ("fib", "ping", "pong", "nap", "split") for word in ("-e", f"{name}() n")]
SITES = [site("a"), site("b"), site("c"), site("mark", "hit")]
A, B, C, MARK = range(4)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("calls"), "calls.c")


def threads_of(tree):
    """For each thread's id or goroutine's address, its lines as (depth, text)."""
    threads = {}
    for line in tree.splitlines():
        if heading := re.fullmatch(r"\S+/(\d+)(?: in process \d+| goroutine (0x\w+))?", line):
            lines = threads.setdefault(heading[2] or int(heading[1]), [])
        elif row := re.fullmatch(r" *\d+\.\d{6} .{8}  ((?:  )*)(.*)", line):
            lines.append((len(row[1]) // 2, row[2]))
    return threads


def told_by(result):
    threads = {}
    for tid, depth, call in re.findall(r"(?m)^(\d+) (\d+) (\w+\(.*)", result.stdout):
        threads.setdefault(int(tid), []).append((int(depth), call))
    return threads


def without_results(threads):
    return {tid: [(depth, text.partition(" = ")[0]) for depth, text in lines] for tid, lines in threads.items()}


def tree_of(folder, records, *options, sites=SITES, **totals):
    recording = write(folder / "made.jsonl", sites, records, **totals)
    return probectl("script", "--format", "tree", *options, recording).stdout


def test_a_live_tree_is_the_one_that_the_program_tells(tmp_path, program, engine):
    result = probectl("record", "--engine", engine, "--format", "tree", "-o", tmp_path / "tree", *CALLS, program)
    tree = (tmp_path / "tree").read_text()
    assert len(told_by(result)) == 3
    assert without_results(threads_of(tree)) == told_by(result)
    assert "fib(n=4) = 3\n" in tree and tree.count(") = 8\n") == 4
    assert re.search(r"\d(ms|\.\ds)  nap\(n=30\) = 30\n", tree)


def test_what_an_option_leaves_out_is_counted(tmp_path, program, engine):
    recording = record(tmp_path, *CALLS, program, engine=engine)
    told, script = told_by(recording), ("script", "--format", "tree", tmp_path / "recording.jsonl")
    shallow = probectl(*script, "--depth", 2).stdout
    assert without_results(threads_of(shallow)) == {tid: [each for each in told[tid] if each[0] < 2] for tid in told}
    deep = sum(depth >= 2 for lines in told.values() for depth, _ in lines)
    assert shallow.endswith(f"\n\nleft out by --depth 2: {deep} calls\n")

    slow = probectl(*script, "--min-duration", "30ms").stdout
    short = sum(call["duration_ns"] < 30e6 for call in recording.hits())
    assert "nap(n=30)" in slow and slow.endswith(f"left out by --min-duration 30.0ms: {short} calls\n")
    assert sum(map(len, threads_of(slow).values())) == len(recording.hits()) - short


def live_tree(folder, engine, *words, **options):
    probectl("record", "--engine", engine, "--format", "tree", "-o", folder / "tree", *words, **options)
    return threads_of((folder / "tree").read_text())


def test_a_call_that_is_left_unseen_holds_its_callees_and_no_more(tmp_path, engine):
    source = """#include <setjmp.h>
        #include <signal.h>
        #include <stdlib.h>
        #include "fixture.h"
        static jmp_buf back;
        OPAQUE void leaf(int n) { sink = n; }
        OPAQUE void jumper(void) { leaf(1); longjmp(back, 1); }
        OPAQUE int away(const char *text) { leaf(3); return system(text); }
        OPAQUE void crash(void) { leaf(4); raise(SIGKILL); sink = 0; }
        int main(void)
        {
            if (!setjmp(back))
                jumper();
            leaf(2);
            HIDE(&away)(NULL);
            crash();
            return 0;
        }"""
    program = harness.compile_source(tmp_path, source, "-O2")
    probes = [word for name in ("main", "jumper", "away", "crash") for word in ("-e", f"{name}() $pid")]
    lines, = live_tree(tmp_path, engine, *probes, "-e", "leaf n", program, status=137).values()
    assert [(depth, re.sub(r"\(.*?\)|: .*", "", text)) for depth, text in lines] == [
        (0, "main <unfinished"), (1, "jumper <unfinished"), (2, "leaf n=1"), (1, "leaf n=2"),
        (1, "away = <unreachable"), (2, "leaf n=3"), (1, "crash <unfinished"), (2, "leaf n=4")]


def test_each_goroutine_has_its_own_tree(tmp_path, engine):
    (tmp_path / "turns.go").write_text("""package main
        import "runtime"
        //go:noinline
        func step(id int) int { return id }
        //go:noinline
        func mark(id int) int { return id }
        //go:noinline
        func work(id int) int {
            sum := step(id)
            runtime.Gosched()
            return sum + mark(id) + step(id)
        }
        func main() {
            runtime.GOMAXPROCS(1)
            done := make(chan int)
            for id := 0; id < 3; id++ { go func(id int) { done <- work(id) }(id) }
            for id := 0; id < 3; id++ { <-done }
        }""")
    program = harness.compile_go(tmp_path, "turns.go")
    threads = live_tree(tmp_path, engine, "-e", "main.work() id", "-e", "main.step() id", "-e", "main.mark id", program)
    assert sorted(without_results(threads).values()) == [
        [(0, f"main.work(id={n})"), (1, f"main.step(id={n})"), (1, f"main.mark id={n}"), (1, f"main.step(id={n})")]
        for n in range(3)]


def test_hits_and_losses_stand_in_their_places(tmp_path):
    records = [moment(MARK, 1000), moment(MARK, 2000), lasting(B, 3000, 4000), {"type": "lost", "ns": 5000, "count": 9},
               lasting(C, None, 6000), moment(MARK, 7000), lasting(B, 2000, 7000), lasting(A, 2000, 7000),
               lasting(C, 8000, 12_000_000_000)]
    assert tree_of(tmp_path, records, lost=9) == """app/1
 0.000001           mark
 0.000002    5.0us  a()
 0.000002    5.0us    b()
 0.000002               mark
 0.000003    1.0us      b()
 0.000005               <9 lost>
 0.000006               c() <duration unknown>
 0.000007               mark
 0.000008    12.0s  c()
"""


def test_calls_of_coroutines_are_not_put_within_one_another(tmp_path):
    records = [lasting(C, 20, 30), lasting(C, 50, 60), lasting(A, 10, 70), lasting(C, 75, 80), lasting(B, 40, 90),
               lasting(A, 0, 100)]
    tree = tree_of(tmp_path, records)
    assert threads_of(tree) == {1: [(0, "a()"), (1, "a()"), (2, "c()"), (1, "b() <overlaps>"),
                                    (2, "c() <caller unsure>"), (2, "c()")]}
    assert "\n1 call began during another and outlasted it" in tree


def test_spans_and_unfinished_calls_stand_in_their_places(tmp_path):
    def unfinished(why):
        return {"type": "unfinished", "why": why}

    records = [lasting(B, 10, 40), lasting(4, 25, 60, "span"), lasting(C, 20, 90) | unfinished("left by longjmp"),
               lasting(A, 0, 90) | unfinished("killed"), lasting(B, 50, 90) | unfinished("killed")]
    sites = [*SITES, site("job", "span")]
    a, b, c = "a() <unfinished: killed>", "b() <unfinished: killed>", "c() <unfinished: left by longjmp>"
    assert threads_of(tree_of(tmp_path, records, sites=sites)) == {
        1: [(0, a), (1, "b()"), (2, c), (3, "job <span>"), (1, b)]}
    assert threads_of(tree_of(tmp_path, records, "--min-duration", "1s", sites=sites)) == {1: [(0, a), (1, b)]}
    del records[2]
    assert threads_of(tree_of(tmp_path, records, "--unfinished", sites=sites)) == {1: [(0, a), (1, b)]}


def test_the_time_is_that_of_a_calls_beginning_in_each_style(tmp_path):
    records = [lasting(B, 5000, 6000), lasting(A, 2000, 9000), lasting(A, 1000, 9500, tid=2)]
    recording = write(tmp_path / "made.jsonl", SITES, records)

    def times(style):
        tree = probectl("script", "--format", "tree", "--time", style, recording, env={"TZ": "UTC"}).stdout
        return re.findall(r"(?m)^[\d:.]+", tree)

    assert times("wall") == ["22:13:20.000002", "22:13:20.000005", "22:13:20.000001"]
    assert times("delta") == ["0.000002", "0.000003", "0.000001"]


def test_a_stack_has_the_frames_that_the_enclosing_call_lacks(tmp_path):
    records = [lasting(B, 2, 3, stack=stack("b", "helper", "a", "main")), lasting(A, 1, 4, stack=stack("a", "main"))]
    assert [line[19:] for line in tree_of(tmp_path, records).splitlines()[1:]] == [
        "a()", "    from main+0x0 (app)", "  b()", "      from helper+0x0 (app)", "      from a+0x0 (app)"]


def test_deep_recursion_is_numbered_rather_than_indented(tmp_path):
    lines = tree_of(tmp_path, [lasting(A, depth, 10000 - depth) for depth in reversed(range(3000))]).splitlines()
    assert len(lines) == 3001 and lines[-1].endswith("  [3000] a()") and max(map(len, lines)) < 120


def test_more_calls_than_fit_in_memory_come_out_in_order(tmp_path):
    count = 40000
    recording = write(tmp_path / "many.jsonl", REQUEST_SITES, requests(count))
    (scratch := tmp_path / "scratch").mkdir()
    tree = probectl("script", "--format", "tree", recording, env={"TMPDIR": str(scratch)}).stdout
    steps = [(2, f"step(n={step})") for step in range(3)]
    assert threads_of(tree) == {
        tid: [(0, "serve()")] + [line for n in range(tid - 1, count, 4) for line in [(1, f"request(n={n})"), *steps]]
        for tid in range(1, 5)}
    assert list(scratch.iterdir()) == []
    refused = probectl("script", "--format", "tree", recording, env={"TMPDIR": str(tmp_path / "none")}, status=1)
    assert f"temporary file in {tmp_path}/none" in refused.stderr and "set TMPDIR" in refused.stderr
