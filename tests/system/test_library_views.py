"""The views of C++'s, Rust's and Go's own types: in text, tables and recordings, and on programs of others."""
import json
import re
import shlex
from pathlib import Path

import pytest

import harness
import live
from harness import FIXTURES, probectl, record, run

pytestmark = pytest.mark.beyond_fetches
GOLD = "/usr/bin/ld.gold"
MANUAL = Path(__file__).parents[2] / "doc"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Builds a fixture when it is first asked for."""
    folder = tmp_path_factory.mktemp("programs")

    def program(name):
        source = FIXTURES / name
        if not (folder / source.stem).exists():
            if source.suffix == ".go":
                harness.compile_go(folder, source, name=source.stem)
            else:
                harness.compile_file(folder, source, "--edition=2021" if source.suffix == ".rs" else "-std=c++20")
        return folder / source.stem
    return program


def without_times(text):
    return [re.sub(r"0x[0-9a-f]{5,}", "0x", re.sub(r"^\S+ \S+ | <\S+s>$", "", line)) for line in text.splitlines()]


TEXTS = {
    "cxx_holders.cc": {
        "look h->absent h->text h->row h->unset h->shape": [
            'look absent=nullopt text="five" row=(1, "two", 3.5) unset=nullptr '
            'shape={$type="shop::Circle", label="round", id=1, radius=2.5}'],
        "look h->ring": [
            "look ring=" + "{value=6, next=" * 8 + "<unreachable: too deep or too much to show>" + "}" * 8]},
    "rust_views.rs": {
        "enums e.done e.letter e.tree": [
            'enums done=Ok(()) letter=Some(233 ("é")) tree=Sum(0x (Leaf(1)), 0x (Sum(Leaf(2), Leaf(3))))'],
        "handle message": [f"handle message=0x ({text})" for text in (
            "Quit", "Move{x=1, y=-2}", "Pair(3, -4)", 'Write("hello")', 'Batch([Quit, Write("deep")])')],
        "rust_views::collections c.sorted c.empty": [
            'rust_views::collections sorted={1: (10, "one"), 2: (20, "two")} empty={}']},
    "go_views.go": {
        "main.hold x": [f"main.hold x={text}" for text in (
            "nil", "int(500)", 'string("text")', "main.Point{X=1, Y=2}", "*main.Point{X=3, Y=4}", "*main.Point(nil)",
            "main.Boxed{P=0x}", "[]interface {}([bool(true), nil])", 'map[string]int({"k": 1})')],
        "main.size()": ['main.size(path="/") = (7, nil)',
                        'main.size(path="/no/such") = (0, "stat /no/such: no such file or directory")',
                        'main.size(path="") = (-1, "no path")']},
}


@pytest.mark.parametrize("name", TEXTS)
def test_the_text_is_the_languages_own_live_and_from_a_recording(tmp_path, programs, name, engine):
    specs = [word for spec in TEXTS[name] for word in ("-e", spec)]
    wanted = [line for lines in TEXTS[name].values() for line in lines]
    record(tmp_path, *specs, programs(name), engine=engine)
    recording = tmp_path / "recording.jsonl"
    assert without_times(probectl("record", "--engine", engine, *specs, programs(name)).stdout) == wanted
    assert without_times(probectl("script", recording).stdout) == wanted
    assert probectl("script", "--format", "json", recording).stdout == recording.read_text()


def test_a_recording_without_its_shape_records_keeps_its_values(tmp_path, programs):
    recording = record(tmp_path, "-e", "main.hold x", programs("go_views.go"))
    kept = "".join(json.dumps(each) + "\n" for each in recording.records if each["type"] != "shape")
    assert len(kept.splitlines()) < len(recording.records)
    again = map(json.loads, probectl("script", "--format", "json", "-", input=kept).stdout.splitlines())
    assert [each["views"] for each in again if each["type"] == "hit"] == [hit["views"] for hit in recording.hits()]


def test_each_alternative_of_a_variant_is_read_back_as_it_was(tmp_path):
    program = harness.compile_source(tmp_path, """#include <variant>
        using Number = std::variant<char, float, double, const char *>;
        void show(const Number &n) {}
        int main() { show('a'); show(0.1f); show(0.123456789); show("0x10"); }""", "-std=c++17", suffix=".cc")
    record(tmp_path, "-e", "show n", program)
    assert without_times(probectl("script", tmp_path / "recording.jsonl").stdout) == [
        "show n=97", "show n=0.1", "show n=0.123456789", 'show n="0x10"']


def test_the_deepest_value_is_read_back(tmp_path):
    program = harness.compile_source(tmp_path, """struct One<T>(T, u8);
        type Five<T> = One<One<One<One<One<T>>>>>;
        fn five<T>(t: T) -> Five<T> { One(One(One(One(One(t, 1), 1), 1), 1), 1) }
        struct Node { next: Five<Five<Five<Five<Option<Box<Node>>>>>> }
        fn show(_node: &Node) {}
        fn main() {
            let head = (0..12).fold(None, |next, _| Some(Box::new(Node { next: five(five(five(five(next)))) })));
            show(&head.unwrap());
        }""", suffix=".rs")
    record(tmp_path, "-e", "show _node", program)
    recording = tmp_path / "recording.jsonl"
    assert recording.read_text().count('"Some":') >= 7
    assert probectl("script", "--format", "json", recording).stdout == recording.read_text()


def rows(folder, keys):
    table = probectl("report", "--sort", keys, "--format", "json", folder / "recording.jsonl").stdout
    return [row["keys"][keys] for row in json.loads(table.splitlines()[0])["rows"]]


def test_tables_go_by_containers_variants_and_results(tmp_path, programs):
    record(tmp_path, "-e", "main.size()", "-e", "main.look v.Stock", programs("go_views.go"))
    assert sorted(filter(lambda key: key is not None, rows(tmp_path, "retval"))) == [-1, 0, 7]
    assert [["apples", 3]] in rows(tmp_path, "Stock")
    assert '"no path"' in probectl("report", "--sort", "retval[1]", tmp_path / "recording.jsonl").stdout
    record(tmp_path, "-e", "handle message", programs("rust_views.rs"))
    assert set(rows(tmp_path, "message.Move.y")) == {None, -2}


@pytest.mark.parametrize("name, spec, words", [
    ("rust_views.rs", "handle if message is Wrote", "did you mean 'Write'"),
    ("rust_views.rs", "enums if e.some == 5", "'is'"),
    ("rust_views.rs", "enums if e.some.Some is None", "u32 is not an enum"),
    ("rust_views.rs", "rust_views::collections c.stock[0]", "keys of this map are strings"),
    ("go_views.go", "main.hold if x == 5", "only be compared with nil"),
    ("go_views.go", "main.size() if $retval != nil", "int is never nil"),
    ("cxx_holders.cc", "look h->row[3]", "below 3"),
    ("cxx_holders.cc", "look h->owned->z", "Point has no member 'z'")])
def test_what_a_view_cannot_do_is_refused_with_the_reason(programs, name, spec, words):
    assert words in probectl("record", "-n", "-e", spec, programs(name), status=125).stderr


def test_a_rust_reference_that_is_compared_with_a_number_has_a_note(programs):
    assert "write *" in probectl("record", "-n", "-e", "pointers if *p.twice > 3", programs("rust_views.rs")).stderr


def test_fetches_say_that_they_cannot_go_through_a_container(tmp_path, programs):
    recording = record(tmp_path, "--no-bpf", "-e", "main.look v.Stock v.Ids", programs("go_views.go"))
    assert recording.hits()[0]["views"] == {"Stock": None, "Ids": [10, 20, 30]}
    assert "cannot go through a container" in recording.stderr and "BPF would read more" in recording.stderr


def without_notes_details(hit):
    """A fault may be found by one read or by another."""
    return hit["views"], {path: note.split(":")[0].replace("null pointer", "fault")
                          for path, note in hit.get("notes", {}).items()}


def test_corrupt_containers_read_alike_on_both_engines(tmp_path):
    program = harness.compile_file(tmp_path, live.PROGRAMS / "mutations.cc", "-std=c++17", "-static")
    spec = 'show all->lists all->table all->line all->tree a=len(all->lists[4]) b=all->table["3"][2]'
    kernel, ptrace = (record(tmp_path, "--buffer-size", "64M", "-e", spec, program, engine=engine,
                             prefix=("setarch", "-R")).hits() for engine in ("kernel", "ptrace"))
    assert len(kernel) == 300 and sum("corrupt" in str(hit.get("notes")) for hit in kernel) > 30
    for ours, theirs in zip(kernel, ptrace):
        assert ours["args"] == theirs["args"]
        assert without_notes_details(ours) == without_notes_details(theirs)


def recipe(page, program):
    """The one command for the program in that page of the manual, which is among the recipes too."""
    command, = re.findall(rf"^ +\$ probectl record (.* {re.escape(program)}\b.*)$", (MANUAL / page).read_text(), re.M)
    assert command in (MANUAL / "recipes.md").read_text()
    return shlex.split(command)


@pytest.mark.parametrize("go", ["go", harness.NEWEST_GO] if harness.NEWEST_GO else ["go"])
def test_gos_errors_have_their_own_messages_and_the_recipe_finds_them(tmp_path, go, engine):
    harness.need_engine(engine)
    harness.compile_go(tmp_path, live.PROGRAMS / "failures.go", go=go, name="fileserver")
    printed = probectl("record", "--engine", engine, "-o", "hits", "-e", "main.report err",
                       *recipe("go.md", "./fileserver"), cwd=tmp_path).stdout
    lines = without_times((tmp_path / "hits").read_text())
    messages = [json.loads(line.removeprefix("main.report err=")) for line in lines if line.startswith("main.report")]
    assert len(messages) > 140 and messages == [json.loads(line) for line in printed.splitlines()]
    assert any(line.endswith('= (nil, "open /no/such/file: no such file or directory")') for line in lines)
    assert any(line.endswith(r'"malformed HTTP request \"NONSENSE\"")') for line in lines)


@pytest.mark.parametrize("level", [0, 3])
def test_the_recipe_finds_the_errors_of_a_real_crates_parser(tmp_path, level, engine):
    harness.need_engine(engine)
    crates = sorted(Path("/usr/share/cargo/registry").glob("semver-1*"))
    harness.need(crates, "librust-semver-dev is not installed")
    flags = ["--edition=2018", f"-Copt-level={level}", "--cap-lints=allow"]
    harness.compile_file(tmp_path, crates[0] / "src/lib.rs", *flags, "--crate-type=rlib", "--crate-name=semver",
                         '--cfg=feature="std"', name="libsemver.rlib")
    harness.compile_source(tmp_path, """fn main() {
        for text in ["1.2.3", "1.2", "01.2.3", "1.2.3-rc.1", "1.x.3"] {
            println!("{:?}", text.parse::<semver::Version>());
        }
    }""", *flags, "--extern=semver=libsemver.rlib", name="app", suffix=".rs")
    probectl("record", "--engine", engine, "-o", "hits", *recipe("rust.md", "./app"), cwd=tmp_path)
    assert [line.partition("(")[2] for line in without_times((tmp_path / "hits").read_text())] == [
        'text="1.2") = Err({kind=UnexpectedEnd(Minor)})', 'text="01.2.3") = Err({kind=LeadingZero(Major)})',
        'text="1.x.3") = Err({kind=UnexpectedChar(Minor, 120 ("x"))})']


def object_to_link(folder):
    harness.need(Path(GOLD).exists(), "gold is not installed")
    (folder / "start.c").write_text('int count = 3; const char *name = "x"; int _start(void) { return count + *name; }')
    run("gcc", "-c", "-g", "-fcf-protection", "start.c", cwd=folder)


def test_the_recipe_shows_a_map_of_a_real_program(tmp_path, engine):
    harness.need_engine(engine)
    object_to_link(tmp_path)
    shown = probectl("record", "--engine", engine, *recipe("cxx.md", "ld.gold"), cwd=tmp_path).stdout
    # The property that -fcf-protection sets.
    assert without_times(shown) == ["gold::Layout::finalize gnu_properties_={3221225474: {pr_datasz=4, pr_data=0x}}"]


def differences(path, theirs, ours, counts):
    """Each number and string that gdb has, and we have not."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return [fault for name in theirs
                for fault in differences(f"{path}.{name}", theirs[name], ours.get(name), counts)]
    if isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        return [fault for i, pair in enumerate(zip(theirs, ours))
                for fault in differences(f"{path}[{i}]", *pair, counts)]
    if theirs is None:
        return []
    counts.append(path)
    return [] if theirs == ours else [f"{path} is {ours!r:.200}, but {theirs!r:.200} for gdb"]


