"""Values and counts in programs that no fixture can hold: other languages, other compilers, other libraries."""
import re
import shutil

import pytest

import harness
import live
import processor
from harness import compile_source, probectl, record, run

FORTRAN = """module field
  integer :: heat(-1:1) = [7, 8, 9]
end module
program p
  use field
  integer :: v(3) = [10, 20, 30]
  integer :: g(2, 3) = reshape([11, 21, 12, 22, 13, 23], [2, 3])
  integer, allocatable :: later(:)
  real(16) :: quad = 1.5
  real(selected_real_kind(18)) :: extended = 2.5
  character(5) :: word = "hello"
  later = [4, 5]
  v(1) = g(1, 2) + heat(0) + int(quad + extended) + len_trim(word)
end program
"""


def test_fortran_has_its_own_bounds_order_and_floats(tmp_path, engine):
    program = compile_source(tmp_path, FORTRAN, compiler="gfortran", suffix=".f90")
    (hit,) = record(tmp_path, "-e", "program.f90:13 v first=v[1] heat low=heat[-1] g quad extended word later", program,
                    engine=engine).hits()
    assert hit["args"] == {"v": [10, 20, 30], "first": 10, "heat": [7, 8, 9], "low": 7, "quad": 1.5, "extended": 2.5,
                           "g": [[11, 21], [12, 22], [13, 23]], "word": "hello", "later": [4, 5]}


@processor.x86_64_only("gcc 16's output is kept as x86-64 assembly")
@pytest.mark.parametrize("name, spec, allowed", [("part_twice", "p.c:8 n", [[5]]),
                                                 ("stale_view", "p.c:7 left", [[999], [None]])])
def test_what_gcc_16_describes_differently(tmp_path, engine, name, spec, allowed):
    run("gcc", live.PROGRAMS / "gcc16" / f"{name}.s", "-o", "program", cwd=tmp_path)
    assert record(tmp_path, "-e", spec, "./program", engine=engine).values(spec.split()[1]) in allowed


def test_an_inlined_rust_function_has_its_note(tmp_path, engine):
    program = compile_source(tmp_path, """fn small(n: u32) -> u32 { if n > 3 { n * 7 } else { n + 1 } }
        fn main() { for i in 0..std::env::args().count() as u32 + 5 { println!("{}", small(i)); } }""",
                             "-O", suffix=".rs")
    recording = record(tmp_path, "-e", "small", program, engine=engine)
    assert len(recording.hits()) == 6 or "not counted exactly" in recording.notes


