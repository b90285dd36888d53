"""Small programs that show a habit of a compiler or a linker, for workarounds that no fixture needs."""
import pytest

from harness import compile_source, record, run

CLASSES = """struct Owner { long n; ~Owner() {} };
    struct Plain { long n; ~Plain() = default; };
    struct Copied { long n; Copied(long n) : n(n) {} Copied(const Copied &other, int = 0) : n(other.n) {} };
    Owner owner() { return Owner{ 7 }; }
    Plain plain() { return Plain{ 7 }; }
    Copied copied() { return Copied{ 7 }; }
    int main() { return owner().n + plain().n + copied().n != 21; }"""


@pytest.mark.parametrize("flags, function, may_decline", [([], "owner", False), ([], "plain", False),
                                                          ([], "copied", True),
                                                          (["-gdwarf-4", "-gstrict-dwarf"], "plain", True)])
def test_a_class_is_returned_as_its_methods_imply(tmp_path, flags, function, may_decline):
    program = compile_source(tmp_path, CLASSES, *flags, compiler="g++", suffix=".cc")
    (result,) = record(tmp_path, "-e", f"{function}%return result=$retval", program).values("result")
    assert result == {"n": 7} or (may_decline and result is None)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_int128_that_misses_the_last_register_is_not_guessed(tmp_path, compiler):
    program = compile_source(tmp_path, """volatile long sink;
        __attribute__((noinline)) void crowded(long a, long b, long c, long d, long e, __int128 wide, long after)
        { sink = wide + after; }
        int main(void) { crowded(1, 2, 3, 4, 5, 6, 7); }""", "-O1", compiler=compiler)
    (hit,) = record(tmp_path, "-e", "crowded wide after", program, engine="ptrace").hits()
    assert hit["args"]["wide"] in (6, None) and hit["args"]["after"] in (7, None)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_functions_thread_local_is_known_by_its_symbol(tmp_path, compiler):
    program = compile_source(tmp_path, """int count(void) {
            static __thread int calls = 40;
            return ++calls;
        }
        int main(void) { return count() != 41; }""", compiler=compiler)
    assert record(tmp_path, "-e", "program.c:3 calls", program, engine="ptrace").values("calls") == [40]


def test_a_register_that_the_callee_leaves_alone_keeps_its_variable(tmp_path):
    program = compile_source(tmp_path, """volatile int sink = 3;
        static __attribute__((noinline)) void tick(void) { sink++; }
        __attribute__((noinline)) int work(int n) {
            int triple = n * sink;
            tick();
            sink = triple;
            tick();
            return triple;
        }
        int main(int argc, char **argv) { return work(argc + 1) != 6; }""", "-O2", "-fno-var-tracking", compiler="gcc")
    assert record(tmp_path, "-e", "program.c:8 triple", program).values("triple") == [6]


def test_a_function_that_mold_folded_without_a_symbol_is_noted(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        static __attribute__((noinline)) int first(int n) { sink = n; return n + 1; }
        static __attribute__((noinline)) int second(int n) { sink = n; return n + 1; }
        int main(int argc, char **argv) { return first(argc) + second(argc) != 4; }""",
                             "-O1", "-ffunction-sections", "-fuse-ld=mold", "-Wl,--icf=all,--gc-sections",
                             compiler="gcc")
    recording = record(tmp_path, "-e", "first", program)
    assert len(recording.hits()) == 1 or "merged it with a function" in recording.stderr


@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_a_function_that_gcc_folded_has_its_own_parameters_and_result(tmp_path, flags):
    program = compile_source(tmp_path, """struct point { int x, y; } point = { 1, 2 };
        struct size { int width, height; } size = { 3, 4 };
        volatile long sink;
        static __attribute__((noinline)) struct point *move(struct point *p, int by) { sink = by + (long)p; return p; }
        static __attribute__((noinline)) struct size *grow(struct size *p, int n) { sink = n + (long)p; return p; }
        int main(int argc, char **argv) { move(&point + argc - 1, argc); return !grow(&size + argc - 1, argc + 1); }""",
                             "-O2", "-fno-ipa-cp", *flags, compiler="gcc")
    for function, spec, values in [("move", "by p->x", {"by": 1, "x": 1}),
                                   ("grow", "n p->width", {"n": 2, "width": 3})]:
        recording = record(tmp_path, "-e", f"{function} {spec}", program)
        assert values in [hit["args"] for hit in recording.hits()] and "merged it with a function" in recording.stderr
    assert record(tmp_path, "-e", "grow%return $retval->height", program).values("height")[-1] == 4


def test_a_name_is_found_in_a_unit_that_keeps_its_strings_in_its_dies(tmp_path):
    shared = "extern volatile int sink; static inline __attribute__((always_inline)) void store(int n) { sink = n; }\n"
    (tmp_path / "other.c").write_text(shared + "void other(void) { store(2); }")
    run("gcc", "-g", "-fno-merge-debug-strings", "-c", "other.c", cwd=tmp_path)
    program = compile_source(tmp_path, shared + "volatile int sink; void other(); int main() { store(1); other(); }",
                             tmp_path / "other.o", compiler="gcc")
    assert len(record(tmp_path, "-e", "store", program).hits()) == 2


def test_a_loops_first_assignment_is_not_shown_before_it_runs(tmp_path):
    program = compile_source(tmp_path, """volatile int sink;
        __attribute__((noinline)) void use(int n) { sink = n; }
        __attribute__((noinline)) int work(int n) {
            int i = 7;
            use(i);
            for (i = 0; i < n; i++)
                use(i);
            return i;
        }
        int main(int argc, char **argv) { return work(argc + 2) != 3; }""", "-O2", compiler="clang")
    assert record(tmp_path, "-e", "program.c:6 i", program).values("i")[0] in (7, None)


def test_a_call_whose_start_was_copied_without_its_marker_is_counted_or_noted(tmp_path):
    program = compile_source(tmp_path, """#include <string.h>
        struct buf { char *data; size_t length, capacity; };
        __attribute__((noipa)) void grow(struct buf *buf) { buf->capacity = 64; }
        static inline void add(struct buf *buf, const char *text, size_t size) {
            if (size) {
                if (buf->capacity - buf->length <= size) grow(buf);
                memcpy(buf->data + buf->length, text, size);
            }
            buf->length += size;
        }
        static size_t word(const char *text, size_t size)
        { size_t n = 0; while (n < size && text[n] > ' ' && text[n] < 127) n++; return n; }
        __attribute__((noipa)) size_t split(struct buf *buf, const char *text, size_t size) {
            for (size_t at = 0;; at++) {
                size_t length = word(text + at, size - at);
                add(buf, text + at, length);
                at += length;
                if (at == size) return at;
            }
        }
        int main(void) { char data[64]; return split(&(struct buf){ data }, "a  b ", 5) != 5; }""",
                             "-O2", compiler="gcc")
    recording = record(tmp_path, "-e", "add", program)
    assert len(recording.hits()) == 4 or "the count may be off" in recording.stderr
