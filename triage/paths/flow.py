"""A function reduced to what matters on its paths: calls, assignments, branches and ways out.

Every value is in a *place*, which is a dotted text: the variable `f`, the attribute `self.lock`, the item
`pair.[0]`, or `%3` for a value that has no name. An empty place is a value of no interest.
"""

import ast
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from triage.verbs import ENTERS

RESULT = "%result"
"""The place of the value that a function returns."""
TEXT, CONTAINER = "%text", "%container"
"""The places of literal strings, and of literal lists, sets and dicts."""
MOST_NAMES = 12
"""How many places we follow one object in."""


def root(place: str) -> str:
    return place.partition(".")[0]


def is_within(place: str, outer: str) -> bool:
    """Whether it is the outer place or a part of it."""
    return place.startswith(outer) and place[len(outer) : len(outer) + 1] in "."


def moved(place: str, source: str, target: str) -> str:
    """`b.x` for `a.x`, from `a` to `b`."""
    return target + place[len(source) :]


def item_of(whole: str, key: str, node: ast.AST | None) -> str:
    """The place of `whole[key]`, given the key's place and its syntax."""
    key = repr(node.value) if isinstance(node, ast.Constant) else key
    return f"{whole}.[{key.replace('.', ',').replace(' ', ',')}]"


class Argument(NamedTuple):
    key: int | str
    """Its position or its keyword."""
    place: str
    node: ast.expr | None = None


@dataclass(eq=False, slots=True)
class Invoke:
    line: int
    receiver: str
    """Empty for a call of a bare name."""
    name: str
    arguments: list[Argument]
    result: str
    is_super: bool = False
    is_awaited: bool = False
    is_implicit: bool = False
    """The language makes it, for a `with`, an `await` or `self[key]`."""
    manager: "Invoke | None" = None
    """For the start or the end of a `with` block, the call that made its context manager."""

    @property
    def callee(self) -> str:
        return f"{self.receiver}.{self.name}" if self.receiver else self.name

    @property
    def item(self) -> str:
        """The place that `table.get(key)` or `table.pop(key)` reads. Empty for any other call."""
        is_lookup = self.name in ("get", "pop") and self.receiver and self.arguments
        return item_of(self.receiver, *self.arguments[0][1:]) if is_lookup else ""


class Bind(NamedTuple):
    line: int
    target: str
    source: str
    truth: bool | None = None
    """That of a constant."""


class Keep(NamedTuple):
    """The value goes where it cannot be followed: into a container, a closure or a generator's consumer."""

    place: str


class Yield(NamedTuple):
    line: int
    place: str


class Lookup(NamedTuple):
    """Something that raises only where a handler expects it to, such as `table[key]`."""

    line: int


class Leave(NamedTuple):
    line: int
    how: Literal["return", "raise", "break", "continue"]
    error: str = ""
    """The class that it raises, if it names one."""


class Atom(NamedTuple):
    steps: "list[Step]"
    key: str
    """The same for two tests of the same thing. It lists their places, with spaces between them."""


class Not(NamedTuple):
    test: "Test"


class All(NamedTuple):
    tests: "list[Test]"


Test: TypeAlias = Atom | Not | All


class Branch(NamedTuple):
    test: Test
    then: "list[Step]"
    otherwise: "list[Step]"


class Loop(NamedTuple):
    test: Test | None
    """None if it ends only by leaving."""
    body: "list[Step]"
    otherwise: "list[Step]"


class Handler(NamedTuple):
    line: int
    errors: tuple[str, ...]
    body: "list[Step]"


class Try(NamedTuple):
    body: "list[Step]"
    handlers: list[Handler]
    otherwise: "list[Step]"
    final: "list[Step]"


Step: TypeAlias = Invoke | Bind | Keep | Yield | Lookup | Leave | Branch | Loop | Try
Source: TypeAlias = str | Invoke | ast.expr
"""What a place gets its value from: another place, a call, or whatever an annotation says."""


@dataclass
class Flow:
    steps: list[Step] = field(default_factory=list)
    positional: list[str] = field(default_factory=list)
    required: int = 0
    """How many of those have no default."""
    parameters: set[str] = field(default_factory=set)
    defaults: dict[str, bool] = field(default_factory=dict)
    """The truth of each parameter's default, where that is a constant."""
    calls: list[Invoke] = field(default_factory=list)
    sources: dict[str, list[Source]] = field(default_factory=lambda: defaultdict(list))
    """For each place that is assigned, regardless of the path."""
    tests: Counter[str] = field(default_factory=Counter)
    """How often each key is tested."""
    last_tests: dict[str, Atom] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)
    """The variables that are global, nonlocal or used by a closure."""
    passed: set[str] = field(default_factory=set)
    """The places that are arguments, as `f.close` is in `stack.callback(f.close)`."""
    deleted: dict[str, int] = field(default_factory=dict)
    """The line of each place's `del`."""
    is_async: bool = False
    is_generator: bool = False

    def is_local(self, variable: str) -> bool:
        """Whether nothing but this call of the function can reach the variable."""
        assigned = variable in self.sources or variable.startswith("%")
        return (
            assigned and variable != RESULT and not (variable in self.parameters or variable in self.shared)
        )

    def calls_on(self, line: int) -> list[Invoke]:
        """The calls that are written on the line, in the order in which they run."""
        return [call for call in self.calls if call.line == line and not call.is_implicit]

    def same(self, place: str) -> frozenset[str]:
        """The place, with those that hold the same value because a variable is assigned only once."""
        found = [place]
        for one in found:
            for copy, original in self._copies:
                for source, target in ((copy, original), (original, copy)):
                    if (
                        is_within(one, source)
                        and (other := moved(one, source, target)) not in found[:MOST_NAMES]
                    ):
                        found += [other] * (len(found) < MOST_NAMES)
        return frozenset(found)

    @cached_property
    def _copies(self) -> list[tuple[str, str]]:
        assigned = (
            (place, [one for one in given if not isinstance(one, ast.expr)])
            for place, given in self.sources.items()
        )
        once = ((place, given[0]) for place, given in assigned if len(given) == 1 and self.is_local(place))
        pairs = ((place, _copied(source)) for place, source in once)
        return [(place, source) for place, source in pairs if source not in ("", TEXT, CONTAINER)]


def _copied(source: str | Invoke) -> str:
    """The place whose value the source gives. Most context managers give themselves."""
    return source if isinstance(source, str) else source.receiver if source.name in ENTERS else ""