COUNTS = """int slots[64], other[64];
volatile int size = 32;
__attribute__((noinline)) void fill(int n)
{
    for (int i = 0; i < n; i++)
        slots[i] = i;
    for (int i = 0; i < n; i++)
        other[i] = 0;
}
__attribute__((noinline)) void descend(int n)
{
    size = n;
    if (n)
        descend(n - 1);
}
int main(void) { fill(size); descend(size); }
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("place, runs", [("program.c:6", 32), ("program.c:8", 32), ("descend", 33)])
def test_a_loop_that_was_widened_replaced_or_made_is_counted_or_noted(tmp_path, compiler, place, runs):
    recording = record(tmp_path, "-e", place, compile_source(tmp_path, COUNTS, "-O3", compiler=compiler), status=None)
    assert len(recording.hits()) == runs or re.search("count may be off|has no code of its own", recording.stderr)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_line_whose_test_left_the_loop_is_counted_or_noted(tmp_path, compiler):
    program = compile_source(tmp_path, """int puts(const char *); volatile int sink;
        int main(int argc, char **argv) {
            for (int i = 0; i < 50; i++) {
                sink = i;
                if (argc > 1) puts("verbose");
            }
        }""", "-O3", compiler=compiler)
    recording = record(tmp_path, "-e", "program.c:5", program)
    assert len(recording.hits()) == 50 or "count may be off" in recording.notes


def test_a_call_without_effect_and_a_repeated_statement_are_counted_or_noted(tmp_path):
    program = compile_source(tmp_path, """int state; volatile int sink;
        static __attribute__((noinline)) int square(int n) { return n * n; }
        __attribute__((noinline)) void step(int n) {
            if (n > 1) {
                sink = 1;
                state = 7;
            } else {
                sink = square(n) + square(n);
                state = 7;
            }
        }
        int main(int argc, char **argv) { step(argc); step(argc + 1); }""", "-Os")
    for place, runs in ("square", 2), ("program.c:6", 1), ("program.c:9", 1):
        recording = record(tmp_path, "-e", place, program, status=None)
        assert len(recording.hits()) == runs or re.search("count may be off|has no code of its own", recording.stderr)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_exported_function_inlined_without_a_trace_is_counted_or_noted(tmp_path, compiler):
    program = compile_source(tmp_path, """volatile long sink;
        int is_error(unsigned long code) { return code > -20UL; }
        int main(int argc, char **argv) {
            sink = is_error(argc & 7);
        }""", "-O2", compiler=compiler)
    recording = record(tmp_path, "-e", "is_error", program)
    assert len(recording.hits()) == 1 or re.search("count may be off|not counted exactly", recording.notes)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("second, is_merged", [("argc", True), ("argc + 1", False)])
def test_an_exported_function_without_effect_is_noted_if_a_call_is_gone(tmp_path, compiler, second, is_merged):
    program = compile_source(tmp_path, """volatile long sink;
        __attribute__((noinline)) int triple(int n) { return n * 3; }
        int main(int argc, char **argv) {
            sink = triple(argc);
            sink = triple(%s);
        }""" % second, "-O2", compiler=compiler)
    recording = record(tmp_path, "-e", "triple", program)
    assert len(recording.hits()) == 2 - is_merged
    assert ("no side effect" in recording.notes) == is_merged


def test_a_result_is_not_read_from_its_first_register_in_later_turns_of_a_loop(tmp_path):
    program = compile_source(tmp_path, """__attribute__((noipa)) int step_of(int count) { return count * 7; }
        __attribute__((noipa)) int add(int left, int right) { return left + right + 100; }
        __attribute__((noipa)) void spread(int *first, int *end) {
            int *at, step = step_of(end - first);
            for (at = first; at < end; at++)
                *at = add(*at, step);
        }
        int main(void) {
            int cells[3] = { 0 };
            spread(cells, cells + 3);
        }""", "-Os", compiler="gcc")
    hits = record(tmp_path, "-e", "spread:2 step", program).hits()
    assert hits and {hit["args"]["step"] for hit in hits} <= {21, None}


@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-Og"), ("clang", "-O0")])
@pytest.mark.parametrize("top, bottom", [("for (;;) {", "}"), ("while (1) {", "}"), ("do {", "} while (1);")])
def test_the_only_line_of_an_endless_loop_counts_each_turn(tmp_path, compiler, level, top, bottom):
    program = compile_source(tmp_path, """__attribute__((noinline)) int next(void) { static int n; return ++n; }
        int main(void) {
            %s
                if (next() == 3) break;
            %s
        }""" % (top, bottom), level, compiler=compiler)
    assert len(record(tmp_path, "-e", "main:2", program).hits()) == 3


def test_a_string_is_not_shown_as_a_later_store_cuts_it(tmp_path):
    program = compile_source(tmp_path, """#include <ctype.h>
        volatile long sink;
        __attribute__((noipa)) char *find_comment(char *text) { return text + 3; }
        static inline char *skip_blanks(char *text) { while (*text && isspace(*text)) text++; return text; }
        __attribute__((noipa)) void strip(char *text) {
            char *end = find_comment(text);
            *end = 0;
            text = skip_blanks(text);
            sink = find_comment(text) - end;
        }
        int main(void) { char line[] = "a=1; why"; strip(line); }""", "-O2", compiler="gcc")
    hit, = record(tmp_path, "-e", "strip:2 end", program).hits()
    assert hit["args"]["end"] in ("; why", None)


def test_an_extern_declaration_hides_a_parameter_from_its_block_s_first_line(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        int depth = 700;
        __attribute__((noinline)) void put(int value) { sink = value; }
        __attribute__((noinline)) void report(int depth) {
            put(depth);
            {
                extern int depth;
                put(depth);
            }
            put(depth);
        }
        int main(void) { report(sink + 5); }""", "-O2", compiler="gcc")
    assert [hit["args"] for hit in record(tmp_path, "-e", "report:4 depth", program).hits()] == [{"depth": 700}]


def test_a_function_whose_only_effect_is_an_assertion_is_noted(tmp_path):
    program = compile_source(tmp_path, """#include <assert.h>
        volatile long sink;
        static __attribute__((noinline)) int half(int n) { assert(n > 0); return n / 2; }
        int main(int argc, char **argv) { sink = half(argc); sink = half(argc + 3); }""", "-O2", compiler="clang")
    assert "no side effect" in record(tmp_path, "-e", "half", program).notes


