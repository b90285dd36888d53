"""Arguments and conditions go through one compiler, so casts and indexes follow C's rules in both."""
import errno

import pytest

from harness import FIXTURES, compile_file, compile_go, compile_source, probectl, record
from processor import ARG1, ARG3, ARG4, IS_ARM64

SOURCE = """
int table[8] = { 10, 11, 12, 13, 14, 15, 16, 17 };
__attribute__((noinline)) void take(int i, unsigned char small, float ratio, long double wide, __int128 huge) {
    __asm__ volatile("" : : "r"(i), "r"(small) : "memory");
    table[7] = 17;
}
int main(void) { take(5, 255, -2.75f, 1.5L, (__int128)1 << 64); }
"""


@pytest.fixture
def program(tmp_path):
    return compile_source(tmp_path, SOURCE, "-O0")


def test_a_cast_converts_alike_in_an_argument_and_in_a_condition(tmp_path, program, engine):
    casts = {"(int)ratio": -2, "(double)i": 5, "(float)small": 255, "(signed char)small": -1, "(_Bool)ratio": 1,
             "(double)wide": 1.5}
    specs = [f"take:2 value={cast} if {cast} == {value}" for cast, value in casts.items()]
    recording = record(tmp_path, *(word for spec in specs for word in ("-e", spec)), program, engine=engine)
    assert [hit["args"]["value"] for hit in recording.hits()] == list(casts.values())


def test_an_index_in_a_condition_takes_every_operator(tmp_path, program, engine):
    indexes = {"i / 2": 2, "i % 4": 1, "i >> 1": 2, "small & 3": 3, "i > 4 ? 6 : 0": 6, "-(int)ratio": 2,
               "small + 1 - 250": 6}
    specs = [f"take:2 i if table[{index}] == {10 + value}" for index, value in indexes.items()]
    recording = record(tmp_path, *(word for spec in specs for word in ("-e", spec)), program, engine=engine)
    assert len(recording.hits()) == len(indexes)


def test_a_cast_never_converts_a_part_of_a_number(tmp_path, program, engine):
    spec = "take:2 low=(long)huge real=(double)huge truth=(_Bool)huge"
    hit, = record(tmp_path, "-e", spec, program, engine=engine).hits()
    assert hit["args"] == {"low": 0, "real": None, "truth": None}
    assert all("low 64 bits" in note for note in hit["notes"].values())
    assert "cast it to double first" in probectl("add", "-n", "-x", program, "take:2 (long)wide", status=1).stderr


@pytest.mark.parametrize("index", ["huge != 0", "(0L + huge) != 0", "(0L + huge) >> 64", "(i > 9 ? 0L : huge) > 0"])
def test_an_index_never_computes_with_a_part_of_a_number(program, index):
    result = probectl("add", "-n", "-x", program, f"take:2 if table[{index}] == 10", status=1)
    assert "cannot compute with more than 64 bits" in result.stderr


def test_a_raw_word_that_a_condition_converts_to_a_float_gets_a_note_whose_cure_works(tmp_path, engine):
    program = compile_source(tmp_path, """
        __attribute__((noinline)) void take(double *pair) { pair[0] = 0; }
        int main(void) { take((double[]){ 1, -2.25 }); }""", "-O0")
    converted = record(tmp_path, "-e", "take if (double)+8(pair) < 0", program, engine=engine)
    assert not converted.hits() and "write *(double *)&+8(pair)" in converted.notes
    cured = record(tmp_path, "-e", "take second=(double)+8(pair) if *(double *)&+8(pair) < 0", program, engine=engine)
    assert cured.values("second") == [-2.25]


NODES = """
#include <stdlib.h>
#include "fixture.h"
struct node { int id; unsigned flag : 1; struct node *next; char name[4]; } nodes[40];
int table[4];
INLINE void bump(volatile int *count) {
    *count += 2;
    srand(*count);
}
OPAQUE int visit(struct node *head, const struct node *fixed, void *data, char *text, int n) {
    KEEP(head); KEEP(fixed); KEEP(data); KEEP(text);
    bump(&head->id);
    return n;
}
int main(void) {
    for (int i = 0; i < 39; i++)
        nodes[i] = (struct node){ i, 0, &nodes[i + 1], "n" };
    return visit(nodes, nodes, nodes, "text", -1) + table[0] != -1;
}
"""


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    return compile_source(tmp_path_factory.mktemp("nodes"), NODES, "-O0")


