"""arm64: places that the kernel would take and that would harm the program, and code with branch protection."""
import re

import pytest

import harness
import live
import processor
from harness import probectl, record

SOURCE = live.PROGRAMS / "arm64/delicate.c"
RIGHT_OUTPUT = "13 1 126 3.0\n"
CAUSES = {"add_exclusively": "exclusive", "replace": "exclusive", "add_forty": "literal", "halve": "literal"}
HAS_PAC = processor.only_if(processor.has("paca"), "it has no pointer authentication")


@pytest.fixture(scope="module")
def delicate(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("delicate"), SOURCE, "-march=armv8-a", "-mno-outline-atomics")


@pytest.fixture(scope="module")
def hazards(delicate):
    """For each function, the addresses from an exclusive load to its store, and those of literal loads."""
    found, is_exclusive = {}, False
    for line in harness.run("objdump", "-d", "--no-show-raw-insn", delicate).stdout.splitlines():
        if label := re.fullmatch(r"\w+ <(.*)>:", line):
            addresses = found[label[1]] = []
        elif code := re.match(r" +(\w+):\t(\S+)(.*)", line):
            is_exclusive |= code[2] in ("ldxr", "ldaxr")
            if is_exclusive or re.search(r"<(forty|half)>", code[3]):
                addresses.append(int(code[1], 16))
            is_exclusive &= code[2] not in ("stxr", "stlxr")
    assert [len(found[function]) for function in CAUSES] == [3, 4, 1, 1]
    return {function: found[function] for function in CAUSES}


def assert_moved_or_refused(program, hazards, engine, place, function):
    planned = probectl("record", "-n", "--engine", engine, "-e", place, program, status=None)
    if planned.returncode != 0:
        assert CAUSES[function] in planned.stderr.replace(function, ""), planned
        return
    # In this file, an address is its own offset.
    offsets = {int(offset, 16) for offset in re.findall(r":(0x[0-9a-f]+)", planned.stdout)}
    assert offsets and not offsets & set(hazards[function]), planned
    recording = record(program.parent, "-e", place, program, engine=engine)
    # A store may fail for a reason of its own, and the loop then turns again.
    assert recording.stdout == RIGHT_OUTPUT and len(recording.hits()) >= (1 if function == "replace" else 3)


@pytest.mark.parametrize("function", CAUSES)
def test_a_delicate_address_is_moved_or_refused(delicate, hazards, engine, function):
    for address in hazards[function]:
        assert_moved_or_refused(delicate, hazards, engine, hex(address), function)


@pytest.mark.parametrize("function, comment", [
    ("add_exclusively", "load"), ("add_exclusively", "change"), ("add_exclusively", "store"),
    ("add_forty", "integer literal"), ("halve", "float literal")])
def test_a_delicate_line_is_moved_or_refused(delicate, hazards, engine, function, comment):
    line = SOURCE.read_text().partition(f"/* {comment} */")[0].count("\n") + 1
    assert_moved_or_refused(delicate, hazards, engine, f"{SOURCE.name}:{line}", function)


def test_a_function_that_starts_delicately_has_all_its_calls(tmp_path, delicate, engine):
    recording = record(tmp_path, "-e", "add_exclusively() by", "-e", "replace() new", "-e", "add_forty() n",
                       "-e", "halve n", delicate, engine=engine)
    assert recording.stdout == RIGHT_OUTPUT
    assert [(*call["args"].values(), call["retval"]) for call in recording.hits() if call["type"] == "call"] == [
        (1, 1), (10, 0), (1, 41), (2, 3), (10, 1), (2, 42), (3, 13), (10, 0), (3, 43)]
    assert recording.values("n", "halve") == [1, 2, 3]


def test_every_line_can_be_probed_at_once(tmp_path, delicate, engine):
    recording = record(tmp_path, "-e", f"{SOURCE.name}:*", delicate, engine=engine)
    assert recording.stdout == RIGHT_OUTPUT
    assert {hit["func"] for hit in recording.hits()} == {"main", *CAUSES}


