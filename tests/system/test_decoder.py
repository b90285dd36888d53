"""The arm64 decoder agrees with objdump: over whole libraries, and over words that no compiler would write."""
import random
import re
from pathlib import Path

import pytest

import disassembly
import harness

SOURCES = harness.TESTS.parent / "src"
OBJDUMP = "aarch64-linux-gnu-objdump"
NOP = 0xd503201f
UNLISTED = {"pstate", "tpidr_el0"}
# What Linux refuses or gets wrong, as measured on 6.1 and 6.12.
NOT_PROBED = (r"aut.*(sp|z|1716)|(ret|br|blr)a[ab]z?|(lda?|stl?)x[rp].?|casp.*|svc|brk|udf|msr|yield|wf[ei]|sevl?|csdb|"
              r"bc\..*")
PROBED = (r"b|bl|b\..*|[ct]bn?z|br|blr|ret|adrp?|nop|bti|paci[ab]sp|xpaclri|dmb|isb|ldar|stlr|cas|ldadd|swp|stp|add|"
          r"mov|fadd")


@pytest.fixture(scope="module")
def describe(tmp_path_factory):
    arch = SOURCES / "arch" / "aarch64"
    program = harness.compile_file(
        tmp_path_factory.mktemp("decoder"), harness.TESTS / "system/programs/describe_arm64.c", "-O1", "-D_GNU_SOURCE",
        "-fsanitize=undefined", "-fno-sanitize-recover=all", "-I", SOURCES, *sorted(arch.glob("decode/*.c")),
        arch / "regs/regs.c", arch / "probing.c")

    def describe(instructions):
        words = "".join(f"{each.address:x} {each.word:x}\n" for each in instructions)
        return harness.run(program, input=words).stdout.splitlines()
    return describe


def general(names):
    return {name for name in names if not name.startswith("v")}


def memory_faults(listed, size, offset, base):
    plain = re.fullmatch(r"\[(\w+)(?:, #(-?\w+))?\]!?", listed.bracket)
    if not plain or listed.is_("prfu?m|ldra[ab]|(ld|stz?)gm"):
        return
    expected = (plain[1], int(plain[2] or "0", 0), 16 if listed.name == "ldg" else listed.access_size)
    if (base, offset, size) != expected and not (listed.name == "ldg" and not size):
        yield f"accesses {(base, offset, size)}, not {expected}"


def faults_in(listed, description):
    numbers, reads, writes, base = description.split("|")
    is_unknown, flow, constant, loads, stores, size, offset, is_refused = map(int, numbers.split())
    reads, writes = set(reads.split()) - UNLISTED, set(writes.split()) - UNLISTED
    if is_unknown:
        yield "is not known"
        return
    if flow != listed.flow:
        yield f"has flow {flow}"
    if listed.is_scalable:
        results = set() if listed.is_("cterm..") else general(listed.written)
        if not (results == general(writes) and general(listed.read) <= reads):
            yield f"reads {general(reads)} and writes {general(writes)}"
        return
    if listed.target is not None and listed.name != "prfm" and constant != listed.target:
        yield f"goes to {constant:x}"
    immediate = re.fullmatch(r"[wx]\w+, (?:[wx]\w+, )?#(0x\w+)", listed.text)
    if immediate and constant and listed.is_("mov|ands?") and constant != int(immediate[1], 16):
        yield f"has the constant {constant:x}"
    if listed.is_("cpy.*|set[gpme].*|msr|smst.*|cfinv|[xa]+flag"):
        if not is_refused:
            yield "is not refused"
        return
    if (reads, writes) != (listed.read, listed.written):
        yield f"reads {reads} and writes {writes}"
    if (loads, stores) != listed.accesses:
        yield f"loads {loads} and stores {stores}"
    yield from memory_faults(listed, size, offset, base)
    is_literal = listed.target is not None and listed.is_("ldr|ldrsw|prfm")
    if (is_literal or listed.is_(NOT_PROBED)) and not is_refused or listed.is_(PROBED) and is_refused:
        yield f"has the refusal {is_refused}"


def disagreements(describe, instructions):
    return [f"{listed.word:08x} {listed.name} {listed.text}: {fault}"
            for listed, description in zip(instructions, describe(instructions), strict=True)
            for fault in faults_in(listed, description)]


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6"])
@pytest.mark.long
def test_every_instruction_of_a_library_is_decoded_as_objdump_shows_it(describe, name):
    harness.need_programs(OBJDUMP)
    paths = [Path(folder, name) for folder in ("/usr/aarch64-linux-gnu/lib", "/lib/aarch64-linux-gnu")]
    library = next((path for path in paths if path.exists()), None)
    harness.need(library, "libc6-arm64-cross is not installed")
    instructions = disassembly.parse(harness.run(OBJDUMP, "-d", library).stdout)
    assert len(instructions) > 20000
    # SME is left unknown, and so is never probed.
    assert [fault for fault in disagreements(describe, instructions)
            if not re.fullmatch(r"\w+ (ldr|str) za\[.*: is not known", fault)][:20] == []


def disassembled(folder, words):
    harness.need_programs(OBJDUMP)
    (folder / "words").write_bytes(words)
    return disassembly.parse(harness.run(OBJDUMP, "-D", "-b", "binary", "-m", "aarch64",
                                         "--adjust-vma=0x100000000000", "words", cwd=folder).stdout)


def test_every_hint_is_decoded_as_objdump_shows_it(describe, tmp_path):
    """Random words miss them, and only a library with branch protection has those that sign."""
    hints = disassembled(tmp_path, b"".join((NOP | number << 5).to_bytes(4, "little") for number in range(128)))
    named = [hint for hint in hints if hint.name != "hint"]
    assert {"paciasp", "autibsp", "bti"} <= {hint.name for hint in named}
    assert disagreements(describe, named) == []


def test_a_random_word_is_decoded_rightly_or_not_at_all(describe, tmp_path):
    instructions = disassembled(tmp_path, random.Random(1).randbytes(4 * 100000))
    faults = disagreements(describe, instructions)
    assert [fault for fault in faults if not fault.endswith("is not known")][:20] == []
    assert len(faults) < len(instructions) / 10