@pytest.mark.beyond_fetches
def test_an_argument_is_named_by_its_text_and_a_slice_by_its_array(tmp_path, nodes, engine):
    spec = "visit() n+1 text[:2] head->name[:1]@return *text@return table[:1] table[1:2]"
    hit, = record(tmp_path, "-e", spec, nodes, engine=engine).hits()
    assert hit["args"] == {"n+1": 0, "text": "te", "name": "n", "*text@return": ord("t"), "table[:1]": [0],
                           "table[1:2]": [0]}


@pytest.mark.beyond_fetches
def test_a_long_list_is_truncated(tmp_path, nodes, engine):
    hit, = record(tmp_path, "-e", "visit all=list(head, next)", nodes, engine=engine).hits()
    assert [node["id"] for node in hit["args"]["all"]] == list(range(32))
    assert hit["notes"] == {"all": "truncated"}


def test_an_inlined_copy_computes_with_its_own_entry(tmp_path, nodes, engine):
    recording = record(tmp_path, "-e", "bump:2 step=*count-*count@entry", nodes, engine=engine)
    assert recording.values("step") == [2]


@pytest.mark.beyond_fetches
def test_a_result_without_a_type_is_no_huge_length(tmp_path, engine):
    program = compile_source(tmp_path, NODES, "-O0", "-g0")
    hit, = record(tmp_path, "-e", "visit() text=$arg4[:$retval] $retval:s32 next=$retval+1", program,
                  engine=engine).hits()
    assert hit["args"] == {"text": None, "retval": -1, "next": 0} and "negative" in hit["notes"]["text"]
    hit, = record(tmp_path, "-e", "visit%return text=$arg4[:$retval]", program, engine=engine).hits()
    assert hit["args"] == {"text": None} and "negative" in hit["notes"]["text"]


def test_arithmetic_never_shows_a_part_of_a_number(tmp_path, program, engine):
    hit, = record(tmp_path, "-e", "take:2 whole=huge+1 low=(long)(huge+1)", program, engine=engine).hits()
    assert hit["args"] == {"whole": None, "low": 1} and "low 64 bits" in hit["notes"]["whole"]


@pytest.mark.beyond_fetches
def test_what_libc_reads_is_recorded_with_its_errno(tmp_path, engine):
    (tmp_path / "input").write_bytes(b"one\0two")
    recording = record(tmp_path, "-x", "libc", "-e", "read%return data=((char *)$arg2)[:(long)$retval] code=$errno",
                       "cat", "input", ".", engine=engine, status=None)
    assert recording.values("data") == ["one\0two", "", None]
    is_marked = IS_ARM64 and engine == "kernel"
    assert recording.values("code")[-1] == (None if is_marked else errno.EISDIR)


@pytest.mark.parametrize("spec, is_noted", [
    ("visit() head->id", True), ("visit%return if text == \"x\"", True), ("visit() list(head, next)", True),
    ("visit()", True), ("visit() head data n &head->id", False), ("visit() fixed->id", False),
    ("visit() head->id@entry", False), ("visit() head->id head->id@return", False), ("visit head->id", False),
    ("visit() text[:$retval]", False),
])
def test_reading_at_entry_through_a_writable_pointer_names_at_return(tmp_path, nodes, spec, is_noted):
    said = record(tmp_path, "-e", spec, nodes, engine="ptrace").said
    assert sum("add @return" in note for note in said) == is_noted


