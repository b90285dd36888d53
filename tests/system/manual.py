"""The manual's examples, and whether a command printed what one shows.

In a ```console block, a line that starts with "$ " is a command, and the lines below it are its output. Times, process
ids, addresses and the checkout's path may differ, and a line of "..." stands for any number of lines.
"""
import re
import shlex

import harness
import processor

ROOT = harness.TESTS.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("doc/*.md"))]
CHECKOUT = "/src/probectl"
VARYING = [(r"^\d+\.\d{6} (\S+)/\d+", r"HIT \1"), (r"^\d+\.\d{6}", "WHEN"), (r"^(\S+)/\d+$", r"\1"),
           (r" *\b\d[\d.]*(ns|us|ms|s)\b", " TIME"), (r"0x[0-9a-f]+", "0x"), (r"^(ok +kernel +Linux) .*", r"\1"),
           (r'"(ns|pid|tid|cpu|duration_ns)":\d+', r'"\1":0'), (r"\s+$", "")]
VARYING += processor.choose(x86_64=[], arm64=[(r"\[%[bs]p[-+]\d+\]", "[SLOT]")])  # the manual shows x86-64's


def examples_in(page):
    """Pairs of a command and its lines. The page is given by its path in the checkout."""
    for block in re.findall(r"^```console\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S):
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            command, *output = example.splitlines()
            yield command, output


def only_example_in(page):
    """What follows `probectl record`, and the lines."""
    (command, shown), = examples_in(page)
    return shlex.split(command.partition("probectl record ")[2]), shown


def writer_of(line):
    if line.startswith(("note: ", "probectl: ")):
        return "notes"
    return "hits" if line.startswith(("HIT ", " ")) else "the rest"


def steady(lines):
    """The program, the hits and the notes are written at the same time, so only each one's own order is fixed."""
    for pattern, replacement in VARYING:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    return sorted(lines, key=writer_of)


def assert_shown(command, shown, text):
    shown, printed = steady(shown), steady(text.splitlines())
    if "--stats duration" in command:  # the machine's load decides the order of such rows
        shown, printed = sorted(shown), sorted(printed)
    rest = iter(printed)
    is_same = all(line in rest for line in shown if line != "...") if "..." in shown else shown == printed
    assert is_same, f"$ {command}\n{text}"
