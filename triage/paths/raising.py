"""Which calls may raise, how likely that is, and which handlers catch it."""

import builtins
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from triage.paths.flow import All, Atom, Branch, Invoke, Leave, Loop, Not, Step, Test, Try
from triage.paths.project import Class, Code, Function
from triage.paths.standard import RESOURCES, RETURNS
from triage.paths.values import Values
from triage.verbs import CLOSING, ENTERS, EXITS


class Risk(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """Nothing is known of the call, or it raises only deep within."""
    PLAUSIBLE = 2
    """It does I/O, waits, runs the caller's code or has a `raise` of its own."""


class Failure(NamedTuple):
    risk: Risk
    line: int
    words: str
    """How it comes about, as in "if `parse()` on line 42 raises"."""
    error: str = ""
    """Its class, as far as that is known."""
    is_stated: bool = False
    """It is a `raise` statement."""
    is_of_block: bool = False
    """It comes from the block that a context manager was written for."""

    @property
    def is_foreseen(self) -> bool:
        """Whether the function's own text provides for it."""
        return self.is_stated or self.is_of_block

    @property
    def is_accident(self) -> bool:
        """Whether it is neither an expected miss nor a jump by `raise`. No path meets two accidents."""
        return bool(self.risk) and not self.is_stated


LOOKUP = "LookupError"
"""Stands for all that harmless expressions raise. Only a handler that names one of those sees it."""
_OF_LOOKUPS = {LOOKUP, "KeyError", "IndexError", "ValueError", "TypeError", "AttributeError", "StopIteration"}
_OF_LOOKUPS |= {"ImportError", "ModuleNotFoundError"}
_LOOKING = {"int", "float", "next", "getattr", "pop", "popleft", "remove", "index", "decode", "encode"}
_OF_SYSTEM = {"OSError", "IOError", "EnvironmentError", "error"}

_HARMLESS_MODULES = re.compile(
    r"(logging|warnings|time|math|re|itertools|functools|operator|collections|copy|contextlib|typing|datetime"
    r"|string|random|uuid|hashlib|textwrap|threading|weakref|traceback|sys|platform|errno|stat|atexit|queue|concurrent"
    r"|ntpath|posixpath|mimetypes|base64|binascii|shlex|fnmatch|urllib\.parse|inspect|enum|dataclasses"
    r"|str|bytes|list|dict|set|os\.(path|environ|get\w+|fs\w+)|io\.(Bytes|String)IO|asyncio\.(?!open|start))\b"
)
_NEVER_RAISING = (*EXITS, "close", "aclose", "release", "debug", "info", "warn", "warning", "log", "_")
"""These never raise, even where the project defines them. The last one translates a message."""
_HARMLESS_NAMES = {name for kind in (str, list, dict, set, builtins) for name in dir(kind)}
_HARMLESS_NAMES |= {
    *CLOSING,
    *ENTERS,
    *EXITS,
    "acquire",
    "notify",
    "notify_all",
    "is_set",
    "fileno",
    "cancel",
}
_HARMLESS_NAMES |= {"error", "exception", "critical", "tell", "Path"}
_HARMLESS_NAMES |= {"setsockopt", "settimeout", "setblocking", "getsockname", "popleft", "exists", "kill"}
_HARMLESS_NAMES |= {"locked", "is_alive", "start", "cursor", "is_dir", "is_file", "decode", "getvalue"}
_HARMLESS_NAMES -= {"open", "commit", "__getitem__", "__setitem__", "exec", "eval"}
_CHANGING = {"add", "remove", "update", "insert", "clear", "copy", "start", "stop", "finish"}
"""Harmless on a container or a thread, but not on an unknown object if the project has such a method."""
_SELDOM = re.compile(r"[gs]et|f?stat|inet_|close|dumps|pack|socket$|listen")
_BOOKKEEPING = re.compile(
    r"dup2?|fdopen|makefile|l?seek|pipe|getpeername|set_(inheritable|blocking|wakeup_fd)"
)
"""These only rearrange descriptors, and are taken to raise only where a handler expects it."""
_SYSTEM_MODULES = re.compile(r"(os|shutil|socket|ssl|subprocess|fcntl|tempfile|urllib\.request|pathlib)\.")
_PARSERS = re.compile(r"(json|pickle|tomllib|marshal|struct|zlib|ast|xml|configparser)\.")
_TRANSFERS = re.compile(r"(read|write|recv|send)(all|lines?|into|to|from)?$|connect$|execute(many|script)?$")
_MOST_DEPTH = 3


class Raising:
    def __init__(self, values: Values) -> None:
        self.values = values
        self._risks: dict[tuple[Function, int], Risk] = {}
        self.failure = cache(self._failure)

    def _failure(self, code: Code, call: Invoke) -> Failure:
        risk, error = self._of_call(code, call, _MOST_DEPTH)
        if call.is_awaited and call.name not in (*CLOSING, *ENTERS, *EXITS):
            return Failure(
                Risk.PLAUSIBLE,
                call.line,
                f"if the `await` on line {call.line} raises or is cancelled",
                "CancelledError",
            )
        name = (
            "the loop"
            if call.name == "__iter__"
            else f"`{call.name}()`"
            if call.name.isidentifier()
            else "the call"
        )
        return Failure(risk, call.line, f"if {name} on line {call.line} raises", error)

    def does_work(self, code: Code, call: Invoke) -> bool:
        """Whether the call runs a function of the project's, other than to log or to close."""
        return call.name not in _NEVER_RAISING and bool(self.values.targets(code, call))

    def catches(self, errors: Iterable[str], failure: Failure) -> tuple[bool, bool]:
        """Whether a handler of these classes may get the failure, and whether it always does."""
        named = set(errors)
        if failure.error == LOOKUP:
            return bool(named & _OF_LOOKUPS), bool(named & _OF_LOOKUPS)
        if failure.is_stated and failure.error:
            always = bool(named & self._bases(failure.error))
            return always, always
        wide = {"CancelledError"} if failure.error == "CancelledError" else {"Exception"}
        return True, bool(
            named & {"BaseException", *wide, *(_OF_SYSTEM if failure.error == "OSError" else ())}
        )

    def _bases(self, error: str) -> set[str]:
        lineages = map(self.values.lineage, self.values.project.classes.get(error, ()))
        names = {error, *(one.name if isinstance(one, Class) else one for each in lineages for one in each)}
        known = [one for name in names if isinstance(one := getattr(builtins, name, None), type)] or [
            Exception
        ]
        return {name.rpartition(".")[2] for name in names} | {
            base.__name__ for one in known for base in one.__mro__
        }

    def _of_call(self, code: Code, call: Invoke, depth: int) -> tuple[Risk, str]:
        if call.name in _NEVER_RAISING:
            return Risk.NONE, ""
        if targets := self.values.targets(code, call):
            targets = [one for one in targets if call.is_awaited or not one.flow.is_async]
            risks = [self._of_function(one, depth - 1) for one in targets] or [Risk.NONE]
            risk = max(risks) if len(risks) == 1 else min(max(risks), max(min(risks), Risk.POSSIBLE))
            return risk, ""
        if call.name == "__enter__":
            return Risk.NONE, ""
        name = next(iter(self.values.outside(code, call)), "")
        likely = Risk.POSSIBLE if _SELDOM.match(call.name) else Risk.PLAUSIBLE
        if _BOOKKEEPING.fullmatch(call.name):
            return Risk.NONE, "OSError"
        if RETURNS.get(name) in RESOURCES and not _HARMLESS_MODULES.match(name):
            return likely, "OSError"
        if call.name == "__iter__" and name.startswith("io.FileIO"):
            return Risk.POSSIBLE, "OSError"
        is_harmless = call.name in _HARMLESS_NAMES and not name.startswith(("os.", "shutil."))
        is_harmless &= (
            bool(name) or call.name not in _CHANGING or call.name not in self.values.project.functions
        )
        if (
            is_harmless
            or _HARMLESS_MODULES.match(name)
            or any(isinstance(one, Class) for one in self.values.callees(code, call))
        ):
            return Risk.NONE, LOOKUP if call.name in _LOOKING else ""
        if _PARSERS.match(name):
            return likely, ""
        if _SYSTEM_MODULES.match(name) or _TRANSFERS.match(call.name):
            return likely, "OSError"
        is_callback = not call.receiver and call.name in code.flow.parameters
        return Risk.PLAUSIBLE if is_callback else Risk.POSSIBLE, ""

    def _of_function(self, function: Function, depth: int) -> Risk:
        if not depth:
            return Risk.POSSIBLE
        if (function, depth) not in self._risks:
            risk = Risk.NONE
            for step in _unguarded(function.flow.steps):
                if isinstance(step, Invoke):
                    risk = max(risk, self._of_call(function, step, depth)[0])
                elif step.how == "raise" and step.error != "AssertionError":
                    is_own = depth == _MOST_DEPTH - 1 and step.error != "NotImplementedError"
                    risk = max(risk, Risk.PLAUSIBLE if is_own else Risk.POSSIBLE)
            self._risks[function, depth] = risk
        return self._risks[function, depth]


def _unguarded(steps: Iterable[Step | Test | None]) -> Iterator[Invoke | Leave]:
    """The calls and ways out that are in no `try` with a handler for errors of the system."""
    for step in steps:
        match step:
            case Invoke() | Leave():
                yield step
            case Branch(test, one, other) | Loop(test, one, other):
                yield from _unguarded([test, *one, *other])
            case Try(body, handlers, otherwise, final):
                caught = {error for handler in handlers for error in handler.errors}
                yield from _unguarded([] if caught & {"Exception", "BaseException", *_OF_SYSTEM} else body)
                yield from _unguarded(
                    [*(one for handler in handlers for one in handler.body), *otherwise, *final]
                )
            case Atom(inner) | All(inner):
                yield from _unguarded(inner)
            case Not(test):
                yield from _unguarded([test])
