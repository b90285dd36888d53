"""Asks probectl and gdb about optimised builds of real programs, and compares with the same run at -O0."""
import argparse
import functools
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from subjects import LEVELS, REFERENCES, Failure, Subject, build, run, subject_named
from tools import GDB_MOST_HITS, Answers, Places, Probectl, ask_gdb, places_of
from verdicts import Question, Verdict, is_same, judge, questions_of


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/oracle", description=__doc__, epilog="probectl is $PROBECTL.")
    parser.add_argument("programs", nargs="+", help="duktape, stb, csmith:SEED, or 'SOURCE... FLAG...' as one word")
    parser.add_argument("--argument", action="append", default=[], help="to run a program of your own with")
    parser.add_argument("--compilers", default="gcc,clang")
    parser.add_argument("--levels", default="O2,Os,lto", help=f"of {', '.join(LEVELS)}")
    parser.add_argument("--lines", type=int, default=300, help="how many of the lines that run are asked about")
    parser.add_argument("--most-hits", type=int, default=2000, help="a place with more hits is left out")
    parser.add_argument("--seed", type=int, default=1, help="picks the lines and the expressions")
    parser.add_argument("--engine", choices=["kernel", "ptrace"], default="ptrace")
    parser.add_argument("--gdb", action="store_true", help="ask gdb too")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the builds in DIR, and reuse those there")
    parser.add_argument("--verbose", action="store_true", help="list each finding")
    return parser.parse_args()


class Survey:
    def __init__(self, options: argparse.Namespace, binary: str) -> None:
        self.options, self.binary = options, binary
        self.tallies: dict[tuple[str, str], Counter[Verdict]] = defaultdict(Counter)
        self.findings: Counter[str] = Counter()

    def choose_places(self, command: list[str], folder: Path) -> Places:
        """Every function that runs, and a sample of the lines."""
        places = places_of(command, self.options.seed, folder)
        lines = [place for place in places if re.search(r":\d+$", place)]
        random.Random(self.options.seed).shuffle(lines)
        functions = [place for place in places if not re.search(r":\d+$", place)]
        lines = lines[:8 * self.options.lines]
        counts = Probectl(self.binary, "kernel", folder).count(functions + lines, command)
        wanted = {place for place, count in counts.items() if count <= self.options.most_hits}
        chosen = [place for place in functions if place in wanted]
        chosen += [place for place in lines if place in wanted][:self.options.lines]
        return {place: places[place] for place in chosen}

    def examine(self, subject: Subject, compiler: str, folder: Path) -> None:
        probectl = Probectl(self.binary, self.options.engine, folder)
        places = self.choose_places(build(subject, compiler, "O0", folder), folder)
        references = [probectl.ask(places, build(subject, compiler, level, folder), fill)
                      for level, fill in REFERENCES.items()]
        # Setting variables is code too, which can change how often a line is entered.
        plain = probectl.ask(places, build(subject, compiler, "O0", folder))
        questions = [question for question in questions_of(places, *references)
                     if judge(question.truth, question.values_in(plain)) is Verdict.RIGHT]
        for level in self.options.levels.split(","):
            command = build(subject, compiler, level, folder)
            ours = probectl.ask(places, command)
            gdbs = ask_gdb(places, command, folder) if self.options.gdb else None
            is_noted = functools.cache(functools.partial(probectl.doubts_count, command=command))
            for question in questions:
                verdict = judge(question.truth, question.values_in(ours))
                if verdict in (Verdict.MISCOUNTED, Verdict.WRONG) and is_noted(question.place):
                    verdict = excuse(question, verdict, ours)
                self.add(f"{subject.name} {compiler}-{level}", question, verdict, ours, gdbs)

    def add(self, label: str, question: Question, verdict: Verdict, ours: Answers, gdbs: Answers | None) -> None:
        self.tallies[question.kind, "probectl"][verdict] += 1
        values, gdb_values = question.values_in(ours) or [], question.values_in(gdbs) if gdbs else None
        second = judge(question.truth[:GDB_MOST_HITS], gdb_values)
        if gdbs:
            self.tallies[question.kind, "gdb"][second] += 1
        pairs = enumerate(zip(values, question.truth))
        at = next((i for i, (got, want) in pairs if got is not None and not is_same(got, want)), 0)
        if verdict is Verdict.WRONG:
            is_shared = gdb_values is not None and any(is_same(each, values[at]) for each in gdb_values[at:at + 1])
            finding = "wrong, as gdb is" if is_shared else "wrong, unlike gdb" if second is Verdict.RIGHT else "wrong"
            detail = f"from hit {at + 1}: want {question.truth[at:at + 4]}, got {values[at:at + 4]}"
        elif verdict is Verdict.MISCOUNTED and not question.expression:
            finding, detail = "miscounted", f"want {len(question.truth)}, got {len(values)}"
        elif verdict is Verdict.DECLINED and second is Verdict.RIGHT and None in (values or [None])[:GDB_MOST_HITS]:
            finding, detail = "declined, unlike gdb", ours.reasons.get((question.place, question.expression), "")
        else:
            return
        self.findings[f"{question.kind}: {finding}"] += 1
        if self.options.verbose:
            print(f"{finding}: {label} '{question.place} {question.expression}': {detail}", flush=True)

    def report(self) -> None:
        print(f"\n{'':<28}{'questions':>10}" + "".join(f"{verdict.value:>15}" for verdict in Verdict))
        for (kind, tool), counts in sorted(self.tallies.items()):
            total = sum(counts.values())
            cells = (f"{counts[verdict]:>8} {counts[verdict] / total:6.1%}" for verdict in Verdict)
            print(f"{kind:<19}{tool:<9}{total:>10}{''.join(cells)}")
        print(*(f"{count:>8}  {finding}" for finding, count in sorted(self.findings.items())), sep="\n")


def excuse(question: Question, verdict: Verdict, ours: Answers) -> Verdict:
    """A note on the count covers hits that come in another order, but not a value that no hit should have."""
    values = question.values_in(ours) or []
    is_reordered = sorted(map(str, values)) == sorted(map(str, question.truth))
    return Verdict.NOTED if verdict is Verdict.MISCOUNTED or is_reordered else verdict


def ends_soon(subject: Subject, folder: Path) -> bool:
    return run(["timeout", "0.05", *build(subject, "gcc", "O0", folder)], folder, allowed=(0, 124)).returncode == 0


def main() -> int:
    options = parse_options()
    binary = shutil.which(os.environ.get("PROBECTL", "probectl"))
    if not binary:
        print("error: cannot find probectl: set PROBECTL to its path", file=sys.stderr)
        return 2
    survey = Survey(options, os.path.abspath(binary))
    try:
        with tempfile.TemporaryDirectory() as scratch:
            for name in options.programs:
                folder = (options.keep or Path(scratch)).resolve() / re.sub(r"\W", "-", Path(name.split()[0]).name)
                folder.mkdir(parents=True, exist_ok=True)
                subject = subject_named(name, folder, options.argument)
                if name.startswith("csmith:") and not ends_soon(subject, folder):
                    print(f"{name} runs too long, and is left out", file=sys.stderr)
                    continue
                for compiler in options.compilers.split(","):
                    survey.examine(subject, compiler, folder)
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2
    survey.report()
    return 0


if __name__ == "__main__":
    sys.exit(main())