def test_no_added_probe_is_on_a_delicate_address(delicate, hazards):
    definitions = probectl("add", "-n", "-x", delicate, *CAUSES, f"{SOURCE.name}:*").stdout
    offsets = {int(offset, 16) for offset in re.findall(r":(0x[0-9a-f]+)", definitions)}
    assert len(offsets) > len(CAUSES) and offsets.isdisjoint(sum(hazards.values(), []))


NESTED = """#include "fixture.h"
OPAQUE void leaf(void) { sink = 0; }
OPAQUE int inner(int n)
{
    leaf();
    sink = n;
    return n + 1;
}
OPAQUE int outer(int n) { return inner(n) * 2; }
int main(void) { return outer(20) != 42; }
"""


@HAS_PAC
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O2 -mbranch-protection=standard"), ("clang", "-O2 -mbranch-protection=standard"),
    ("gcc", "-O0 -mbranch-protection=pac-ret+leaf+b-key"), ("clang", "-O0 -mbranch-protection=pac-ret+leaf"),
    ("gcc", "-O2 -mbranch-protection=standard -march=armv8.3-a")])
def test_a_stack_goes_through_signed_return_addresses(tmp_path, engine, compiler, flags):
    program = harness.compile_source(tmp_path, NESTED, *flags.split(), compiler=compiler)
    places = {"leaf": 0, "inner": 1, "inner:3": 1, "inner()": 1, "inner%return": 1}
    recording = record(tmp_path, "-g", *(f"-e{place}" for place in places), program, engine=engine)
    for place, first in places.items():
        hit, = recording.hits(place)
        names = [frame["symbol"] for frame in hit["stack"]]
        assert names[:4 - first] == ["leaf", "inner", "outer", "main"][first:] and "notes" not in hit, place
        assert all(int(frame["address"], 16) < 2**48 for frame in hit["stack"]), place
    assert recording.hits("inner()")[0]["retval"] == 21


@processor.only_if(processor.has("bti"), "it has no BTI")
def test_calls_through_pointers_land_where_bti_is_enforced(tmp_path, engine):
    """Debian 12's start files have no landing pads, and one such file turns BTI off for all that it is linked with."""
    flags = "-O2", "-mbranch-protection=standard", "-shared", "-fPIC", "-nostdlib", "-Wl,-Bsymbolic"
    library = harness.compile_source(tmp_path, """
        int twice(int n) { return 2 * n; }
        int apply(int (*function)(int), int n) { return function(n) + 1; }
        int hand_over(int n) { return twice(n); }""", *flags, name="lib.so")
    assert "BTI" in harness.run("readelf", "-n", library).stdout
    program = harness.compile_source(tmp_path, """
        int twice(int), apply(int (*)(int), int), hand_over(int);
        int main(void) { return apply(twice, 3) + hand_over(4); }""", library)
    recording = record(tmp_path, "-x", library, "-e", "twice() n", "-e", "apply() n", "-e", "hand_over() n", program,
                       engine=engine, status=15)
    assert [(call["func"], call["retval"]) for call in recording.hits()] == [
        ("twice", 6), ("apply", 7), ("twice", 8), ("hand_over", 8)]


def test_the_jump_engine_is_refused_with_the_cause(tmp_path, delicate):
    assert "no jump engine for arm64" in record(tmp_path, "-e", "halve", delicate, engine="jump", status=125).stderr


@pytest.mark.parametrize("link_flags", ["", "-w", "-s -w"])
def test_a_preempted_goroutine_does_not_hit_a_probe_again(tmp_path, engine, link_flags):
    program = harness.compile_go(tmp_path, live.PROGRAMS / "arm64/restarted.go", f"-ldflags={link_flags}")
    assert len(record(tmp_path, "-e", "main.bump", program, engine=engine).hits()) == 300