@pytest.mark.parametrize("caller", ["static int wrap(int n) { return same(n); }",
                                    "static int wrap(int n) {\n    return ~same(n);\n}",
                                    "static int wrap(int n)\n{\nreturn same(n);\n}",
                                    "static int wrap(int n)\n{\nif (same(n)) sink++;\nreturn 0;\n}",
                                    "static int wrap(int n) {\n    return 3>same(n);\n}"])
@pytest.mark.parametrize("language", ["c", "c++"])
def test_a_call_inlined_without_a_trace_is_noted_however_it_is_written(tmp_path, caller, language):
    program = compile_source(tmp_path, "volatile int sink;\nint same(int n) { return n; }\n" + caller +
                             "\nint main(int argc, char **argv) { sink = wrap(argc); }", "-O2", "-x", language,
                             compiler="clang")
    recording = record(tmp_path, "-e", "same", program)
    assert len(recording.hits()) == 1 or "count may be off" in recording.notes or "inlined and" in recording.notes


def test_a_function_that_is_only_tail_called_has_no_note(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        __attribute__((noinline)) int kept(int n) { return sink = n; }
        __attribute__((noinline)) int pass_on(int n) { return kept(n + 1); }
        int main(int argc, char **argv) { pass_on(argc); }""", "-O2", compiler="clang")
    recording = record(tmp_path, "-e", "kept", program)
    assert len(recording.hits()) == 1 and "count may be off" not in recording.notes


def test_a_line_of_a_function_inlined_without_a_trace_is_counted_or_noted(tmp_path):
    program = compile_source(tmp_path, """struct bits { int buffer, live; } bits;
        void reset(struct bits *b) {
            b->live = 0;
            b->buffer = 0;
        }
        int main(void) { reset(&bits); bits.buffer = 66; bits.live = 8; }""", "-O2")
    recording = record(tmp_path, "-e", "program.c:4", program)
    assert len(recording.hits()) == 1 or "count may be off" in recording.notes


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_line_whose_macro_hides_a_test_is_counted_or_noted(tmp_path, compiler):
    program = compile_source(tmp_path, """#define Expect(condition) { if (!(condition)) complain(); }
        __attribute__((noinline, weak)) void complain(void) {}
        __attribute__((noinline, weak)) void find_zero(int *items, int count, int *found) {
            *found = -1;
            for (int i = 0; i < count; i++)
                if (items[i] == 0) { *found = i; break; }
            Expect(*found != -1);
        }
        int main(void) { int items[] = { 3, 0 }, found; find_zero(items, 2, &found); }""", "-O2", compiler=compiler)
    recording = record(tmp_path, "-e", "program.c:7", program)
    assert len(recording.hits()) == 1 or "count may be off" in recording.notes


def test_a_statement_that_ends_another_line_too_is_counted_or_noted(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        __attribute__((noipa)) int finish(int n) { return sink = n; }
        __attribute__((noipa)) int step(int kind, int n) {
            switch (kind) {
            case 1: sink = 1; n *= 3;
                    return finish(n);  /* first */
            case 2: sink = 2; n *= 3;
            case 0: return finish(n);
            }
            __builtin_unreachable();
        }
        int main(int argc, char **argv) { step(1, argc); step(0, argc); }""", "-Os")
    recording = record(tmp_path, "-e", "program.c:8", program)
    assert len(recording.hits()) == 1 or "count may be off" in recording.notes


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("line", [8, 13])
def test_a_line_in_the_common_end_of_two_inlined_functions_is_counted_or_noted(tmp_path, compiler, line):
    program = compile_source(tmp_path, """volatile int sink;
        __attribute__((noinline, weak)) void flush(int *file) { sink = *file; }
        __attribute__((noinline, weak)) void drain(int *file) { sink = -*file; }
        __attribute__((noinline, weak)) void release(int *file) { sink = 0; }
        void close_writer(int *file) {
            if (file[1]) flush(file);
            release(file + 2);
            release(file + 3);
            release(file); }
        void close_reader(int *file) {
            if (file[2]) drain(file);
            release(file + 2);
            release(file + 3);
            release(file); }
        __attribute__((noinline, flatten)) void close_any(int *f) { *f ? close_writer(f) : close_reader(f); }
        int files[2][4] = { { 0, 1, 1 }, { 1, 1, 1 } };
        int main(void) { close_any(files[0]); close_any(files[1]); }""", "-O2", compiler=compiler)
    recording = record(tmp_path, "-e", f"program.c:{line}", program)
    assert len(recording.hits()) == 1 or "count may be off" in recording.notes


