"""No probe goes where a kernel or a loader would make it harmful."""
import re
import shutil

import pytest

import harness
import live
import processor
from harness import record

REWRITTEN_NOPS = bytes.fromhex("0f1f440000"), bytes.fromhex("66660f1f840000000000")
REWRITES_NOPS = processor.x86_64_only("only there do kernels rewrite a nop")
SEMAPHORE = """
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
volatile unsigned short shop_sale_semaphore __attribute__((section(".probes")));
int main(void) { for (int i = 1; i <= 3; i++) if (shop_sale_semaphore) STAP_PROBE1(shop, sale, i); }
"""


@pytest.fixture(scope="module")
def padded(tmp_path_factory):
    return live.build(tmp_path_factory.mktemp("padded"), "padded.c")


@REWRITES_NOPS
@pytest.mark.parametrize("command", [["record", "-n", "-e"], ["add", "-n"]], ids=["record", "add"])
@pytest.mark.parametrize("place", ["weigh:3", "spin", "spin+0", "spin+5"])
def test_no_definition_lies_on_a_nop_that_kernels_rewrite(padded, command, place):
    result = harness.probectl(command[0], "-x", padded, *command[1:], place)
    offsets = [int(offset, 16) for offset in re.findall(r":(0x[0-9a-f]+)", result.stdout)]
    assert offsets or "no event" in result.stderr
    code = padded.read_bytes()
    assert code.count(REWRITTEN_NOPS[0]) > 1
    assert not [offset for offset in offsets if code[offset:].startswith(REWRITTEN_NOPS)]


@REWRITES_NOPS
def test_a_site_that_leaves_the_padding_before_a_loop_keeps_its_count(tmp_path, padded, engine):
    recording = record(tmp_path, "-e", "weigh:3 total", "-e", "spin() n=$arg1", "-e", "spin+5 n=%di",
                       "-e", "bare() n=$arg1", padded, engine=engine)
    assert recording.stdout == harness.run(padded).stdout
    assert recording.values("total", "weigh:3") == [1, 2, 3]
    assert recording.values("n", "spin()") == recording.values("n", "spin+5") == [5, 10, 15]
    assert recording.values("n", "bare()") == [5, 10, 15] and recording.end["unpaired"] == 0


@processor.x86_64_only("no instruction of arm64 holds a whole address")
@pytest.mark.parametrize("flags", [[], ["-Wl,-Bsymbolic,-z,pack-relative-relocs"]], ids=["symbolic", "relative"])
def test_an_instruction_that_the_loader_relocates_is_passed(tmp_path, engine, flags):
    library = harness.compile_source(tmp_path, "long prices[] = { 5, 6, 7 }; long price(long i) { return prices[i]; }",
                                     "-O2", "-fno-pic", "-mcmodel=large", "-shared", "-Wl,-z,notext", *flags,
                                     name="libprices.so")
    program = harness.compile_source(tmp_path, "long price(long); int main(void) { return price(2); }", library)
    assert record(tmp_path, "-e", "price i", program, engine=engine, status=7).values("i") == [2]
    assert "text relocation" in record(tmp_path, "-e", "price+0", program, engine=engine, status=125).stderr


def test_a_semaphore_in_a_page_that_is_mapped_twice_is_left_to_ptrace(tmp_path):
    program = harness.compile_source(tmp_path, SEMAPHORE, "-O2", "-fuse-ld=lld")
    assert "semaphore" in record(tmp_path, "-e", "sdt_shop:sale arg1", program, status=125).stderr
    assert "semaphore" in harness.probectl("add", "-n", "-x", program, "sdt_shop:sale", status=1).stderr
    recording = record(tmp_path, "-e", "sdt_shop:sale arg1", program, engine="auto")
    assert recording.values("arg1") == [1, 2, 3] and recording.records[0]["engine"] == "ptrace"


def test_the_cure_for_that_semaphore_works(tmp_path):
    program = harness.compile_source(tmp_path, SEMAPHORE, "-O2", "-fuse-ld=lld", "-Wl,-z,separate-loadable-segments")
    assert record(tmp_path, "-e", "sdt_shop:sale arg1", program).values("arg1") == [1, 2, 3]


