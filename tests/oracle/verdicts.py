"""Holding a tool's answers against those of the unoptimised program."""
import enum
import math
from dataclasses import dataclass
from typing import Any, Iterator

from tools import Answers, Places

UNSET = object()
COUNT = ""


class Verdict(enum.Enum):
    RIGHT = "right"
    DECLINED = "declined"
    NOTED = "off, noted"
    MISCOUNTED = "miscounted"
    WRONG = "wrong"


@dataclass
class Question:
    """An expression at a place, or with COUNT for one, the place's number of hits."""
    place: str
    expression: str
    column: int
    truth: list[Any]

    @property
    def kind(self) -> str:
        where = "line" if self.place.rpartition(":")[2].isdigit() else "entry"
        what = "variable" if self.expression.isidentifier() else "memory" if self.expression else "count"
        return f"{what} at {where}"

    def values_in(self, answers: Answers) -> list[Any] | None:
        hits = answers.hits.get(self.place)
        return None if hits is None else [hit[self.column] if self.expression else COUNT for hit in hits]


def questions_of(places: Places, first: Answers, second: Answers) -> Iterator[Question]:
    """A value is true where both references have it."""
    for place, expressions in places.items():
        hits, others = first.hits.get(place, []), second.hits.get(place, [])
        if not hits or len(hits) != len(others):
            continue
        yield Question(place, COUNT, 0, [COUNT] * len(hits))
        for column, expression in enumerate(expressions):
            pairs = ((hit[column], other[column]) for hit, other in zip(hits, others))
            truth = [one if one is not None and one == two else UNSET for one, two in pairs]
            # Where some hits differ, the others may agree by chance.
            if UNSET not in truth:
                yield Question(place, expression, column, truth)


def is_same(got: Any, want: Any) -> bool:
    if isinstance(got, float) and want in ("nan", "inf", "-inf"):
        return str(got) == str(want)
    if isinstance(got, float) and isinstance(want, (int, float)):
        return math.isclose(got, want, rel_tol=2 ** -23)  # gdb widens a float, which probectl prints as it is
    return bool(got == want)


def judge(truth: list[Any], values: list[Any] | None) -> Verdict:
    if values is None:
        return Verdict.DECLINED
    if len(values) != len(truth):
        return Verdict.MISCOUNTED
    if any(got is not None and not is_same(got, want) for got, want in zip(values, truth)):
        return Verdict.WRONG
    return Verdict.DECLINED if None in values else Verdict.RIGHT
