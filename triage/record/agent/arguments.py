"""What is written of a call's arguments: a number for the same one, and whether one meets a condition.

No value is written or kept, and none of the program's code runs, not even an `__eq__` or a `__hash__`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from json import loads
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType
from typing import Any, Literal
from weakref import ref

from ...verbs import OPPOSITES
from ..layout import ARGUMENT, CONDITION
from .bytecode import argument

MOST_NUMBERS = 1_000_000
"""Further arguments get no number, so that the program's memory stays bounded."""
_MRO, _MEMBERS = (vars(type)[name].__get__ for name in ("__mro__", "__dict__"))
_REQUEST = re.compile(r"(\w+)(?:\.__exit__)?\((.*)\)", re.DOTALL)
_MOST_LAYERS = 8
_UNDOING = {pair for pair in OPPOSITES if pair[0] not in ("put", "setitem")} | {("add", "del"), ("on", "off")}
Namespace = Mapping[str, Any]
Part = Literal["does", "undoes", ""]
"""That of a function which has a twin, as `subscribe` has `unsubscribe`."""


class Reader:
    """Reads the arguments of one function."""

    def __init__(self, arguments: "Arguments", keys: list[str], conditions: dict[str, object], part: Part):
        self.arguments, self.keys, self.conditions = arguments, keys, [*conditions]
        self.wanted = [(text.partition("=")[0], value) for text, value in conditions.items()]
        self.part = part
        self.matches: dict[tuple[bool, ...], int] = {}

    def write(self, frame: FrameType, lingers: bool, receiver: int, page: Any, at: int) -> None:
        """Add to a call's row, unless an override that called this function has done so."""
        read = (lambda name: argument(frame, name)) if lingers else frame.f_locals.get
        if self.keys and not page[at + ARGUMENT]:
            page[at + ARGUMENT] = self.arguments.number(receiver, (*map(read, self.keys),), self.part)
        if self.wanted and not page[at + CONDITION]:
            met = (*[_is(read(name), value) for name, value in self.wanted],)
            if met not in self.matches:
                words = ("!" * (not yes) + text for yes, text in zip(met, self.conditions, strict=True))
                self.matches[met] = self.arguments.on_tape("conditions", *words)
            page[at + CONDITION] = self.matches[met]