def test_a_line_that_became_a_conditional_move_is_counted_or_noted(tmp_path):
    program = compile_source(tmp_path, """#include <locale.h>
        #include <stdio.h>
        static void print_number(char *out, int whole) {
            char text[26] = { 0 }, point = *localeconv()->decimal_point;
            int length = sprintf(text, "%d.345", whole);
            for (size_t i = 0; i < (size_t)length; i++) {
                if (text[i] == point) {
                    out[i] = '.';
                    continue;
                }
                out[i] = text[i];
            }
        }
        char out[32];
        int main(int argc, char **argv) { print_number(out, argc); return puts(out) < 0; }""", "-O2", "-flto")
    recording = record(tmp_path, "-e", "program.c:8", program, status=None)
    assert len(recording.hits()) == 1 or re.search("count may be off|has no code of its own", recording.stderr)


def test_the_last_turn_of_an_unrolled_loop_counts_though_it_is_a_tail_call(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        __attribute__((noinline, weak)) void load(int n) { sink = n; }
        __attribute__((noinline, weak)) void pop(void) { sink = 0; }
        __attribute__((noinline)) void load_all(void) {
            for (int i = 0; i < 3; i++) {
                load(i);
                pop();
            }
        }
        int main(void) { load_all(); }""", "-O2", compiler="clang")
    assert len(record(tmp_path, "-e", "program.c:7", program).hits()) == 3


def test_a_call_that_stays_a_call_has_no_note(tmp_path):
    program = compile_source(tmp_path, COUNTS, "-O2", "-fno-optimize-sibling-calls")
    recording = record(tmp_path, "-e", "descend", program)
    assert (len(recording.hits()), recording.notes) == (33, "")


def test_a_jump_that_the_engine_cannot_judge_is_counted(tmp_path, engine):
    program = compile_source(tmp_path, """
        __attribute__((noinline)) int run(void **table, long index) {
            if (!table[0]) { table[0] = &&one; table[1] = &&two; }
            goto *table[index];
            one: return 1;
            two: return 2;
        }
        int main(int argc, char **argv) { static void *table[2]; return run(table, argc) != 2; }""",
                             "-O2", compiler="clang")
    recording = record(tmp_path, "-e", "run%return $retval", program, engine=engine)
    assert recording.values("retval") == [2]
    assert ("1 jump went where" in recording.notes) == (engine == "kernel" and harness.AVOIDS_BPF)


@pytest.mark.parametrize("flags, compiler", [("-g1", "gcc"), ("-gline-tables-only", "clang")])
def test_debug_info_without_types_does_not_make_a_function_void(tmp_path, flags, compiler):
    program = compile_source(tmp_path, "int price(int n) { return n * -3; } int main(void) { return !price(2); }",
                             flags, compiler=compiler)
    assert record(tmp_path, "-e", "price%return $retval:s32", program).values("retval") == [-6]


def test_a_value_of_more_than_a_thousand_numbers_is_cut_and_says_so(tmp_path, engine):
    rows = ", ".join(f"r{number}[64]" for number in range(17))
    program = compile_source(tmp_path, f"""struct table {{ int id, {rows}, last; }} table = {{ 7, {{ 1, 2 }} }};
        int main(void) {{ return table.last; }}""")
    (hit,) = record(tmp_path, "-e", "main table", program, engine=engine).hits()
    assert (hit["args"]["table"]["id"], hit["args"]["table"]["r0"][:3]) == (7, [1, 2, 0])
    assert "too many members" in hit["notes"]["table.r16"]
    assert "id=7" in probectl("script", tmp_path / "recording.jsonl").stdout


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_the_lines_of_dropped_code_take_no_probe_and_name_no_frame(tmp_path, linker):
    body = "".join(f"sink = x + {number};\n" for number in range(900))
    program = compile_source(tmp_path, "volatile int sink;\nint main(void)\n{\nsink = 1;\nsink = 2;\n}\n"
                             f"void unused(int x) {{\n{body}}}\n",
                             "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}")
    assert record(tmp_path, "-g", "-e", "program.c:5", program).hits()[0]["stack"][0]["line"] == 5
    assert "has no code" not in probectl("add", "-n", "-x", program, "program.c:5").stderr
    assert "no line with code" in probectl("add", "-n", "-x", program, 'program.c;"sink = x + *"', status=1).stderr


def test_a_counter_that_openmp_never_counts_is_not_shown(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        int main(int argc, char **argv) {
        #pragma omp parallel for num_threads(1)
            for (int i = 0; i < argc + 2; i++) {
                sink = i;
            }
        }""", "-fopenmp", compiler="clang")
    assert record(tmp_path, "-e", "program.c:5 i", program).values("i") in ([0, 1, 2], [None] * 3)


