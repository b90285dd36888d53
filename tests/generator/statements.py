"""
The statements of a generated function. Each writes itself as C and runs itself in Python, which gives the truth.

The truth must survive any legal optimisation. So a line that is asked about has a volatile effect of its own, which
cannot be dropped, merged or repeated; and a variable changes only by a volatile read, and SETTLE makes the new value
exist at once, so that the change cannot cross such a line.
"""
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Callable

from datatypes import Integer, Leaf, Type, Value
from questions import Place, Question

SOURCE_NAME = "program.c"
PRELUDE = """\
#include <stdio.h>
#define HIDE(type, value) ({ type volatile hidden = (value); hidden; })
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define SETTLE(variable) __asm__ volatile("" : "+r"(variable))
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak))
#else
#define OPAQUE __attribute__((noipa))
#endif
volatile long sink;
volatile int one = 1;
OPAQUE void observe(long value) { sink = value; }
OPAQUE __attribute__((cold)) void complain(long value) { sink = -value; }"""

Variables = dict[str, Value]


class Source:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.depth = 0

    def add(self, text: str) -> None:
        self.lines += ["\t" * self.depth + line for line in text.split("\n")]

    def block(self, opening: str, body: "list[Statement]", closing: str = "}") -> None:
        self.add(opening)
        self.depth += 1
        for statement in body:
            statement.write(self)
        self.depth -= 1
        self.add(closing)


class Watch:
    """Collects the truth of the questions at one place."""

    def __init__(self, name: str, shape: str, asked: list[tuple[str, Leaf]]) -> None:
        self.asked = asked
        self.place = Place(name, shape, [Question(leaf.expression, leaf.type) for _, leaf in asked])

    def hit(self, variables: Variables) -> None:
        for (variable, leaf), question in zip(self.asked, self.place.questions):
            question.truth.append(leaf.type.shown(leaf.value_in(variables[variable])))


class Returned(Exception):
    pass


class Statement(ABC):
    @abstractmethod
    def write(self, source: Source) -> None: ...

    @abstractmethod
    def run(self, variables: Variables) -> None: ...


def run_all(body: list[Statement], variables: Variables) -> None:
    for statement in body:
        statement.run(variables)


@dataclass
class Plain(Statement):
    """A statement that changes nothing that is asked about."""
    text: str

    def write(self, source: Source) -> None:
        source.add(self.text)

    def run(self, variables: Variables) -> None:
        pass


class Return(Plain):
    def run(self, variables: Variables) -> None:
        raise Returned


@dataclass
class Watched(Statement):
    text: str
    watch: Watch

    def write(self, source: Source) -> None:
        source.add(self.text)
        self.watch.place.text = f"{SOURCE_NAME}:{len(source.lines)}"

    def run(self, variables: Variables) -> None:
        self.watch.hit(variables)


@dataclass
class Assignment(Statement):
    text: str
    name: str
    type: Integer
    compute: Callable[[Variables], int]

    def write(self, source: Source) -> None:
        source.add(self.text)

    def run(self, variables: Variables) -> None:
        variables[self.name] = self.type.wrap(self.compute(variables))


@dataclass
class ForLoop(Statement):
    body: list[Statement]

    def write(self, source: Source) -> None:
        source.block("for (int i = 0; i < n; i++) {", self.body)

    def run(self, variables: Variables) -> None:
        for variables["i"] in range(variables["n"]):
            run_all(self.body, variables)


@dataclass
class Countdown(Statement):
    body: list[Statement]

    def write(self, source: Source) -> None:
        source.block("do {", self.body, "} while ((n -= one) > 0);")

    def run(self, variables: Variables) -> None:
        while True:
            run_all(self.body, variables)
            variables["n"] -= 1
            if variables["n"] <= 0:
                return


@dataclass
class If(Statement):
    condition: str
    holds: Callable[[Variables], bool]
    body: list[Statement]

    def write(self, source: Source) -> None:
        source.block(f"if ({self.condition}) {{", self.body)

    def run(self, variables: Variables) -> None:
        if self.holds(variables):
            run_all(self.body, variables)


@dataclass
class Function:
    name: str
    linkage: str
    parameters: dict[str, Type]
    entry: Watch
    body: list[Statement] = field(default_factory=list)

    @property
    def may_be_inlined(self) -> bool:
        return "noinline" not in self.linkage

    def write(self, source: Source) -> None:
        parameters = ", ".join(kind.declare(name) for name, kind in self.parameters.items())
        source.block(f"\n{self.linkage} long {self.name}({parameters})\n{{", self.body)

    def call(self, variables: Variables) -> None:
        """The variables are its parameters and the globals."""
        self.entry.hit(variables)
        try:
            run_all(self.body, dict(variables))
        except Returned:
            pass


@dataclass
class Call(Statement):
    """Passes on the caller's variables of the same names, with n changed by `step`."""
    callee: Function
    template: str
    step: int = 0

    def write(self, source: Source) -> None:
        arguments = (f"n + {self.step}" if name == "n" and self.step else name for name in self.callee.parameters)
        source.add(self.template.format(f"{self.callee.name}({', '.join(arguments)})"))

    def run(self, variables: Variables) -> None:
        self.callee.call({**variables, "n": variables["n"] + self.step} if self.step else variables)
