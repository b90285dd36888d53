"""A question is one expression at one place. Its truth is the value at every hit, in order."""
import enum
from dataclasses import dataclass, field

from datatypes import Scalar, Value


@dataclass(eq=False)
class Question:
    expression: str
    type: Scalar
    truth: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Place:
    """FUNC or FILE:LINE, which all three tools spell alike."""
    text: str
    shape: str
    questions: list[Question]


@dataclass
class Answer:
    """A tool's value at each hit, None where it gave none; or no list at all, if it refused the question."""
    values: list[Value] | None
    note: str = ""


Answers = dict[Question, Answer]


class Verdict(enum.Enum):
    ANSWERED = "answered"
    DECLINED = "declined"
    WRONG = "wrong"
    MISCOUNTED = "miscounted"


def judge(question: Question, answer: Answer) -> Verdict:
    if answer.values is None:
        return Verdict.DECLINED
    if len(answer.values) != len(question.truth):
        return Verdict.MISCOUNTED
    for got, want in zip(answer.values, question.truth):
        if got is not None and (got != want or isinstance(got, bool) != isinstance(want, bool)):
            return Verdict.WRONG
    return Verdict.DECLINED if None in answer.values else Verdict.ANSWERED
