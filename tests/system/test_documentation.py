"""The manual is true: its examples print what it shows, and its pages have every option.

In a ```console block, a line that starts with "$ " is run and the lines below it are its output. Times, process ids,
addresses and the checkout's path may differ, and a line of "..." stands for any number of lines.
"""
import pathlib
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import harness
import processor

ROOT = harness.TESTS.parent
MANUAL_PAGES = {"probectl.1": "commands.md", "probectl-config.5": "config.md", "probectl-spec.7": "specs.md"}
CHECKOUT = "/src/probectl"
VARYING = [(r"^\d+\.\d{6} (\S+)/\d+", r"HIT \1"), (r"<[\d.]+[num]?s>", "<TIME>"), (r"0x[0-9a-f]+", "0x"),
           (r'"(ns|pid|tid|duration_ns)":\d+', r'"\1":0'), (r"\s+$", "")]
VARYING += processor.choose(x86_64=[], arm64=[(r"\[%[bs]p[-+]\d+\]", "[SLOT]")])  # the manual shows x86-64's


def examples_in(text):
    for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            command, *output = example.splitlines()
            yield command, output


def steady(lines):
    for pattern, replacement in VARYING:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    return lines


def hits_first(lines):
    """The program and probectl write at the same time, so only each one's own order is fixed."""
    return sorted(lines, key=lambda line: not line.startswith(("HIT ", "    ")))


def matches(shown, printed):
    if "..." not in shown:
        return hits_first(shown) == hits_first(printed)
    rest = iter(hits_first(printed))
    return all(line in rest for line in hits_first(shown) if line != "...")


@pytest.fixture
def checkout(tmp_path):
    """A folder like a built checkout, in which the examples may write."""
    for name in ("examples", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/probectl").symlink_to(harness.probectl_path())
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "doc/tutorial.md"])
def test_the_examples_print_what_is_shown(page, checkout):
    harness.need_engine("kernel")
    harness.need((ROOT / page).exists(), f"there is no {page}")
    examples = list(examples_in((ROOT / page).read_text()))
    assert examples
    for command, shown in examples:
        script = f'PATH="$PWD/build:$PATH"; sudo() {{ "$@"; }}; exec 2>&1; {command}'
        printed = harness.run("bash", "-c", script, cwd=checkout, stdin=subprocess.DEVNULL).stdout
        printed = steady(printed.replace(str(checkout), CHECKOUT).splitlines())
        assert matches(steady(shown), printed), "\n".join([f"$ {command}", *printed])


def test_the_recipes_for_programs_can_be_planned(tmp_path):
    source = """#include <stdlib.h>
        struct conn { int fd, port; };
        struct request { const char *url; struct conn *peer; };
        long served;
        int handle(struct request *req) { return req->peer->port; }
        void on_read(void *data) {}
        void get_size(long *out) {}
        double scale(double factor) { return factor; }
        int parse(const char *text, int len)
        {
            len = *text;
        #line 120
            return len;
        }
        int main(void) { free(malloc(1)); }"""
    harness.compile_source(tmp_path, source, name="parser").rename(tmp_path / "server")
    recipes = re.findall(r"probectl record ([^`\n]*\./server)", (ROOT / "doc/recipes.md").read_text())
    assert len(recipes) > 10
    for recipe in recipes:
        if "-K" not in recipe and "syscalls:" not in recipe:
            harness.probectl("record", "--dry-run", *shlex.split(recipe), cwd=tmp_path)


def commands():
    names = re.findall(r"^  ([a-z]+) +", harness.probectl("--help").stdout.split("\n\n")[1], re.M)
    assert "record" in names
    return names


def built(page):
    path = pathlib.Path(harness.probectl_path()).with_name(page)
    harness.need(path.exists(), f"{page} is not beside the binary, where make puts it")
    return path


def rendered(page):
    harness.need_programs("man")
    result = harness.run("env", "LC_ALL=C.UTF-8", "MANWIDTH=80", "man", "--warnings=w", "-l", built(page))
    assert result.stderr == ""
    return result.stdout


def test_the_lists_in_the_manual_are_those_of_the_help(tmp_path):
    page = ROOT / "doc/commands.md"
    fresh = shutil.copy(page, tmp_path)
    harness.run(sys.executable, ROOT / "doc/update_commands.py", harness.probectl_path(), fresh)
    assert page.read_text() == pathlib.Path(fresh).read_text(), "doc/commands.md is stale: run ./dev doc"


def test_the_help_lists_every_key_that_report_knows():
    said = harness.probectl("report", "--sort", "nothing", harness.TESTS / "formats/recording-1.jsonl", status=2).stderr
    known = re.search(r"the keys are (.*), and the recorded values", said)[1].split(", ")
    terms = re.findall(r"^  (\S.*?)  ", harness.probectl("report", "--help").stdout.split("\nKeys:\n")[1], re.M)
    listed = [key for term in terms if "NAME" not in term for key in term.split(", ")]
    assert sorted(listed) == sorted(known + ["retval"])


@pytest.mark.parametrize("page", MANUAL_PAGES)
def test_a_manual_page_formats_without_warnings(page):
    harness.need_programs("groff")
    assert harness.run("groff", "-man", "-ww", "-z", built(page)).stderr == ""
    assert not re.search(r"`|\]\(|<!--|\|---", rendered(page)), "Markdown shows through"


@pytest.mark.parametrize("page", MANUAL_PAGES)
def test_a_manual_page_has_all_the_code_of_its_source_as_one_would_type_it(page):
    source = (ROOT / "doc" / MANUAL_PAGES[page]).read_text()
    code = re.findall(r"^    (.*)", source, re.M) + re.findall(r"`([^`]+)`", source.replace(r"\|", "|"))
    text = "".join(rendered(page).split())
    assert code
    assert [each for each in code if "".join(each.split()) not in text] == []


def test_the_manual_page_has_every_command_and_option():
    page = rendered("probectl.1")
    sections = dict(re.findall(r"^(?: {3})?(\S.*)\n((?:(?: {4}.*)?\n)*)", page, re.M))
    for command in commands():
        text = sections[command]
        for flag in re.findall(r"-[\w-]+", re.search(r"Shared options:([^.]*)", text)[1]):
            text += re.search(rf"^ +{flag}\b.*\n", sections["SHARED OPTIONS"].split("\n\n", 1)[1], re.M)[0]
        for option in re.findall(r"--[a-z][a-z-]+", harness.probectl(command, "--help").stdout):
            assert option in text, command


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", ROOT / "tests/README.md", *ROOT.glob("doc/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors_of(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
