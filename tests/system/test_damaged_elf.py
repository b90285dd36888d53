"""A damaged file gets an answer or an error, never a crash or a hang.

Each case is made from its seed. PROBECTL_MUTANTS=FIRST:END tries other seeds than the first few.
"""
import os
import random
import re
import struct

import pytest

import harness
import processor

SEEDS = range(*map(int, os.environ.get("PROBECTL_MUTANTS", "0:12").split(":")))
BUILDS = [("inlined.c", "gcc", "-O2"), ("aggregates.c", "gcc", "-O0"), ("computed.c", "clang", "-O2"),
          ("bitfields.c", "gcc", "-O2 -gdwarf-4"), ("sdt.c", "gcc", "-O2"), ("cxx_names.cc", "g++", "-O2"),
          ("tail_calls.c", "gcc", "-O2"), ("struct_by_value.c", "clang", "-O0")]
READ_SECTIONS = re.compile(r"\.(debug_|eh_frame|gcc_except|symtab|strtab|dyn|note|gnu\.version|rela|text|shstrtab)")


def regions_of(data):
    """The (offset, size) of each part of an ELF file that probectl reads. The tree of DIEs counts several times."""
    segments_at, sections_at = struct.unpack_from("<QQ", data, 32)
    segment_size, segments, section_size, sections, names = struct.unpack_from("<5H", data, 54)
    headers = [struct.unpack_from("<I20xQQ", data, sections_at + i * section_size) for i in range(sections)]
    regions = [(0, 64), (segments_at, segments * segment_size), (sections_at, sections * section_size)]
    for name_at, offset, size in headers:
        start = headers[names][1] + name_at
        name = data[start:data.index(0, start)].decode()
        if size and READ_SECTIONS.match(name):
            regions += [(offset, size)] * (8 if name == ".debug_info" else 2 if name.startswith(".debug") else 1)
    return regions


def references_in(program):
    """Where each four-byte reference between DIEs is in the file, the DIE that holds it, and the DIE that it names."""
    start = int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", harness.run("readelf", "-SW", program).stdout)[1], 16)
    references, die = [], 0
    for line in harness.run("readelf", "--debug-dump=info", program).stdout.splitlines():
        if heading := re.match(r" <\d+><(\w+)>", line):
            die = int(heading[1], 16)
        elif reference := re.match(r" +<(\w+)> +DW_AT_\w+ *: <0x(\w+)>", line):
            references.append((start + int(reference[1], 16), die, int(reference[2], 16)))
    assert references
    return references


def tangle(data, references, chance):
    """Makes cycles, which random bytes seldom do: a type that holds itself, or a function that is its own origin."""
    data = bytearray(data)
    for at, die, _ in chance.sample(references, min(len(references), chance.choice([1, 4, 16]))):
        referrers = [other for _, other, target in references if target == die]
        struct.pack_into("<I", data, at, chance.choice([die, *chance.choice(references)[1:], *referrers[:2]]))
    return data


def damage(data, chance):
    regions, data = regions_of(data), bytearray(data)
    for offset, size in chance.sample(regions, chance.randint(1, 3)):
        for _ in range(chance.choice([1, 2, 4, 16])):
            at = offset + chance.randrange(size)
            elsewhere = offset + chance.randrange(size)
            patch = chance.choice([b"\0", b"\xff", b"\xff" * 8, chance.randbytes(1), bytes([data[at] ^ 1]),
                                   bytes([data[at] ^ 0x80]), data[elsewhere:elsewhere + 4]])[:len(data) - at]
            data[at:at + len(patch)] = patch
    return data[:chance.randrange(len(data))] if chance.random() < 0.03 else data


@pytest.mark.parametrize("source, compiler, flags", BUILDS)
def test_a_damaged_file_neither_crashes_nor_hangs(tmp_path, source, compiler, flags):
    program = harness.compile_file(tmp_path, harness.FIXTURES / source, *flags.split(), compiler=compiler)
    commands = [["funcs"], ["lines", "*"], ["vars", "--externs", f"{source};*"],
                ["add", "-n", "* $params", "*%return $retval"],
                ["record", "-n", "-e", "*()", "-e", f"{source};* $vars"],
                ["record", "-n", "--engine", processor.choose(x86_64="jump", arm64="ptrace"), "-e", "*"]]
    for command in commands:
        harness.probectl(command[0], "-x", program, *command[1:])
    data, references, failures = program.read_bytes(), references_in(program), []
    for seed in SEEDS:
        mutant = tmp_path / f"mutant{seed}"
        chance = random.Random(f"{source} {seed}")
        mutant.write_bytes(damage(data, chance) if seed % 3 else tangle(data, references, chance))
        results = [harness.probectl(command[0], "-q", "-x", mutant, *command[1:], status=None, timeout=30,
                                    env={"DEBUGINFOD_URLS": ""}) for command in commands]
        bad = [result for result in results if result.returncode not in (0, 1, 125)
               or re.search("Sanitizer|runtime error", result.stderr)
               or (result.returncode != 0 and "error: " not in result.stderr)]
        failures += bad[:1]
        if not bad:
            mutant.unlink()
    assert not failures, "\n".join(map(str, failures))


def test_a_line_table_that_cannot_be_read_gets_a_note(tmp_path):
    program = harness.compile_file(tmp_path, harness.FIXTURES / "isprime.c")
    harness.run("objcopy", "--dump-section", ".debug_line=lines", program, cwd=tmp_path)
    table = (tmp_path / "lines").read_bytes()
    (tmp_path / "lines").write_bytes(table[:4] + struct.pack("<H", 99) + table[6:])  # its version
    harness.run("objcopy", "--update-section", ".debug_line=lines", program, cwd=tmp_path)
    said = harness.probectl("vars", "-x", program, "isprime", status=None).stderr
    assert said.count("has a line table that is damaged") == 1
