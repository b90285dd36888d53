"""Rare DWARF operations, on debug info that is written here, byte by byte."""
import struct

import pytest

import processor
from harness import compile_file, record

TYPES = {"long": (5, 8), "int": (5, 4), "unsigned": (7, 4), "schar": (6, 1), "ulong": (7, 8), "double": (4, 8),
         "float": (4, 4), "wide": (5, 16)}
STACK_VALUE = ".byte 0x9f"
# The DWARF numbers of the first three arguments' registers, and DW_OP_breg of each.
FIRST, SECOND, THIRD = processor.choose(x86_64=(5, 4, 1), arm64=(0, 1, 2))
ARG1, ARG2, ARG3 = (f".byte 0x70 + {number}, 0" for number in (FIRST, SECOND, THIRD))


def ref(label):
    return f".uleb128 .L{label} - .Lunit"


def constant(kind, data, opcode=0xa4):
    return f".byte {opcode}; {ref(kind)}; .byte {len(data)}, {', '.join(map(str, data))}"


def convert(kind, opcode=0xa8):
    return f".byte {opcode}; {ref(kind)}"


# subject(-7, &pair, bits of 2.5) clears its first argument before the probed place. pair is {1.5f, -3}.
# name: (type, expression, value)
VARIABLES = {
    "entry": ("long", [f".byte 0xa3, 1, 0x50 + {FIRST}", STACK_VALUE], -7),
    "gnu_entry": ("long", [f".byte 0xf3, 2, 0x70 + {FIRST}, 10", STACK_VALUE], 3),
    "implicit": ("int", [".byte 0x9e, 4, 0xfe, 0xff, 0xff, 0xff"], -2),
    "loaded_float": ("double", [ARG2, f".byte 0xa6, 4; {ref('float')}", convert("double"), STACK_VALUE], 1.5),
    "float_sum": ("float", [ARG2, f".byte 0xf6, 4; {ref('float')}", constant("float", struct.pack("<f", 0.25), 0xf4),
                            ".byte 0x22", STACK_VALUE], 1.75),
    "reinterpreted": ("double", [ARG3, f".byte 0xa9; {ref('double')}", ".byte 0x1f", STACK_VALUE], -2.5),
    "truncated": ("long", [f".byte 0xa5, {THIRD}; {ref('double')}", convert("long", 0xf7), STACK_VALUE], 2),
    "compared": ("long", [f".byte 0xf5, {THIRD}; {ref('double')}", constant("double", struct.pack("<d", 3)),
                          ".byte 0x2d", STACK_VALUE], 1),
    "narrowed": ("long", [".byte 0x0a, 0x80, 0x01", convert("schar"), convert("long"), STACK_VALUE], -128),
    "unsigned_division": ("ulong", [".byte 0x09, 0xfe", convert("ulong"), ".byte 0x32", convert("ulong"), ".byte 0x1b",
                                    ".byte 0xa8, 0", STACK_VALUE], 2**63 - 1),
    "signed_remainder": ("long", [f".byte 0x70 + {SECOND}, 4", f".byte 0xa6, 4; {ref('int')}", ".byte 0x32",
                                  convert("int"), ".byte 0x1d", convert("long"), STACK_VALUE], -1),
    "wrapped": ("long", [constant("unsigned", b"\xff" * 4), constant("unsigned", b"\x02\0\0\0"), ".byte 0x22",
                         convert("long"), STACK_VALUE], 1),
    "widened": ("wide", [".byte 0x09, 0xfb", convert("long"), convert("wide"), STACK_VALUE], -5),
    "called": ("long", [".byte 0x36", ".byte 0x98; .short .Lsquare - .Lunit", ".byte 0x99; .long .Lsquare - .Lunit",
                        STACK_VALUE], 6**4),
    "of_variable": ("long", [".byte 0xfd; .long .Lentry - .Lunit", ".byte 0x19", STACK_VALUE], 7),
    "pointer": ("pointer", [".byte 0xa0; .long .Limplicit - .Lunit; .byte 0"], None),
    "gnu_pointer": ("pointer", [".byte 0xf2; .long .Lhalves - .Lunit; .byte 4"], None),
    "halves": ("ulong", [".byte 0x31, 0x9f, 0x93, 4", f".byte 0x70 + {SECOND}, 4, 0x93, 4"], (2**32 - 3) << 32 | 1),
    "too_wide": ("long", [constant("wide", b"\1" * 16), ".byte 0x12, 0x1e", convert("long"), STACK_VALUE], None),
    "unknown": ("long", [ARG1, ".byte 0x97, 0x22", STACK_VALUE], None),
}
BEHIND_POINTERS = {"*pointer": -2, "*gnu_pointer": -3}

