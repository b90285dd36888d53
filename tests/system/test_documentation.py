"""The manual is true: its examples print what it shows, and its pages have every option.

In a ```console block, a line that starts with "$ " is run and the lines below it are its output. Times, process ids,
addresses and the checkout's path may differ, and a line of "..." stands for any number of lines.
"""
import os
import re
import shlex
import subprocess

import pytest

import harness

ROOT = harness.TESTS.parent
CHECKOUT = "/src/probectl"
VARYING = [(r"^\d+\.\d{6} (\S+)/\d+", r"HIT \1"), (r"<[\d.]+[num]?s>", "<TIME>"), (r"0x[0-9a-f]+", "0x"),
           (r'"(ns|pid|tid|duration_ns)":\d+', r'"\1":0'), (r"\s+$", "")]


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
        int handle(struct request *req) { return req->peer->port; }
        void on_read(void *data) {}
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
        if "-K" not in recipe:
            harness.probectl("record", "--dry-run", *shlex.split(recipe), cwd=tmp_path)


@pytest.mark.parametrize("page", sorted(os.listdir(ROOT / "man")))
def test_a_manual_page_formats_without_warnings(page):
    harness.need_programs("groff")
    assert harness.run("groff", "-man", "-ww", "-z", ROOT / "man" / page).stderr == ""


def test_the_manual_page_has_every_command_and_option():
    page = (ROOT / "man/probectl.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+)  ", harness.probectl("--help").stdout, re.M)
    assert "record" in commands
    for command in commands:
        assert f"\n.SS {command}\n" in page
        for option in re.findall(r"--[a-z][a-z-]+", harness.probectl(command, "--help").stdout):
            assert option in page, command
