"""Which calls can plausibly fail, and with what error.

A call can fail if it does input or output, waits, runs a test's callback or mock, or calls a function that
has a `raise`. All but the last also hold for its callers, as far as no `except` clause is in the way.
"""

import ast
import dis
import sys
from bisect import bisect_right
from contextlib import suppress
from functools import cache, cached_property
from itertools import takewhile
from types import BuiltinFunctionType, FrameType, ModuleType
from typing import Any, NamedTuple
from warnings import catch_warnings

from ...verbs import CLOSING, EXITS
from ..unmocked import real
from .bytecode import RESUME, YIELD, Body
from .project import PASSING, Source, is_standard

STATED, FOREIGN, SYSTEM = range(3)
"""Where an error comes from: a `raise`, code of others, or the system, which is likeliest."""
RELIABLE = {*CLOSING, *EXITS, "debug", "info", "warning", "error", "log", "print"} - {"commit"}
"""Calls that are never made to raise, since hardly any program is written to survive that."""
SYSTEM_CALLS = {
    "io": "open read read1 readinto readline readlines write writelines flush seek truncate",
    "posix": "open read write fsync ftruncate mkdir rename replace link symlink chmod fchmod chown utime "
    "listdir scandir stat fstat fork sendfile",
    "socket": "connect bind listen _accept recv recv_into recvfrom send sendall sendto getaddrinfo",
    "ssl": "read write do_handshake",
    "fcntl": "flock lockf",
    "posixsubprocess": "fork_exec",
    "sqlite3": "connect execute executemany executescript commit",
}
_MISTAKES = (AssertionError, AttributeError, NotImplementedError, StopIteration, TypeError, Warning)
"""They are raised for a programmer's mistake, or are no errors."""
_CATCH_ALL = {"Exception", "BaseException"}


class Failure(NamedTuple):
    rank: int
    error: type[BaseException] | None
    """None where a library may have turned it into any of its own."""


ANYTHING, UNKNOWN = Failure(FOREIGN, RuntimeError), Failure(FOREIGN, None)
SYSTEM_NAMES = {name for names in SYSTEM_CALLS.values() for name in names.split()}


def of_builtin(function: BuiltinFunctionType) -> Failure | None:
    """Return how a function or method that is written in C can fail."""
    owner = function.__self__
    bases = type(owner).__mro__
    modules = [owner.__name__] if type(owner) is ModuleType else [str(base.__module__) for base in bases]
    if (
        any(base.__name__ in ("StringIO", "BytesIO") for base in bases)
        or owner is sys.stdout
        or owner is sys.stderr
    ):
        return None
    for module in (name.lstrip("_") for name in modules):
        if function.__name__ in SYSTEM_CALLS.get(module, "").split():
            return Failure(
                SYSTEM, sys.modules["_sqlite3"].OperationalError if module == "sqlite3" else OSError
            )
    return None


