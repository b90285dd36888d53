"""Generates C programs whose values are known, asks tools about them, and prints how they did."""
import argparse
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from builds import BUILDS, Failure, compile_program
from driver import Driver
from gdb_driver import GdbDriver
from perf_driver import PerfDriver
from probectl_driver import ProbectlDriver
from program import generate
from questions import Verdict, judge
from tally import HEADING, Tally, row

TOOLS = ["probectl", "gdb", "perf"]


def parse_seeds(text: str) -> list[int]:
    ranges = [part.partition("-") for part in text.split(",")]
    seeds = [seed for first, _, last in ranges for seed in range(int(first), int(last or first) + 1)]
    if not seeds:
        raise argparse.ArgumentTypeError(f"'{text}' holds no seed")
    return seeds


def parse_builds(text: str) -> list[str]:
    for name in text.split(","):
        if name not in BUILDS:
            raise argparse.ArgumentTypeError(f"no build '{name}'; there are {', '.join(BUILDS)}")
    return text.split(",")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/generator", description=__doc__, epilog="probectl is $PROBECTL.")
    parser.add_argument("--seeds", type=parse_seeds, default="1-3", help="such as 7, or 1-20,31 (default: 1-3)")
    parser.add_argument("--builds", type=parse_builds, default=list(BUILDS), help=f"of {', '.join(BUILDS)}")
    parser.add_argument("--tool", action="extend", nargs="+", choices=TOOLS, help="default: probectl")
    parser.add_argument("--engine", choices=["kernel", "ptrace", "jump"], default="kernel", help="probectl's engine")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the programs in DIR/SEED/BUILD")
    parser.add_argument("--verbose", action="store_true", help="list wrong, miscounted and declined questions")
    return parser.parse_args()


def make_driver(tool: str, engine: str) -> Driver:
    if tool == "gdb":
        return GdbDriver()
    if tool == "perf":
        return PerfDriver()
    binary = shutil.which(os.environ.get("PROBECTL", "probectl"))
    if not binary:
        raise Failure("cannot find probectl: set PROBECTL to its path")
    return ProbectlDriver(os.path.abspath(binary), engine)


class Survey:
    def __init__(self, options: argparse.Namespace, root: Path) -> None:
        self.options, self.root = options, root
        self.drivers = {tool: make_driver(tool, options.engine) for tool in options.tool or TOOLS[:1]}
        self.tallies = {tool: Tally() for tool in self.drivers}

    def examine(self, seed: int, build: str) -> None:
        program, folder = generate(seed), self.root / str(seed) / build
        try:
            compile_program(program.source, build, folder)
            answers = {tool: driver.ask(program.places, folder) for tool, driver in self.drivers.items()}
        except Failure as failure:
            raise Failure(f"seed {seed}, {build}: {failure}") from failure
        for tool, driver in self.drivers.items():
            for place, question in ((place, question) for place in program.places for question in place.questions):
                answer = answers[tool][question]
                verdict = judge(question, answer)
                label = f"seed {seed}, {build}, '{place.text} {question.expression}' ({place.shape})"
                self.tallies[tool].add(build, verdict, answer.note, label)
                if self.options.verbose and verdict in (Verdict.WRONG, Verdict.MISCOUNTED):
                    print(f"{tool} {verdict.value}: {label}\n  want {question.truth}\n  got  {answer.values}\n"
                          f"  {self.way_to(seed, build, tool)} && {shlex.join(driver.command_for(place, question))}")
        if not self.options.keep:
            shutil.rmtree(folder)

    def way_to(self, seed: int, build: str, tool: str) -> str:
        """Shell commands that end in a folder with the program."""
        if self.options.keep:
            return shlex.join(["cd", str(self.root / str(seed) / build)])
        again = [sys.executable, sys.argv[0], "--seeds", str(seed), "--builds", build, "--tool", tool,
                 "--engine", self.options.engine, "--keep", "generated"]
        return f"{shlex.join(again)}; cd generated/{seed}/{build}"

    def report(self) -> None:
        if self.options.verbose:
            for tool, tally in self.tallies.items():
                tally.print_details(tool)
            print()
        print(HEADING, *(row(tool, tally.total) for tool, tally in self.tallies.items()), sep="\n")


def main() -> int:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            survey = Survey(options, (options.keep or Path(scratch)).resolve())
            for seed in options.seeds:
                for build in options.builds:
                    survey.examine(seed, build)
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2
    survey.report()
    total = survey.tallies.get("probectl", Tally()).total
    return 1 if total[Verdict.WRONG] or total[Verdict.MISCOUNTED] else 0


if __name__ == "__main__":
    sys.exit(main())
