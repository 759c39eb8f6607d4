"""Which calls can plausibly fail, and with what error.

A call can fail if it does input or output, waits, runs a test's callback or mock, or calls a function that
has a `raise`. All but the last also hold for its callers, as far as no `except` clause is in the way.
"""

import ast
import dis
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise
from types import BuiltinFunctionType, FrameType, ModuleType
from typing import Any, NamedTuple
from warnings import catch_warnings

from ...verbs import CLOSING, EXITS
from ..unmocked import real
from .bytecode import YIELD, Body
from .project import PASSING, Source, is_standard

STATED, FOREIGN, SYSTEM = range(3)
"""Where an error comes from: a `raise`, code of others, or the system, which is likeliest."""
RELIABLE = {*CLOSING, *EXITS, "debug", "info", "warning", "error", "log", "print", "fdopen"} - {"commit"}
"""Calls that are never made to raise, since hardly any program is written to survive that."""
_SYSTEM_CALLS = re.compile(
    r"(read|write|recv|send|execute)(?!able).*|open|f?(truncate|stat|chmod)|flush|fsync|seek|mkdir|bind"
    r"|rename|replace|link|utime|listdir|fork.*|connect|_accept|getaddrinfo|do_handshake|f?lockf?|commit"
)
_SYSTEM_MODULES = {"io", "posix", "socket", "ssl", "fcntl", "posixsubprocess", "sqlite3"}
_SWALLOWING = re.compile(r"(logging|warnings|linecache|traceback|glob|\w+path)\..*|pathlib.*\.(exists|is_.*)")
"""The standard library's functions from which no error of the system comes out."""
_MISTAKES = (AssertionError, AttributeError, NotImplementedError, StopIteration, TypeError, Warning)
"""They are raised for a programmer's mistake, or are no errors."""
is_system_call = cache(_SYSTEM_CALLS.fullmatch)
BLOCK, AWAIT = "the `with` block", "the `await`"


class Failure(NamedTuple):
    rank: int
    error: type[BaseException]


class LibraryError(Exception):
    """Stands for whichever error of its own a library would have raised."""


def of_builtin(function: BuiltinFunctionType) -> Failure | None:
    """Return how a function or method in C can fail, given that its name is that of a system call."""
    owner = function.__self__
    bases = type(owner).__mro__
    homes = [owner.__name__] if type(owner) is ModuleType else [str(base.__module__) for base in bases]
    in_memory = any(base.__name__ in ("StringIO", "BytesIO") for base in bases)
    if in_memory or owner is sys.stdout or _SYSTEM_MODULES.isdisjoint(home.lstrip("_") for home in homes):
        return None
    is_sql = any(home.endswith("sqlite3") for home in homes)
    return Failure(SYSTEM, sys.modules["_sqlite3"].OperationalError if is_sql else OSError)


class Spot(NamedTuple):
    """A place in the project's code."""

    site: str
    span: tuple[int, ...]
    """The line and column at which its expression ends, and those at which it starts."""
    words: str
    """How a report names it, or "" if it is not to be made to raise."""
    handlers: tuple[int, ...]
    """The lines of the `try` and `with` statements that an error here meets."""
    caught: frozenset[str]
    """The errors that those name."""
    guard: int
    """The line of the `try` or `with` statement that runs it even after an error, or 0."""
    passes: bool
    """Whether all its handlers raise the error again, and close nothing."""

    def catches(self, error: type[BaseException]) -> frozenset[str]:
        return self.caught.intersection(base.__name__ for base in error.__mro__)