def test_a_pointer_that_is_tagged_as_the_users_is_fetched_as_one(tmp_path):
    program = compile_source(tmp_path, """int put(char __attribute__((btf_type_tag("user"))) *theirs, char *ours)
        { return *theirs + *ours; } int main(void) { return 0; }""", compiler="clang")
    definition = probectl("add", "-n", "-x", program, "put theirs:string ours:string").stdout
    assert re.search(r"theirs=\S+:ustring ours=\S+:string", definition)


def test_only_the_kernel_engine_waits_for_a_float_to_reach_its_slot(tmp_path, engine):
    program = compile_source(tmp_path, "int half(double x) { return x / 2; } int main(void) { return half(1.5); }")
    (hit,) = record(tmp_path, "-g", "-e", "half x", program, engine=engine).hits()
    assert (hit["args"], hit["stack"][0]["offset"] == 0) == ({"x": 1.5}, engine != "kernel")


def test_a_dry_run_is_for_the_engine_that_was_named(tmp_path):
    program = compile_source(tmp_path, "int half(double x) { return x / 2; } int main(void) { return 0; }", "-O2")
    result = probectl("record", "-n", "--engine", "ptrace", "-e", "half x", program)
    assert re.fullmatch(r"breakpoint \S+:0x\w+ half\S*\n", result.stdout) and not result.said
    assert processor.choose(x86_64="%xmm0", arm64="%v0") in probectl("record", "-n", "-e", "half x", program).stderr


def shared_library(folder, name, source, *flags):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return compile_source(folder, source, "-shared", "-fPIC", *flags, name=name)


@pytest.mark.parametrize("rule", [
    pytest.param("hardware level", marks=processor.x86_64_only("glibc has no levels for arm64")),
    "inherited rpath", "linked origin", "$LIB"])
def test_a_library_is_found_where_the_loader_finds_it(tmp_path, engine, rule):
    home = f"lib/{processor.TRIPLE}" if rule == "$LIB" else "view"
    work = shared_library(tmp_path, f"{home}/libwork.so", "int work(int n) { return n + 1; }")
    if rule == "hardware level":
        (work.parent / "glibc-hwcaps/x86-64-v2").mkdir(parents=True)
        shutil.copy(work, work.parent / "glibc-hwcaps/x86-64-v2")
    inherits = rule == "inherited rpath"
    shared_library(tmp_path, "real/libinner.so", "int work(int); int inner(int n) { return work(n); }",
                   f"-L{home}", "-lwork", *([] if inherits else ["-Wl,-rpath,$ORIGIN"]))
    (tmp_path / home / "libinner.so").symlink_to(tmp_path / "real/libinner.so")
    shared_library(tmp_path, "libouter.so", "int inner(int); int outer(int n) { return inner(n); }", f"-L{home}",
                   "-linner", f"-Wl,-rpath,$ORIGIN/{'$LIB' if rule == '$LIB' else home}",
                   "-Wl,--disable-new-dtags" if inherits else "-Wl,--enable-new-dtags")
    program = compile_source(tmp_path, "int outer(int); int main(void) { return outer(41) != 42; }", "-L.", "-louter",
                             f"-Wl,-rpath,$ORIGIN,-rpath-link,{home}")
    assert record(tmp_path, "-e", "work n", program, engine=engine).values("n") == [41]


def test_musls_loader_is_its_library(tmp_path, engine):
    program = compile_source(tmp_path, '#include <stdlib.h>\nint main(void) { return !getenv("PATH"); }',
                             compiler="musl-gcc")
    assert "PATH" in record(tmp_path, "-e", "getenv name=$arg1:string", program, engine=engine).values("name")


ASYNC = """use std::{future::Future, hint::black_box, pin::Pin};
async fn unpolled(n: u32) -> u32 { n }
async fn inner(n: u32) -> u32 { black_box(n) }
async fn outer(n: u32) -> u32 { inner(n).await }
fn main() {
    black_box(unpolled(1));
    black_box(Box::pin(outer(2)) as Pin<Box<dyn Future<Output = u32>>>);
}
"""


@pytest.mark.parametrize("level, spec, said", [(2, "inner()", "futures cannot be followed"),
                                               (0, "unpolled()", "no code that polls"),
                                               (0, "outer%return", "record FUNC()")])
def test_an_async_fn_whose_futures_are_not_followed_says_so(tmp_path, level, spec, said):
    program = compile_source(tmp_path, ASYNC, f"-Copt-level={level}", "--edition=2021", suffix=".rs")
    assert said in record(tmp_path, "-e", spec, program, status=None).stderr