@pytest.mark.parametrize("spec, words", [
    ("visit text[1:]", "the length of char * is not known"),
    ("visit table[2:9]", "no such slice"),
    ("visit text[3:1]", "ends before it starts"),
    ("visit n[:2]", "not a pointer or an array"),
    ("visit text[:1.5]", "not an integer"),
    ("visit len(text)", "len takes an array"),
    ("visit list(data, next)", "does not point to a struct"),
    ("visit list(head, id)", "not a pointer to struct node"),
    ("visit list(head, nxt)", "did you mean 'next'"),
    ("visit list(head, next)[1]", "recorded whole"),
    ("visit list(head, next):u8", "no :TYPE"),
    ("visit container_of(text, struct node, next)", "this points to char"),
    ("visit container_of(data, struct node, flag)", "no fixed offset"),
    ("visit sizeof(head->flag)", "bitfield"),
    ("visit sizeof(*data)", "nothing in particular"),
    ("visit sizeof(struct absent)", "has no type"),
    ("visit (n)*2", "leave the parentheses out"),
    ("visit *head+1", "not a number or a pointer"),
    ("visit n+\"a\"", "this is a string"),
    ("visit table[text==\"a\"]", "strings cannot be compared"),
    ("visit if n > visit", "no variable 'visit'"),
    ("visit if n == ENOSUCHERROR", "no variable 'ENOSUCHERROR'"),
    ("visit() text[:$retval]@entry", "$retval cannot be part of what is read at entry"),
    ("visit() (*head@return).id@entry", "@return cannot be part of what is read at entry"),
    ("visit() (head->name@entry)[:$retval]", "only a number or a pointer"),
])
def test_a_wrong_expression_is_explained(nodes, spec, words):
    result = probectl("add", "-n", "-x", nodes, spec, status=None)
    assert result.returncode and words in result.stderr


@pytest.mark.parametrize("argument, why", [
    ("n+1", "no arithmetic"), ("n+0UL", "cannot widen"), ("text[:n]", "fixed number"), ("table[:n]", "fixed number"),
    ("table[:n][1]", "no arithmetic"), ("list(head, next)", "no type"), ("$cpu", "no fetch"), ("$errno", "tracefs"),
])
def test_a_persistent_event_leaves_out_what_tracefs_cannot_fetch(nodes, argument, why):
    result = probectl("add", "-n", "-x", nodes, f"visit value={argument}")
    assert "value=" not in result.stdout and any("'value' is left out" in n and why in n for n in result.said)


def test_a_persistent_event_reads_nothing_at_the_return_through_a_parameter(nodes):
    result = probectl("add", "-n", "-x", nodes, "visit%return value=head->id@return")
    assert "value=" not in result.stdout and "known only from the function's entry" in result.stderr