class Routine:
    """What is worked out once about a function's code."""

    def __init__(self, frame: FrameType, source: Source) -> None:
        self.code, self.source, self.spot = frame.f_code, source, cache(self._spot)
        self.is_own, name = source.local and not source.test, f"{source.module}.{self.code.co_name}"
        swallows = is_standard(name) and _SWALLOWING.fullmatch(name)
        self.is_reliable = self.code.co_name in RELIABLE or self.code.co_filename == "<triage>" or swallows
        self.failure = self._stated(frame) if self.is_own else None
        """How it can fail by itself."""
        if source.test or name == "unittest.mock.__call__":
            self.failure = Failure(FOREIGN, RuntimeError)
        self.is_dull = not self.failure and not (self.is_own and YIELD in self.code.co_code[::2])
        """Whether it can fail only through its calls."""

    def _stated(self, frame: FrameType) -> Failure | None:
        """Return the first error that a `raise` statement names."""
        steps = Body(self.code).instructions if dis.opmap["RAISE_VARARGS"] in self.code.co_code[::2] else []
        lines = {step.positions and step.positions.lineno for step in steps if step.opname == "RAISE_VARARGS"}
        kind: Any = None
        for step in (step for step in steps if step.positions and step.positions.lineno in lines):
            if step.opname == "LOAD_GLOBAL":
                kind = frame.f_globals.get(step.argval, frame.f_builtins.get(step.argval))
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and type(kind) is ModuleType:
                kind = vars(kind).get(step.argval)
            if issubclass(type(kind), type) and Exception in kind.__mro__ and not issubclass(kind, _MISTAKES):
                return Failure(STATED, kind)
        return None

    def passes_on(self, offset: int, failure: Failure) -> Failure | None:
        """Return what its caller gets if the instruction fails so, or None if that may be nothing."""
        if failure.rank == STATED or self.code.co_code[offset] == dis.opmap["IMPORT_NAME"]:
            return None
        if not self.code.co_exceptiontable or self.code.co_filename == PASSING:
            return failure
        if self.is_own:
            spot = self.spot(offset)
            return failure if spot.passes or not spot.catches(failure.error) else None
        return failure if is_standard(self.source.module) else Failure(FOREIGN, LibraryError)

    def _spot(self, offset: int) -> Spot:
        position = next(islice(self.code.co_positions(), offset // 2, None))
        first, last, start, end = (each or 0 for each in position)
        around = [*_around(_parsed(self.code.co_filename), (first, start), (last, end))]
        handlers, caught, guard, passes = list[int](), set[str](), 0, True
        for outer, inner in pairwise([*around, None]):
            if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                handlers, caught, guard, passes = [], set(), 0, True
            elif isinstance(outer, ast.Try) and inner in outer.finalbody:
                guard = outer.lineno * isinstance(inner, ast.Expr)
            elif isinstance(outer, ast.Try):
                handlers.append(outer.lineno)
                caught.update(*(_names(each.type) for each in outer.handlers if inner in outer.body))
                passes &= all(map(_only_raises_again, outer.handlers))
            elif isinstance(outer, ast.With | ast.AsyncWith):
                handlers.append(outer.lineno)
                guard = outer.lineno * (inner not in outer.body)
                calls = (each.context_expr for each in outer.items)
                caught.update(*(_names(each) for each in calls if _called(each) == "suppress"))
                passes &= all(_called(each.context_expr) != "suppress" for each in outer.items)
        node: Any = around[-1] if around else None
        name = _called(node.value if isinstance(node, ast.Await) else node)
        words = {ast.Yield: BLOCK, ast.Await: AWAIT}.get(type(node), name and f"`{name}()`")
        words = "" if name in RELIABLE else words
        function = self.code.co_qualname.partition(".<locals>.<")[0].replace(".<locals>", "")
        site = f"{self.source.path}:{first} {function}"
        return Spot(site, (last, end, first, start), words, (*handlers,), frozenset(caught), guard, passes)


@cache
def _parsed(filename: str) -> ast.AST:
    with (
        suppress(OSError, SyntaxError, ValueError),
        real.FileIO(filename) as file,
        catch_warnings(action="ignore"),
    ):
        return ast.parse(file.readall())
    return ast.parse("")


def _around(node: ast.AST, start: tuple[int, int], end: tuple[int, int]) -> Iterator[Any]:
    """Yield the nodes within this one that enclose a span, outermost first."""
    child: Any
    for child in ast.iter_child_nodes(node):
        if not hasattr(child, "lineno"):
            yield from _around(child, start, end)
        elif (child.lineno, child.col_offset) <= start and end <= (child.end_lineno, child.end_col_offset):
            yield from (child, *_around(child, start, end))


def _called(node: object) -> str:
    return getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""


def _only_raises_again(handler: ast.ExceptHandler) -> bool:
    is_last = isinstance(last := handler.body[-1], ast.Raise) and not last.exc
    return is_last and not any(_called(node).strip("_") in CLOSING for node in ast.walk(handler))


def _names(errors: ast.expr | None) -> set[str]:
    names = {
        getattr(each, "attr", getattr(each, "id", ""))
        for each in ast.walk(errors or ast.Name("BaseException"))
    }
    return names | {"OSError"} if names & {"IOError", "error"} else names
