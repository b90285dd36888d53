"""The views of C++'s, Rust's and Go's own types: in text, tables and recordings, and on programs of others."""
import json
import re
from pathlib import Path

import pytest

import harness
import live
import manual
import processor
from harness import FIXTURES, probectl, record, run

pytestmark = pytest.mark.beyond_fetches
GOLD = "/usr/bin/ld.gold"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Builds a fixture when it is first asked for."""
    folder = tmp_path_factory.mktemp("programs")

    def program(name):
        source = FIXTURES / name if (FIXTURES / name).exists() else live.PROGRAMS / name
        binary = name.replace(".", "_")
        if not (folder / binary).exists():
            if source.suffix == ".go":
                harness.compile_go(folder, source, name=binary)
            else:
                harness.compile_file(folder, source, "--edition=2021" if source.suffix == ".rs" else "-std=c++20",
                                     name=binary)
        return folder / binary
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
    "corners.cc": {
        "look pooled by_optional[0] by_optional[2] chain[1:5] alive=expired!=nullptr": [
            "look pooled={1: 10, 2: 20} by_optional[0]=<fault: the map has no such key> by_optional[2]=20 "
            "chain=[2, 3] alive=0"],
        "look len(*no_array) no_number:u32 wrapped:s32": [
            "look len(*no_array)=<fault: it is empty> no_number=<fault: it is empty> wrapped=42"],
        "look values json": [
            r"""look values=["0x10", "\xff", 0.1, 0.123456789, nan, 97, 'a'] json={v={"a": {v={"b": {v=5}}}}}"""],
        "look ((Both*)counted)->own ((Counted*)both)->count null=(Both*)null": ["look own=9 count=1 null=0x0"]},
    "corners.rs": {
        "look all.failed.Ok len(all.absent.Some) all.sure all.signed all.wide": [
            "look Ok=<fault: it is another variant> len(all.absent.Some)=<fault: it is another variant> sure=Ok(3) "
            "signed=[Low(1), High(2)] wide=Low(3)"],
        "look many=all.one>3 all.locked.data (*all.counted).ptr all.borrowed": [
            'look many=0 data=3 ptr=2 borrowed="xy"'],
        "pair_for_c()": ["pair_for_c(n=1) = <unreachable: the debug info does not say how it is returned>"]},
    "corners.go": {
        "main.look namesakes ready": [
            'main.look namesakes=[main.local{X=1, Y=2}, main.local{Name="n"}, main.local{X=1, Y=2}] ready=true']},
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


def test_a_choice_that_a_recording_lacks_is_marked(tmp_path, programs):
    records = record(tmp_path, "-e", "look values[2]", programs("corners.cc")).records
    kept = "".join(json.dumps({key: each[key] for key in each if key != "choices"}) + "\n" for each in records)
    assert "values[2]=<unreachable: not in the recording>" in probectl("script", "-", input=kept).stdout


def test_a_view_within_a_view_that_is_not_in_place_is_damage():
    inner = {"kind": "choice", "members": [], "view": {"kind": "signed", "size": 4}}
    shape = {"kind": "pointer", "name": "p", "size": 8, "view": inner}
    records = [{"type": "start", "format": 1, "sites": [{"kind": "hit", "probe": "f", "args": [shape]}]},
               {"type": "hit", "ns": 1, "pid": 1, "tid": 1, "comm": "p", "probe": "f", "site": 0,
                "args": {"p": "0x10"}, "views": {"p": 1}}]
    recording = "".join(json.dumps(each) + "\n" for each in records)
    assert "in_place" in probectl("script", "-", input=recording, status=1).stderr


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
    ("go_views.go", "main.hold x:string", "is not a string"),
    ("corners.rs", "look all.sure:u32", "is not a number"),
    ("corners.cc", "look chain:string", "is not a string"),
    ("corners.cc", "look (Sharing*)counted", "virtual base"),
    ("cxx_holders.cc", "look h->row[3]", "below 3"),
    ("cxx_holders.cc", "look h->owned->z", "Point has no member 'z'")])
def test_what_a_view_cannot_do_is_refused_with_the_reason(programs, name, spec, words):
    assert words in probectl("record", "-n", "-e", spec, programs(name), status=125).stderr


@pytest.mark.parametrize("name, spec, words", [
    ("rust_views.rs", "pointers if *p.twice > 3", "write *"),
    ("corners.rs", "look all.counted.ptr", "write (*all.counted).ptr"),
    ("corners.go", "main.row.Len", "left no code of its own")])
def test_what_may_mislead_has_a_note(programs, name, spec, words):
    assert words in probectl("record", "-n", "-e", spec, programs(name)).stderr


def test_add_says_that_it_has_only_the_first_result(programs):
    assert "$retval2" in probectl("add", "-n", "-x", programs("corners.go"), "main.look()").stderr


def test_a_captured_variable_is_not_shown_before_its_store(tmp_path, programs):
    hit, = record(tmp_path, "-e", 'corners.go;"return n + step*" count', programs("corners.go")).hits()
    assert hit["args"]["count"] in (1, None)


def test_a_target_is_marked_where_a_store_to_it_was_moved(tmp_path, engine):
    program = harness.compile_source(tmp_path, """#include <map>
        #include <memory>
        struct Order { std::map<int, int> lines; int total; };
        __attribute__((noipa)) void use(int) {}
        __attribute__((noipa)) void pay(std::unique_ptr<Order> &order, Order *same, int total) {
            same->total = total * 3;
            use(total * total + 1);
        }
        int main() { auto order = std::make_unique<Order>(); pay(order, order.get(), 3); }""",
                                     "-O2", "-gno-statement-frontiers", suffix=".cc", compiler="g++")
    hit, = record(tmp_path, "-e", "program.cc:7 order same->lines", program, engine=engine).hits()
    assert hit["views"]["lines"] == [] and (hit["views"]["order"] or {}).get("total") in (9, None)


def test_a_container_too_large_for_a_hit_keeps_its_start(tmp_path):
    program = harness.compile_source(tmp_path, """#include <list>
        #include <string>
        std::list<std::list<std::string>> pages(32, std::list<std::string>(32, std::string(1000, 'x')));
        int main() {}""", suffix=".cc")
    hit, = record(tmp_path, "--string-size", "1024", "-e", "main pages", program, engine="kernel").hits()
    assert hit["views"]["pages"][0] == ["x" * 1000] * 32 and hit["notes"]["views.pages"] == "truncated"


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


def recipe(page):
    return manual.only_example_in(f"doc/{page}")[0]


def assert_as_in_manual(page, printed):
    manual.assert_shown(page, manual.only_example_in(f"doc/{page}")[1], printed)


@pytest.mark.parametrize("go", ["go", harness.NEWEST_GO] if harness.NEWEST_GO else ["go"])
def test_gos_errors_have_their_own_messages_and_the_recipe_finds_them(tmp_path, go, engine):
    harness.need_engine(engine)
    harness.compile_go(tmp_path, live.PROGRAMS / "failures.go", go=go, name="fileserver")
    printed = probectl("record", "--engine", engine, "-o", "hits", "-e", "main.report err",
                       *recipe("go.md"), cwd=tmp_path).stdout
    lines = without_times((tmp_path / "hits").read_text())
    messages = [json.loads(line.removeprefix("main.report err=")) for line in lines if line.startswith("main.report")]
    assert len(messages) > 140 and messages == [json.loads(line) for line in printed.splitlines()]
    assert any(line.endswith('= (nil, "open /no/such/file: no such file or directory")') for line in lines)
    assert any(line.endswith(r'"malformed HTTP request \"NONSENSE\"")') for line in lines)
    assert_as_in_manual("go.md", (tmp_path / "hits").read_text())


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
    probectl("record", "--engine", engine, "-o", "hits", *recipe("rust.md"), cwd=tmp_path)
    assert [line.partition("(")[2] for line in without_times((tmp_path / "hits").read_text())] == [
        'text="1.2") = Err({kind=UnexpectedEnd(Minor)})', 'text="01.2.3") = Err({kind=LeadingZero(Major)})',
        'text="1.x.3") = Err({kind=UnexpectedChar(Minor, 120 ("x"))})']
    assert_as_in_manual("rust.md", (tmp_path / "hits").read_text())


def object_to_link(folder):
    harness.need(Path(GOLD).exists(), "gold is not installed")
    (folder / "start.c").write_text('int count = 3; const char *name = "x"; int _start(void) { return count + *name; }')
    run("gcc", "-c", "-g", *processor.choose(x86_64=["-fcf-protection"], arm64=[]), "start.c", cwd=folder)


@processor.x86_64_only("gold keeps only x86's properties in that map")
def test_the_recipe_shows_a_map_of_a_real_program(tmp_path, engine):
    harness.need_engine(engine)
    object_to_link(tmp_path)
    shown = probectl("record", "--engine", engine, *recipe("cxx.md"), cwd=tmp_path).stdout
    # The property that -fcf-protection sets.
    assert without_times(shown) == ["gold::Layout::finalize gnu_properties_={3221225474: {pr_datasz=4, pr_data=0x}}"]
    assert_as_in_manual("cxx.md", shown)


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


@pytest.mark.long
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