def test_golds_objects_have_their_contents_as_gdb_does(tmp_path):
    harness.need_programs("gdb")
    object_to_link(tmp_path)
    functions = ["gold::Layout::finalize", "gold::*::set_final_data_size", "gold::*::do_write", "gold::*::do_layout",
                 "gold::Symbol_table::define_symbols", "gold::Layout::create_note"]
    command = [GOLD, "--no-threads", "--build-id", "start.o"]
    specs = [word for function in functions for word in ("-e", f"{function} it=*this")]
    recording = record(tmp_path, "--no-inlines", *specs, *command, prefix=("setarch", "-R"))
    hits = {f"{hit['func']}#{hit['site']}": hit for hit in reversed(recording.hits())}
    # It is empty, and was folded with methods of unrelated classes.
    hits = {name: hit for name, hit in hits.items() if hit["func"] != "gold::Output_data_space::do_write"}
    sites = recording.records[0]["sites"]
    addresses = {name: sites[hit["site"]]["address"] for name, hit in hits.items()}
    (tmp_path / "addresses.json").write_text(json.dumps(addresses))
    run("gdb", "-nx", "-batch", "-x", live.PROGRAMS / "printers.gdb.py", "--args", *command, cwd=tmp_path,
        env={"DEBUGINFOD_URLS": ""})
    seen = json.loads((tmp_path / "seen.json").read_text())
    counts, faults = [], []
    for function, hit in hits.items():
        faults += differences(function, seen[function], hit.get("views", hit["args"])["it"], counts)
    in_containers = sum("[" in path for path in counts)
    print(f"{len(counts)} values, {in_containers} of them in containers")
    assert not faults, "\n".join(faults)
    assert in_containers > 200
