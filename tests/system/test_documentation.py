"""The manual is true: its examples print what it shows, its recipes run, and its pages have every option."""
import pathlib
import re
import shutil
import subprocess
import sys

import pytest

import harness
import manual
import processor
from manual import ROOT

MANUAL_PAGES = {"probectl.1": "commands.md", "probectl-config.5": "config.md", "probectl-spec.7": "specs.md"}
# Their examples need more than a checkout: test_library_views.py runs the first three, and tests/kernel the last.
RUN_ELSEWHERE = ("cxx.md", "go.md", "rust.md", "kernel.md")
X86_64_ONLY = ("jump.md", "writes.md")
PAGES_WITH_EXAMPLES = [str(page.relative_to(ROOT)) for page in manual.PAGES
                       if page.name not in RUN_ELSEWHERE and any(manual.examples_in(page))]


@pytest.fixture
def checkout(tmp_path):
    """A folder like a built checkout, with the manual's ./server, in which the examples may write."""
    harness.need_engine("kernel")
    for name in ("examples", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/probectl").symlink_to(harness.probectl_path())
    harness.run("gcc", "-g", "-o", "server", "examples/server.c", cwd=tmp_path)
    return tmp_path


def run_example(command, checkout):
    script = f'PATH="$PWD/build:$PATH"; sudo() {{ "$@"; }}; exec 2>&1; {command}'
    result = harness.run("bash", "-c", script, cwd=checkout, stdin=subprocess.DEVNULL, status=None)
    return result.stdout.replace(str(checkout), manual.CHECKOUT)


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES)
def test_the_examples_print_what_is_shown(page, checkout):
    if page.endswith(X86_64_ONLY) and processor.IS_ARM64:
        pytest.skip(f"{processor.BY_NATURE}: the page shows x86-64's engines")
    for command, shown in manual.examples_in(page):
        manual.assert_shown(command, shown, run_example(command, checkout))


def test_no_example_with_output_is_outside_a_block_that_is_run():
    for page in manual.PAGES:
        prose = re.sub(r"^```console\n.*?^```", "", page.read_text(), flags=re.M | re.S)
        assert not re.findall(r"^ *\$ .*", prose, re.M), page


def commands_for_the_server(page):
    """Those without their output, in a table or indented. The kernel's functions cannot be probed here."""
    text = page.read_text().replace("\\\n", "")
    found = re.findall(r"(?:^    |`)(probectl record [^`\n#]* \./server(?: crash)?)(?:`| *#| *$)", text, re.M)
    return [command for command in found if not re.search(r" (-K|--kernel|-p) ", command)]


@pytest.mark.parametrize("page", [page for page in manual.PAGES if commands_for_the_server(page)],
                         ids=lambda page: page.name)
def test_every_recipe_for_the_server_runs_and_has_hits(page, checkout):
    for command in commands_for_the_server(page):
        if not processor.IS_ARM64 or "--engine jump" not in command:
            printed = run_example(command, checkout)
            assert re.search(r"^probectl: [1-9]\d* hits?, .*; \w+ (exited with 0|was killed)", printed, re.M), \
                f"$ {command}\n{printed}"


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