@pytest.mark.parametrize("section_before_main", [".text", ".rodata"])
def test_a_constant_in_the_segment_of_the_code_is_no_function(tmp_path, engine, section_before_main):
    """Assembly gives its table a size but no type. The bytes are a return on either processor."""
    source = r"""
        #include <stdio.h>
        __asm__(".section .rodata; .balign 4; table: .long 0xd65f03c0, 0xc3c3c3c3; .size table, 8; .text");
        extern const unsigned table[] __attribute__((visibility("hidden")));
        __attribute__((section(".late"))) int main(void) { printf("%x", table[0]); }"""
    (tmp_path / "late.ld").write_text(f"SECTIONS {{ .late : {{ *(.late) }} }} INSERT AFTER {section_before_main};")
    program = harness.compile_source(tmp_path, source, "-Wl,-z,noseparate-code", f"-Wl,-T,{tmp_path}/late.ld")
    assert "table" not in harness.probectl("funcs", "-x", program).stdout.split()
    recording = record(tmp_path, "-e", "[mt]a*", program, engine=engine)
    assert recording.stdout == "d65f03c0" and "table" not in recording.stderr


def test_a_function_among_the_constants_is_one(tmp_path, engine):
    source = r"""
        __asm__(".section .rodata; .balign 4; .type stray, @function; stray: nop; ret; .size stray, . - stray; .text");
        void stray(void) __attribute__((visibility("hidden")));
        int main(void) { stray(); stray(); }"""
    program = harness.compile_source(tmp_path, source, "-Wl,-z,noseparate-code")
    assert len(record(tmp_path, "-e", "stray", program, engine=engine).hits()) == 2


def test_code_in_a_writable_segment_is_left_to_ptrace(tmp_path):
    leave = processor.choose(x86_64='"syscall" : : "a"(60), "D"(0)', arm64='"mov x0, 0; mov x8, 93; svc 0"')
    source = f"void f(int n) {{}} void _start(void) {{ f(4); __asm__({leave}); }}"
    program = harness.compile_source(tmp_path, source, "-static", "-nostdlib", "-Wl,-N")
    assert "writable" in record(tmp_path, "-e", "f n", program, status=125).stderr
    assert record(tmp_path, "-e", "f n", program, engine="auto").values("n") == [4]


@pytest.mark.parametrize("setting", ["--use-largepages=on", "--use_largepages silent"])
def test_a_setting_that_moves_code_to_huge_pages_is_left_to_ptrace(tmp_path, tamperer, setting):
    node, wrapper = shutil.copy(tamperer, tmp_path / "node"), tmp_path / "wrapper"
    wrapper.write_text(f"#!/bin/sh\nexec {node} move 'call 2' {setting}\n")
    wrapper.chmod(0o755)
    for command in [node, "move", "call 2", *setting.split()], [wrapper]:
        words = "-x", node, "-e", "work number", *command
        assert "huge pages" in record(tmp_path, *words, status=125).stderr
        assert record(tmp_path, *words, engine="auto").values("number") == [2]
    assert record(tmp_path, "-e", "work number", tamperer, "call 2",
                  env={"NODE_OPTIONS": setting}).values("number") == [2]


def test_the_kernel_is_kept_off_another_tracers_breakpoint(tmp_path, tamperer):
    harness.need_engine("kernel")
    with live.Process(tamperer) as program:
        program.ask("")
        with live.attached(tmp_path, program.pid, "-e", "work+0 number", engine="ptrace") as first:
            assert "another tracer" in record(tmp_path, "-p", program.pid, "-e", "work+0", status=1).stderr
            assert program.ask("call 2") == "7"
            program.stdin.close()
            assert first.finish().values("number") == [2]


def test_an_inlined_copy_that_cannot_be_probed_does_not_take_its_host_along(tmp_path, engine):
    program = harness.compile_source(tmp_path, """
        volatile int sink;
        static inline __attribute__((always_inline)) void step_fail(void) { __builtin_trap(); }
        static inline __attribute__((always_inline)) void step_inner(int n) { sink = n; }
        __attribute__((noipa)) void step_outer(int n) { step_inner(n); if (n > 5) step_fail(); }
        int main(void) { step_outer(1); }""", "-O0")
    recording = record(tmp_path, "-e", "step_*", program, engine=engine)
    assert [hit["func"] for hit in recording.hits()] == ["step_outer", "step_inner"]
    assert re.search(r"note: step_fail \(at \S+\): skipped", recording.stderr)