ABBREVIATIONS = """
.uleb128 1, 0x11, 1, 0x03, 0x08, 0x25, 0x08, 0x13, 0x0b, 0x11, 0x01, 0x12, 0x07, 0, 0
.uleb128 2, 0x24, 0, 0x03, 0x08, 0x3e, 0x0b, 0x0b, 0x0b, 0, 0
.uleb128 3, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x07, 0, 0
.uleb128 4, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0
.uleb128 5, 0x0f, 0, 0x49, 0x13, 0, 0
.uleb128 6, 0x36, 0, 0x02, 0x18, 0, 0
.byte 0
"""

BITS = struct.unpack("<Q", struct.pack("<d", 2.5))[0]
SUBJECT, PLACE, MAIN = processor.choose(
    x86_64=("xor %edi, %edi; nop; ret", "subject+3",
            f"mov $-7, %rdi; lea pair(%rip), %rsi; movabs ${BITS}, %rdx; call subject; xor %eax, %eax; ret"),
    arm64=("mov x0, 0; nop; ret", "subject+8",
           f"mov x9, x30; mov x0, -7; adr x1, pair; mov x2, {BITS}; bl subject; ret x9"))
CODE = f"""
.text
subject: .cfi_startproc; {SUBJECT}; .cfi_endproc
.Lend: .type subject, @function; .size subject, . - subject
.globl main
main: {MAIN}
.data
pair: .float 1.5; .long -3
.section .note.GNU-stack
"""


def assembly():
    extent = ".quad subject, .Lend - subject"
    dies = [f'.byte 1; .string "subject.c", "GNU C17"; .byte 0x0c; {extent}']
    dies += [f'.L{name}: .byte 2; .string "{name}"; .byte {kind}, {size}' for name, (kind, size) in TYPES.items()]
    dies += [".Lpointer_type: .byte 5; .long .Lint - .Lunit", ".Lsquare: .byte 6, 2, 0x12, 0x1e",
             f'.byte 3; .string "subject"; {extent}']
    for name, (kind, operations, _) in VARIABLES.items():
        kind = "pointer_type" if kind == "pointer" else kind
        dies.append(f'.L{name}: .byte 4; .string "{name}"; .long .L{kind} - .Lunit; .uleb128 2f - 1f\n'
                    f'1: {"; ".join(operations)}\n2:')
    body = "\n".join(dies)
    return (f'{CODE}\n.section .debug_abbrev\n{ABBREVIATIONS}\n.section .debug_info\n'
            f'.Lunit: .long .Lunit_end - .Lunit - 4; .short 5; .byte 1, 8; .long 0\n{body}\n.byte 0, 0\n.Lunit_end:\n')


@pytest.fixture
def program(tmp_path):
    (tmp_path / "subject.s").write_text(assembly())
    return compile_file(tmp_path, tmp_path / "subject.s", "-g0", compiler="gcc", name="subject")


def test_each_rare_operation_gives_its_value_or_is_marked(tmp_path, program, engine):
    wanted = {name: value for name, (_, _, value) in VARIABLES.items()} | BEHIND_POINTERS
    hits = record(tmp_path, "-e", f"{PLACE} {' '.join(wanted)}", program, engine=engine).hits()
    assert [hit["args"] for hit in hits] == [wanted]
    assert set(hits[0]["notes"]) == {name for name, value in wanted.items() if value is None}
