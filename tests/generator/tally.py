"""Counts verdicts, and prints the shares."""
import re
from collections import Counter, defaultdict

from questions import Verdict


def row(label: str, counts: Counter[Verdict]) -> str:
    total = sum(counts.values())
    cells = (f"{counts[verdict]:>8} {counts[verdict] / total:6.1%}" for verdict in Verdict)
    return f"{label:<12}{total:>10}{''.join(cells)}"


HEADING = f"{'':<12}{'questions':>10}" + "".join(f"{verdict.value:>15}" for verdict in Verdict)


class Tally:
    """The verdicts on one tool."""

    def __init__(self) -> None:
        self.by_build: dict[str, Counter[Verdict]] = defaultdict(Counter)
        self.declined: dict[str, list[str]] = defaultdict(list)

    @property
    def total(self) -> Counter[Verdict]:
        return sum(self.by_build.values(), Counter())

    def add(self, build: str, verdict: Verdict, note: str, label: str) -> None:
        self.by_build[build][verdict] += 1
        if verdict is Verdict.DECLINED:
            # Notes that differ only in a name or a number belong together.
            self.declined[re.sub(r"\b[a-z]?\d\w*", "N", note) or "no note"].append(label)

    def print_details(self, tool: str) -> None:
        print(f"\n{tool} declined:")
        for note, labels in sorted(self.declined.items(), key=lambda item: -len(item[1])):
            print(f"{len(labels):>8}  {note}\n          such as {labels[0]}")
        print(f"\n{tool} by build:\n{HEADING}")
        for build, counts in self.by_build.items():
            print(row(build, counts))