def test_a_persistent_event_has_what_folds_into_a_fetch(nodes):
    spec = "visit next=(head+1)->id size=sizeof(*head) part=text[1:3] ids=((int *)data)[1:3]"
    fields = probectl("add", "-n", "-x", nodes, spec).stdout.split()[2:]
    assert fields == [f"next=+24({ARG1}):s32", "size=\\24:u64", f"part=+1({ARG4}):u8[2]", f"ids=+4({ARG3}):s32[2]"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_line_of_an_optimised_return_is_right_or_marked(tmp_path, compiler, engine):
    program = compile_file(tmp_path, FIXTURES / "return_lines.c", "-O2", compiler=compiler)
    lines = record(tmp_path, "-e", "classify%return line=$line", program, engine=engine).values("line")
    assert all(line in (truth, None) for line, truth in zip(lines, [21, 24, 27, 29, 21], strict=True))
    assert lines[1] == 24


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_return_that_was_merged_or_left_by_an_exception_is_never_reported(tmp_path, level, engine):
    program = compile_source(tmp_path, """#include "fixture.h"
        OPAQUE int risky(int n) { if (n) throw n; return 7; }
        OPAQUE int guarded(int n) {
            try { return risky(n) * 2; }
            catch (int) { return -1; }
        }
        OPAQUE int twice(int n) {
            if (n == 3) { sink = 1; return risky(0) + 1; }
            sink = 2;
            return risky(0) + 1;
        }
        int main() { guarded(0); guarded(1); twice(3); twice(4); }""", level, suffix=".cc")
    lines = record(tmp_path, "-e", "guarded%return line=$line", "-e", "twice%return line=$line", program,
                   engine=engine).values("line")
    assert lines == ([4, 5, 8, 10] if level == "-O0" else [None] * 4)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-Og", "-O1", "-O2", "-Os"])
def test_an_optimised_return_in_a_macro_never_gets_the_line_of_another(tmp_path, compiler, level):
    truths = {"with_arguments": [15, 16], "alone": [23, 24], "as_operand": [31, 32], "without_result": [39, 41],
              "nested": [49, 47], "alike": [57, 58]}
    program = compile_file(tmp_path, FIXTURES / "hidden_returns.c", level, compiler=compiler)
    specs = [word for name in truths for word in ("-e", f"{name}%return line=$line")]
    lines = record(tmp_path, *specs, program, engine="ptrace").values("line")
    assert all(line in (truth, None) for line, truth in zip(lines, sum(truths.values(), []), strict=True)), lines


def test_the_line_of_a_return_needs_the_source(tmp_path):
    program = compile_source(tmp_path, NODES, "-O0")
    (tmp_path / "program.c").unlink()
    hit, = record(tmp_path, "-e", "visit%return line=$line", program, engine="ptrace").hits()
    assert hit["args"] == {"line": None} and "source" in hit["notes"]["line"]


STEPS = """
struct hidden;
void take(int n, int (*rows)[n], int (*end)[n], struct hidden *handle, void *bytes, int (*fixed)[5]) {}
int main(void) { int rows[3][5]; take(5, rows, rows + 2, (void *)rows, rows, rows); }
"""


@pytest.mark.parametrize("words", ["rows+2", "2+rows", "end-rows", "handle-1",
                                   "n if end - rows == 2", "*(int*)(rows+1)"])
def test_a_pointer_to_something_of_unknown_size_is_not_stepped(tmp_path, words):
    result = probectl("add", "-n", "-x", compile_source(tmp_path, STEPS, "-O0"), f"take {words}", status=1)
    assert "is not known" in result.stderr and "cast it to char *" in result.stderr


def test_a_pointer_to_void_steps_by_bytes(tmp_path):
    spec = "take a=(char*)(bytes+3)-(char*)bytes b=(char*)end-(char*)rows c=(void*)(fixed+1)-bytes d=end>rows"
    hit, = record(tmp_path, "-e", spec, compile_source(tmp_path, STEPS, "-O0"), engine="ptrace").hits()
    assert hit["args"] == {"a": 3, "b": 40, "c": 20, "d": 1}


CLASHES = """
int count = 9;
struct { int id; } state;
void take(int n) {}
int main(void) { take(1); take(5); }
"""


@pytest.mark.parametrize("spec, hits, notes", [
    ("take count=n if count < 2 || count == 3", 0, 1), ("take() count=n if count > 2", 2, 1),
    ("take mine=n if mine < 2", 1, 0), ("take n=n:x32 if n < 2", 1, 0), ("take count=n if n < 2", 1, 0),
])
def test_a_variable_that_hides_an_argument_in_a_condition_is_noted(tmp_path, spec, hits, notes):
    recording = record(tmp_path, "-e", spec, compile_source(tmp_path, CLASHES, "-O0"), engine="ptrace")
    assert len(recording.hits()) == hits and sum("rename it" in note for note in recording.said) == notes


def test_an_error_from_a_variable_that_hides_an_argument_says_so(tmp_path):
    program = compile_source(tmp_path, CLASHES, "-O0")
    result = probectl("add", "-n", "-x", program, "take state=n if state < 2", status=1)
    assert "hint: in the condition, 'state' is the program's own" in result.stderr


def test_the_note_on_a_slice_says_from_which_length_it_is_cut(tmp_path, engine):
    program = compile_source(tmp_path, """
        struct pair { const char *key, *value, *type, *unit; long size; } pairs[200];
        void take(struct pair *items, int n) {}
        int main(void) {
            for (int i = 0; i < 200; i++) pairs[i] = (struct pair){ "k", "v", "t", "u", i };
            take(pairs, 2);
        }""", "-O0")
    recording = record(tmp_path, "-e", "take items=items[:n]", program, engine=engine)
    assert [item["size"] for item in recording.values("items")[0]] == [0, 1]
    assert all("if it has more than" in note for note in recording.said if "cannot be read" in note)


def test_within_means_the_programs_function_before_the_probed_librarys(tmp_path, engine):
    """glibc has a static `parse`."""
    program = compile_source(tmp_path, """#include <stdlib.h>
        void parse(void) { free(malloc(77)); }
        int main(void) { free(malloc(66)); parse(); }""")
    recording = record(tmp_path, "-x", "libc", "-e", "malloc bytes if within(parse)", program, engine=engine)
    assert recording.values("bytes") == [77]
    assert "means the program's function" in recording.stderr


def program_of_files(folder, *texts):
    """Its main is in a file of its own, which has none of their names."""
    for number, text in enumerate(texts):
        (folder / f"file{number}.c").write_text(text)
    return compile_source(folder, "void take(long n) {} int main(void) { take(0x100000001); }",
                          *(f"file{number}.c" for number in range(len(texts))))


@pytest.mark.parametrize("text, argument, cause", [
    ("enum { LIMIT = NUMBER * 64 }; int use_NUMBER = LIMIT;", "n-LIMIT", "several variables called 'LIMIT'"),
    ("typedef TYPE handle_t; handle_t use_NUMBER;", "(handle_t)n", "several different types called handle_t"),
    ("typedef struct { TYPE id; } item_t; item_t use_NUMBER;", "(item_t*)n", "several different types called item_t"),
    ("enum state { ON = NUMBER } use_NUMBER;", "(enum state)n", "several different types called state")])
def test_a_name_that_two_other_files_define_differently_is_not_guessed(tmp_path, text, argument, cause):
    def planned(*definitions, status):
        texts = [text.replace("use_NUMBER", f"use{index}").replace("NUMBER", str(number)).replace("TYPE", type_name)
                 for index, (number, type_name) in enumerate(definitions)]
        return probectl("record", "-n", "-e", f"take {argument}", program_of_files(tmp_path, *texts), status=status)
    assert cause in planned((4, "int"), (8, "long"), status=125).stderr
    assert "several" not in planned((4, "int"), (4, "int"), status=0).stderr


def test_typedefs_that_disagree_do_not_leave_the_name_to_a_struct(tmp_path):
    program = program_of_files(tmp_path, "typedef int h; h a; struct h { char c[3]; } b;", "typedef long h; h c;")
    assert "several different types" in probectl("record", "-n", "-e", "take (h)n", program, status=125).stderr


@pytest.mark.parametrize("nested, plain, source, value", [
    ("struct X { typedef long cnt; cnt n; } x;", "typedef int cnt; cnt one;",
     "void take(long n) {} int main(void) { take(0x100000001); }", "(cnt)n"),
    ("namespace n { struct cfg { int x, y; } nested; }", "struct cfg { int y; } global;",
     "void take(void *p) {} int main(void) { take((int[]){ 1, 2 }); }", "((struct cfg *)p)->y"),
], ids=["a typedef in a class", "a struct in a namespace"])
def test_a_nested_type_is_no_rival_of_a_global_one(tmp_path, nested, plain, source, value):
    (tmp_path / "other.cc").write_text(nested)
    (tmp_path / "global.c").write_text(plain)
    program = compile_source(tmp_path, source, "other.cc", "global.c")
    assert record(tmp_path, "-e", f"take v={value}", program, engine="ptrace").values("v") == [1]


def test_a_static_is_found_by_its_file_among_many_namesakes(tmp_path):
    texts = [f"static int debug = {number}; int *use{number} = &debug;" for number in range(70)]
    recording = record(tmp_path, "-e", "take d=debug@file69.c", program_of_files(tmp_path, *texts), engine="ptrace")
    assert recording.values("d") == [69]


def test_a_struct_with_an_empty_array_can_be_shown_in_hex(tmp_path):
    source = "struct S { none: [u8; 0], n: u8 } fn take(s: &S) -> usize { s.none.len() + s.n as usize }"
    program = compile_source(tmp_path, source + "fn main() { take(&S { none: [], n: 9 }); }", suffix=".rs")
    recording = record(tmp_path, "-e", "program::take v=*s:x", program, engine="ptrace")
    assert recording.values("v") == [{"none": [], "n": 9}]


def test_hex_is_refused_where_it_would_be_ignored(tmp_path):
    source = "#include <list>\nvoid take(std::list<int> &l) {} int main() { std::list<int> l{ 1 }; take(l); }"
    program = compile_source(tmp_path, source, suffix=".cc")
    assert "':x' cannot be applied" in probectl("record", "-n", "-e", "take l[:3]:x", program, status=125).stderr


def test_a_raw_string_does_not_hide_the_assignments_after_it(tmp_path):
    """Were it taken for a comment's start, `n` would pass for a variable with one value."""
    lines = ["package main", "//go:noinline", "func use(n int) int { return n + 1 }", "func main() {",
             "\tn := use(len(STRING))", "\tuse(n)", "\tfor i := 0; i < 3; i++ {", "\t\tn += use(i)", "\t\tuse(0)",
             "\t}", "\tuse(n)", "}"]
    results = []
    for string in '"/api/*"', "`/api/*`":
        (tmp_path / "main.go").write_text("\n".join(lines).replace("STRING", string) + "\n")
        program = compile_go(tmp_path, "main.go")
        results.append([probectl("vars", "-x", program, f"main.go:{line}").stdout for line in range(6, 12)
                        if line != 10])
    assert results[0] == results[1]


@pytest.mark.parametrize("compiler, suffix, start, loop", [
    ("rustc", ".rs", "fn main() { let (mut i, n) = (0, 5);", "while i < n { i += 1 }"),
    ("rustc", ".rs", 'fn main() { /* /* */ " */ let (mut i, n) = (0, r#"a"/*b"#.len());', "while i < n { i += 1 }"),
    ("clang", ".c", '#define CLR ""\nint main(void) { int i = 0, n = sizeof(CLR"error(%d)");', "while (i < n) i++;"),
    ("clang++", ".cc", 'int main() { int i = 0, n = sizeof(R"x(a)"/*)x");', "while (i < n) i++;")])
def test_a_loop_on_one_line_is_one_hit_after_any_string_or_comment(tmp_path, compiler, suffix, start, loop):
    program = compile_source(tmp_path, f"{start}\n{loop}\n}}", compiler=compiler, suffix=suffix)
    spec = f"program{suffix}:{len(start.splitlines()) + 1} i"
    assert record(tmp_path, "-e", spec, program, engine="ptrace").values("i") == [0]


def test_within_is_judged_where_a_call_leaves_by_a_tail_call(tmp_path, engine):
    program = compile_source(tmp_path, """#include <stdio.h>
        __attribute__((noipa)) int leave(const char *text) { return puts(text); }
        int (*volatile pointer)(const char *) = leave;
        __attribute__((noipa)) int outer(void) { return pointer("in") + 1; }
        int main(void) { outer(); pointer("out"); }""", "-O2")
    recording = record(tmp_path, "-e", "leave() if within(outer)", program, engine=engine)
    assert (recording.values("text"), recording.end["filtered"], recording.end["unjudged"]) == (["in"], 1, 0)


def test_a_raw_slice_of_rust_has_its_bytes_and_another_struct_is_no_string(tmp_path):
    source = 'struct P(u64, u64); fn take(b: *const [u8], p: P) {} fn main() { take(&b"text"[..], P(1, 2)); }'
    program = compile_source(tmp_path, source, suffix=".rs")
    hit, = record(tmp_path, "-e", "program::take b:string n=len(b)", program, engine="ptrace").hits()
    assert hit["args"] == {"b": "text", "n": 4}
    assert "is not a string" in probectl("record", "-n", "-e", "program::take p:string", program, status=125).stderr
