"""Timing commands side by side."""
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, TypeVar

Seconds = float
Trial = Callable[[], Seconds]
Result = TypeVar("Result")


class Incomplete(Exception):
    """A tool did not deliver every hit, so its time does not count."""


@dataclass
class Run:
    seconds: Seconds
    output: str
    user_seconds: Seconds
    system_seconds: Seconds

    def number(self, name: str) -> float:
        """What the output has after `name=`."""
        found = re.search(rf"{name}=([\d.]+)", self.output)
        if not found:
            raise Incomplete("the program did not finish")
        return float(found[1])


def run(folder: Path, *commands: str) -> Run:
    """Runs shell commands in turn. The output has both streams."""
    log = folder / "output.log"
    with log.open("w") as output:
        started = time.perf_counter()
        process = subprocess.Popen(" && ".join(commands), shell=True, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = status
    text = log.read_text(errors="replace")
    if status:
        raise Incomplete(f"{commands[0][:80]} failed: {text[-300:]}")
    return Run(seconds, text, usage.ru_utime, usage.ru_stime)


def expect(found: int, wanted: int, may_repeat: bool = False) -> None:
    """perf writes a few hits twice, which does not count against it."""
    if found < wanted or found > wanted and not may_repeat:
        raise Incomplete(f"{found} hits of {wanted}")


def attempt(tool: str, trial: Callable[[], Result]) -> list[Result]:
    """The result; or none, with a message, if the run was incomplete."""
    try:
        return [trial()]
    except Incomplete as problem:
        print(f"  a run of {tool} does not count: {problem}", file=sys.stderr)
        return []


def complete_runs(trial: Callable[[], Result], runs: int) -> list[Result]:
    return [result for _ in range(runs) for result in attempt("probectl", trial)]


def medians(trials: dict[str, Trial], runs: int) -> dict[str, Seconds]:
    """The tools take turns, so that a slow spell of the machine falls on all of them."""
    times: dict[str, list[Seconds]] = {tool: [] for tool in trials}
    for _ in range(runs):
        for tool, trial in trials.items():
            times[tool] += attempt(tool, trial)
    return {tool: statistics.median(seconds) for tool, seconds in times.items() if seconds}


def show(seconds: Seconds) -> str:
    units = (1.0, "s"), (1e3, "ms"), (1e6, "us")
    scale, unit = next((each for each in units if seconds * each[0] >= 1), (1e9, "ns"))
    return f"{seconds * scale:.3g} {unit}"


def judge(ratio: float, target: float | None) -> str:
    return f", target {target}: {'met' if ratio <= target else 'MISSED'}" if target else ""


def compare(job: str, trials: dict[str, Trial], runs: int, target: float | None = None) -> None:
    times = medians(trials, runs)
    peers = [seconds for tool, seconds in times.items() if tool != "probectl"]
    verdict = ""
    if peers and "probectl" in times:
        ratio = times["probectl"] / min(peers)
        verdict = f"; ratio {ratio:.3g}"
        verdict += judge(ratio, target)
    print(f"{job}: {', '.join(f'{tool} {show(seconds)}' for tool, seconds in times.items())}{verdict}", flush=True)