class Routine:
    """What is worked out once about a function's code."""

    def __init__(self, frame: FrameType, source: Source) -> None:
        self.code = code = frame.f_code
        self.body, self.source = Body(code), source
        self.key = code.co_filename, code.co_firstlineno, code.co_qualname
        """The same for a module that is loaded anew."""
        self.is_own = source.local and not source.test
        self.is_reliable = code.co_name in RELIABLE or code.co_filename == "<triage>"
        is_double = source.test or (source.module, code.co_name) == ("unittest.mock", "__call__")
        self.failure = ANYTHING if is_double else self._stated(frame) if self.is_own else None
        """How it can fail by itself."""
        self.is_dull = not self.failure and not (self.is_own and YIELD in self.body.opcodes)
        """Whether it can fail only through its calls."""
        self.start_of, self.caught_at, self.line_of = (
            cache(self._start_of),
            cache(self._caught_at),
            cache(self._line_of),
        )
        self.words = cache(self._words)

    def _stated(self, frame: FrameType) -> Failure | None:
        """Return the first error that a `raise` statement names."""
        steps = self.body.instructions if dis.opmap["RAISE_VARARGS"] in self.body.opcodes else []
        lines = {step.positions and step.positions.lineno for step in steps if step.opname == "RAISE_VARARGS"}
        named: Any = None
        for step in (step for step in steps if step.positions and step.positions.lineno in lines):
            if step.opname == "LOAD_GLOBAL":
                named = frame.f_globals.get(step.argval, frame.f_builtins.get(step.argval))
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and type(named) is ModuleType:
                named = vars(named).get(step.argval)
            if (
                issubclass(type(named), type)
                and issubclass(named, Exception)
                and not issubclass(named, _MISTAKES)
            ):
                return Failure(STATED, named)
        return None

    def passes_on(self, offset: int, failure: Failure) -> Failure | None:
        """Return what its caller gets if the instruction fails so, or None if that may be nothing."""
        if failure.rank == STATED or self.code.co_code[offset] == dis.opmap["IMPORT_NAME"]:
            return None
        if self.code.co_filename == PASSING or not (caught := self.caught_at(offset)):
            return failure
        if failure.error and caught.isdisjoint(base.__name__ for base in failure.error.__mro__):
            return failure
        return None if self.source.local or is_standard(self.source.module) else UNKNOWN

    def can_raise(self, offset: int, failure: Failure) -> bool:
        """Whether the instruction can be made to fail so. An unknown error may be caught by its name."""
        may_be_named = (
            not failure.error and (caught := self.caught_at(offset)) and caught.isdisjoint(_CATCH_ALL)
        )
        return bool(self.words(offset)) and not may_be_named

    def _from(self, offset: int, before: int = 0) -> list[dis.Instruction]:
        steps = self.body.instructions
        return steps[max(bisect_right(steps, offset, key=lambda step: step.offset) - 1 - before, 0) :]

    def _start_of(self, offset: int) -> int:
        """Return where the call or the `await` starts that a frame is in at this offset."""
        offset -= 2 * (
            offset and self.code.co_code[offset] == RESUME
        )  # where Python 3.13 stands as it yields
        waits = self._from(offset)[0].opname in ("SEND", "YIELD_VALUE")
        starts = (step for step in self._from(offset, 3)[:2] if waits and step.opname == "GET_AWAITABLE")
        return next(starts, self._from(offset)[0]).offset

    @cached_property
    def _handlers(self) -> list[tuple[range, int]]:
        entries = dis.Bytecode(self.code).exception_entries  # type: ignore[attr-defined]
        return [(range(entry.start, entry.end), entry.target) for entry in entries]

    def handler_at(self, offset: int) -> int | None:
        """Return where an error at this instruction goes on."""
        return next((target for span, target in self._handlers if offset in span), None)

    def _caught_at(self, offset: int) -> set[str]:
        """Return the names in all the `except` clauses around an instruction."""
        if (target := self.handler_at(offset)) is None:
            return set()
        first, *clause = self._from(target)
        names = {*self.caught_at(target)}
        while first.opname == "PUSH_EXC_INFO":
            loads = [*takewhile(lambda step: step.opname.startswith(("LOAD", "BUILD_TUPLE")), clause)]
            after = clause[len(loads)].opname
            if after != "CHECK_EXC_MATCH":
                suppresses = after == "WITH_EXCEPT_START" and "suppress" in self.code.co_names
                return names | _CATCH_ALL if after == "POP_TOP" or suppresses else names
            names |= {"OSError" if step.argval in ("IOError", "error") else step.argval for step in loads}
            clause = self._from(next(step.argval for step in clause if "JUMP" in step.opname))
        return names

    def _line_of(self, offset: int) -> int:
        return next(line or 0 for start, end, line in self.code.co_lines() if start <= offset < end)

    def guarded_by(self, offset: int) -> range:
        """Return the lines after which a `with` or a `finally` makes this call even if they raise."""
        return _syntax(self.code.co_filename).guards.get(self.line_of(offset), range(0))

    def site_of(self, offset: int) -> str:
        function = self.code.co_qualname.partition(".<locals>.<")[0].replace(".<locals>", "")
        return f"{self.source.path}:{self.line_of(offset)} {function}"

    def _words(self, offset: int) -> tuple[str, int] | None:
        """Return how a report names the instruction, and where to raise; None if it is not to raise."""
        step, *later = self._from(offset)
        if step.opname == "YIELD_VALUE":
            return ("the `with` block", later[1].offset) if later[0].arg in (1, 5) else None
        waits = step.opname == "GET_AWAITABLE" and not step.arg
        if not step.positions or not (waits or step.opname.startswith("CALL")):
            return None
        name = _syntax(self.code.co_filename).calls.get(
            (step.positions.end_lineno, step.positions.end_col_offset)
        )
        if name in RELIABLE or not (name or waits):
            return None
        return "the `await`" if waits else f"`{name}()`", offset


class Syntax(NamedTuple):
    """What a file's source says more plainly than its instructions."""

    calls: dict[tuple[int | None, int | None], str]
    """The last name of what each call calls, by the line and the column where the call ends."""
    guards: dict[int, range]
    """By the line of a `with`, or of a plain statement in a `finally`, those that it is sure to follow."""


@cache
def _syntax(filename: str) -> Syntax:
    found, nodes = Syntax({}, {}), list[ast.AST]()
    with (
        suppress(OSError, SyntaxError, ValueError),
        real.FileIO(filename) as file,
        catch_warnings(action="ignore"),
    ):
        nodes += ast.walk(ast.parse(file.readall()))
    for node in nodes:
        if isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            found.calls[node.end_lineno, node.end_col_offset] = name
        elif isinstance(node, ast.With | ast.AsyncWith):
            block = range(node.lineno, (node.end_lineno or 0) + 1)
            found.guards.update(dict.fromkeys(range(node.lineno, node.body[0].lineno), block))
        elif isinstance(node, ast.Try) and node.finalbody:
            lines = (each.lineno for each in node.finalbody if isinstance(each, ast.Expr))
            found.guards.update(dict.fromkeys(lines, range(node.lineno, node.finalbody[0].lineno)))
    return found
