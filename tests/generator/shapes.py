"""Random functions, in the shapes that optimisers treat differently."""
import itertools
from random import Random
from typing import Callable

from datatypes import INT, Float, Integer, Leaf, Type, TypePool
from questions import Place
from statements import (Assignment, Call, Countdown, ForLoop, Function, If, Plain, Return, Statement, Watch, Watched)

EXTERN = "__attribute__((noinline))"
STATIC = "static __attribute__((noinline))"
INLINE = "static inline __attribute__((always_inline))"
COMPILERS_CHOICE = "extern"

# In unsigned long, where C cannot overflow.
OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: a + b, "-": lambda a, b: a - b, "*": lambda a, b: a * b, "^": lambda a, b: a ^ b,
    "&": lambda a, b: a & b, "|": lambda a, b: a | b, "<<": lambda a, b: a << b, ">>": lambda a, b: a >> b,
    "/": lambda a, b: a // b, "%": lambda a, b: a % b,
}


class Unit:
    """What the functions of a program share."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.types = TypePool(rng)
        self.globals: dict[str, Type] = {f"g{number}": self.types.parameter() for number in range(3)}
        self.functions: list[Function] = []
        self.places: list[Place] = []
        # No two lines are alike, or a compiler could merge them.
        self.numbers = itertools.count(1000)


class Builder:
    """Makes one function. A shape that needs control over its path takes a small parameter n."""

    def __init__(self, unit: Unit, name: str, shape: str, linkage: str, parameters: dict[str, Type]) -> None:
        self.unit, self.rng, self.shape = unit, unit.rng, shape
        self.scope = dict(parameters)
        self.unused = [name for name in parameters if name != "n" and self.rng.random() < 0.9]
        self.function = Function(name, linkage, parameters, Watch(name, shape, []))
        self.function.entry = self.watch(name, list(parameters))

    def watch(self, name: str, variables: list[str]) -> Watch:
        asked = [(variable, self.leaf_of(variable, self.scope[variable])) for variable in variables]
        if self.rng.random() < 0.3:
            # main changes `epoch` between calls, and an inlined copy could start before that.
            choices = {**self.unit.globals, **({} if self.function.may_be_inlined else {"epoch": INT})}
            variable = self.rng.choice(list(choices))
            asked.append((variable, self.leaf_of(variable, choices[variable])))
        watch = Watch(name, self.shape, asked)
        self.unit.places.append(watch.place)
        return watch

    def leaf_of(self, name: str, kind: Type) -> Leaf:
        return self.rng.choice(list(kind.leaves(name)))

    def line(self, *wanted: str, effect: str = "") -> Statement:
        """A line with questions about the wanted variables and a few others."""
        others = [name for name in self.scope if name not in wanted]
        variables = [*wanted, *self.rng.sample(others, min(len(others), 3 - len(wanted)))]
        effect = effect or self.rng.choice(["sink = {};", "sink = {};", "observe({});"])
        return Watched(effect.format(next(self.unit.numbers)), self.watch("", variables))

    def use(self, share: float = 1) -> list[Statement]:
        """Reads that share of the variables still to be read. From then on they are dead."""
        names = [name for name in self.unused if self.rng.random() < share]
        self.unused = [name for name in self.unused if name not in names]
        leaves = [leaf for name in names for leaf in list(self.scope[name].leaves(name))[:6]]
        return [Plain(f"sink = (long){leaf.expression}{' * 2' if isinstance(leaf.type, Float) else ''};")
                for leaf in leaves]

    def integers(self) -> dict[str, Integer]:
        return {name: kind for name, kind in self.scope.items() if isinstance(kind, Integer)}

    def local(self) -> Assignment:
        rng, name, kind = self.rng, f"v{len(self.scope)}", self.unit.types.integer()
        left, symbol, constant = rng.choice(list(self.integers())), rng.choice(list(OPERATORS)), rng.randint(2, 31)
        right = rng.choice(list(self.integers())) if symbol in "+-*^" and rng.random() < 0.4 else ""
        self.scope[name] = kind
        if rng.random() < 0.7:
            self.unused.append(name)
        return Assignment(f"{kind.declare(name)} = (unsigned long){left} {symbol} {right or constant};", name, kind,
                          lambda v: OPERATORS[symbol](v[left] % (1 << 64), v[right] if right else constant))

    def change(self) -> Assignment:
        name, kind = self.rng.choice([item for item in self.integers().items() if item[0] not in ("n", "i")])
        step = self.rng.randint(1, 99)
        return Assignment(f"{name} += one * {step}UL; SETTLE({name});", name, kind, lambda v: int(v[name]) + step)

    def result(self) -> Statement:
        return Return(f"return {next(self.unit.numbers)};")

    def straight(self) -> list[Statement]:
        return [self.line(), *self.use(0.4), self.line(), *self.use(), self.result()]

    def computed_locals(self) -> list[Statement]:
        locals_ = [self.local() for _ in range(3)]
        names = [local.name for local in locals_]
        return [*locals_, self.line(*names), *self.use(0.4), self.line(*names[1:]), *self.use(), self.result()]

    def modified_parameter(self) -> list[Statement]:
        change = self.change()
        return [self.line(change.name), change, self.line(change.name), *self.use(), self.result()]

    def inner_loop(self) -> list[Statement]:
        first = self.line()
        self.scope["i"] = INT
        change = self.change()
        loop = ForLoop([self.line("i", change.name), change])
        del self.scope["i"]
        return [first, loop, self.line(change.name), *self.use(), self.result()]

    def leading_loop(self) -> list[Statement]:
        return [Countdown([self.line("n", effect="sink = {};")]), *self.use(), self.result()]

    def early_exit(self) -> list[Statement]:
        leave = If("n == 1", lambda v: bool(v["n"] == 1), [self.result()])
        rare = If("__builtin_expect(n == 2, 0)", lambda v: bool(v["n"] == 2),
                  [self.line(effect="complain({});"), self.result()])
        bulk = [Plain(f"observe({next(self.unit.numbers)});") for _ in range(self.rng.choice([0, 12]))]
        return [leave, rare, self.line(), *bulk, *self.use(), self.result()]

    def recursion(self) -> list[Statement]:
        # Never in tail position: a compiler may make that a loop, and then there are no calls to count.
        deeper = If("n > 1", lambda v: bool(v["n"] > 1), [Call(self.function, "sink = {};", step=-1)])
        return [self.line("n"), deeper, self.line("n"), *self.use(), self.result()]

    def tail_call(self) -> list[Statement]:
        shuffled = dict(self.rng.sample(list(self.scope.items()), len(self.scope)))
        callee = Builder(self.unit, f"{self.function.name}_tail", "tail-called", self.rng.choice([EXTERN, STATIC]),
                         shuffled)
        return [self.line(), Call(callee.finish(Builder.straight), "return {};")]

    def finish(self, body: "Body") -> Function:
        self.function.body = body(self)
        self.unit.functions.append(self.function)
        return self.function


Body = Callable[[Builder], list[Statement]]

# The body, the linkages to choose from, and whether it takes n.
SHAPES: dict[str, tuple[Body, list[str], bool]] = {
    "extern": (Builder.straight, [EXTERN], False),
    "static": (Builder.straight, [STATIC], False),
    "inlined": (Builder.straight, [INLINE], False),
    "computed locals": (Builder.computed_locals, [EXTERN, STATIC, INLINE], False),
    "modified parameter": (Builder.modified_parameter, [EXTERN, STATIC, INLINE], False),
    "inner loop": (Builder.inner_loop, [EXTERN, STATIC], True),
    "leading loop": (Builder.leading_loop, [EXTERN, STATIC], True),
    "early exit": (Builder.early_exit, [EXTERN, STATIC, COMPILERS_CHOICE], True),
    "recursion": (Builder.recursion, [EXTERN, STATIC], True),
    "tail call": (Builder.tail_call, [EXTERN, STATIC], False),
}


def random_function(unit: Unit, name: str, shape: str) -> Function:
    rng = unit.rng
    body, linkages, takes_n = SHAPES[shape]
    kinds = [unit.types.integer(), *(unit.types.parameter() for _ in range(rng.choice([0, 1, 2, 2, 3, 4, 5, 8])))]
    rng.shuffle(kinds)
    parameters = [(f"p{number}", kind) for number, kind in enumerate(kinds)]
    if takes_n:
        parameters.insert(rng.randint(0, len(parameters)), ("n", INT))
    return Builder(unit, name, shape, rng.choice(linkages), dict(parameters)).finish(body)