class Arguments:
    def __init__(self, on_tape: Callable[..., int], requests: Iterable[str]) -> None:
        """Each request is `function()`, for a number, or has a condition between its brackets."""
        self.on_tape = on_tape
        self.requested: dict[str, set[str]] = defaultdict(set)
        for found in filter(None, map(_REQUEST.search, requests)):
            self.requested[found[1]].add(found[2])
        self.numbers: dict[int, int] = {}
        """By a digest of the receiver and the argument."""
        self.living: dict[int, tuple[int, object]] = {}
        """By address: a number that no later object there will get, and the reference that sees to that."""
        self.fresh = count(1)

    def reader(self, frame: FrameType, holder: type | None, skips_first: bool) -> Reader | None:
        """Return the reader for a function that starts for the first time, if it needs one."""
        code, requested = frame.f_code, self.requested.get(frame.f_code.co_name, set())
        names = code.co_varnames[skips_first : code.co_argcount + code.co_kwonlyargcount]
        if not names:
            return None
        spaces: list[Namespace] = [*map(_MEMBERS, _MRO(holder))] if holder else [frame.f_globals]
        own = next((each for each in _functions(spaces, code.co_name) if each.__code__ is code), None)
        defaults = _defaults(own) if own else {}
        # A switch is worth a condition of its own: `store=False` leaves something to the caller.
        conditions: dict[str, object] = {
            f"{name}={not default}": not default
            for name, default in defaults.items()
            if type(default) is bool
        }
        conditions |= {text: _value(text) for text in sorted(requested) if text.partition("=")[0] in names}
        needed = [name for name in names if name not in defaults]
        twins = [
            (part, theirs)
            for name, part in _twins(code.co_name)
            for twin in _functions(spaces, name)
            if needed and (theirs := _required(twin)[skips_first:])
        ]
        shared = sorted({*needed}.intersection(*(theirs for _, theirs in twins))) if twins else []
        keys = shared or [names[0]] if twins or "" in requested else []
        return Reader(self, keys, conditions, twins[0][0] if twins else "") if keys or conditions else None

    def number(self, receiver: int, values: tuple[object, ...], part: Part = "") -> int:
        """Return the number of these arguments on this receiver, or 0 if their sameness cannot be told."""
        if (identity := self._identity(values, part, _MOST_LAYERS)) is None:
            return 0
        known = self.numbers.get(digest := hash((receiver, identity)), 0)
        if known or len(self.numbers) >= MOST_NUMBERS:
            return known
        return self.numbers.setdefault(digest, next(self.fresh))

    def _identity(self, value: Any, part: Part, layers: int) -> object:
        """Return plain data that is equal for the same argument, or None."""
        kind = type(value)
        for plain in (str, bytes, float):
            if issubclass(kind, plain):
                return plain.__name__, plain.__hash__(value)
        if issubclass(kind, int):
            return hex(value)  # The hashes of -1 and -2 are the same.
        if kind is MethodType or kind is BuiltinFunctionType:
            # Each look-up makes a new bound method.
            method = id(value.__func__) if kind is MethodType else value.__name__
            owner = self._by_address(value.__self__, part)
            return owner and (owner, method)
        if issubclass(kind, tuple):
            parts = [layers and self._identity(one, part, layers - 1) for one in tuple.__iter__(value)]
            return ("tuple", *parts) if all(parts) else None
        home = _MEMBERS(kind).get("__module__")
        if type(home) is str and home.startswith("pathlib"):
            return "str", hash(str(value))
        if value is None:
            return "None"
        # An object that was never given may yet equal one that was, which only its `__eq__` could tell.
        is_new = part != "does" and id(value) not in self.living
        if is_new and any("__eq__" in _MEMBERS(base) for base in _MRO(kind)[:-1]):
            return None
        return self._by_address(value, part)

    def _by_address(self, value: object, part: Part) -> object:
        address, living = id(value), self.living
        if address not in living:
            try:
                living[address] = next(self.fresh), ref(value, lambda _: living.pop(address, None))
            except TypeError:
                # Nothing tells when it dies, so its address is its own only while a twin keeps it.
                return (address, id(type(value))) if part else None
        return living[address][0]


def _twins(name: str) -> Iterator[tuple[str, Part]]:
    """Yield the names that a twin could have, each with the part that this function would then play."""
    start, verb, rest = re.split(r"([a-z]+|$)", name, maxsplit=1)
    for prefix in ("un", "de", "dis"):
        yield f"{start}{prefix}{verb}{rest}", "does"
        if verb.startswith(prefix):
            yield f"{start}{verb.removeprefix(prefix)}{rest}", "undoes"
    for does, undoes in sorted(pair for pair in _UNDOING if verb in pair):
        yield (start + undoes + rest, "does") if verb == does else (start + does + rest, "undoes")


def _functions(spaces: list[Namespace], name: str) -> Iterator[FunctionType]:
    """Yield the functions of this name, from beneath their decorators."""
    for space in spaces:
        member = space.get(name)
        for _ in range(_MOST_LAYERS):
            if type(member) in (staticmethod, classmethod):
                member = member.__func__  # type: ignore[union-attr]
            elif type(member) is FunctionType and "__wrapped__" in vars(member):
                member = vars(member)["__wrapped__"]
        if type(member) is FunctionType:
            yield member


def _defaults(function: FunctionType) -> dict[str, object]:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    given = zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
    return dict(given) | (function.__kwdefaults__ or {})


def _required(function: FunctionType) -> list[str]:
    code, defaults = function.__code__, _defaults(function)
    return [
        name for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if name not in defaults
    ]


def _value(condition: str) -> object:
    text = condition.partition("=")[2]
    return loads(text if text.startswith('"') else text.lower())


def _is(value: Any, wanted: object) -> bool:
    """Whether an argument is a condition's value, or an enumeration's member for it."""
    kind = type(value)
    if kind is bool or value is None:
        return value is wanted
    if issubclass(kind, type(wanted)):
        return type(wanted).__eq__(wanted, value) is True
    if "_member_map_" in _MEMBERS(kind):
        with suppress(AttributeError):
            return _is(object.__getattribute__(value, "_value_"), wanted)
    return False
