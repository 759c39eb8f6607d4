"""Follows a thing up the stack: each time the function that has it ends, this finds out where it went.

`handovers.py` draws its conclusions from that for the objects of recorded classes, and `custody.py` for the
standard library's resources. References are read through the collector, so that no object's code runs.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import _lru_cache_wrapper
from gc import get_referents
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .bytecode import IMMUTABLE_TYPE, OPTIMIZED, argument, mentions, unchanged_parameters

RETURNED, YIELDED, RAISED = range(3)
MOST_OBJECTS = 256
"""A function that makes more objects than this is watched for the latest ones only."""
LONGEST_CHAIN = 40
CONTAINERS = (tuple, list, dict, set, deque)
_OPAQUE = (type, ModuleType, FrameType, CodeType, BuiltinFunctionType)
_PLAIN = {id(each) for each in (str, bytes, int, float, bool, type(None))}

Among = Callable[[list[Any]], bool]
"""Says whether the thing that is sought is one of these."""
Holders = tuple[Any, ...]
"""A chain of objects, each of which refers to the next, and the last to the thing that is sought."""


def at_address(address: int) -> Among:
    return lambda things: address in map(id, things)


def search(among: Among, roots: Iterable[object], most: int, deep: bool = True) -> Holders | None:
    """The shortest chain from one of the roots to the thing, looking into `most` objects at most.

    Unless `deep`, only the roots and plain containers are looked into.
    """
    if among(roots := [*roots]):
        return ()
    seen = set[int]()
    queue: list[tuple[list[Any], Holders]] = [(roots, ())]
    for things, above in queue:
        only_containers = above and not deep
        for thing in things:
            kind = type(thing)
            if id(kind) in _PLAIN or id(thing) in seen:
                continue
            if not issubclass(kind, CONTAINERS) if only_containers else issubclass(kind, _OPAQUE):
                continue
            seen.add(id(thing))
            parts = [*(thing.__closure__ or ())] if kind is FunctionType else get_referents(thing)
            if among(parts):
                return (*above, thing)
            if len(seen) >= most:
                return None
            if len(above) + 1 < LONGEST_CHAIN:
                queue.append((parts[-most:], (*above, thing)))
    return None


class Ending(NamedTuple):
    """A function that returns, yields or raises, with the value that it gives its caller."""

    frame: FrameType
    how: int
    value: object

    def lends(self) -> bool:
        """Whether it is a `@contextmanager` function that starts its block."""
        return self.how == YIELDED and module_of(self.frame.f_back) == "contextlib"

    def arguments(self) -> list[object]:
        """What the caller passed and can still reach, or for a module what its importer sees."""
        frame = self.frame
        if frame.f_code.co_name == "<module>":
            return [] if module_of(frame) == "__main__" else [frame.f_globals]
        return [*map(frame.f_locals.get, unchanged_parameters(frame.f_code))]

    def lasting(self) -> Iterator[object]:
        """What the function may have stored for good: in a variable of a module or a class, or in a cache."""
        code, variables = self.frame.f_code, self.frame.f_globals
        if not code.co_flags & OPTIMIZED:
            return
        first = self.frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        names = code.co_names
        classes: list[Any] = [first, type(first), *map(variables.get, names)]
        bases = {id(base): base for each in classes if issubclass(type(each), type) for base in each.__mro__}
        changeable = [vars(base) for base in bases.values() if not base.__flags__ & IMMUTABLE_TYPE]
        for space in (variables, *changeable):
            if type(space.get(code.co_name)) is _lru_cache_wrapper:
                yield self.value
            for name in filter(space.__contains__, names):
                value: Any = space.get(name)
                if type(value) is ContextVar:
                    yield value.get(None)
                elif not issubclass(type(value), CONTAINERS):
                    yield value
                # A cache is read as well as written, unlike a register of all that are open.
                elif issubclass(type(value), dict) and mentions(code, name) > 1:
                    yield from [*dict.values(value)][-1:]
                elif type(value) is list and mentions(code, name) > 2:  # It is tested, filled and read.
                    yield from value[-1:]


Then = Callable[[Ending], object]
"""If it returns True at a yield, it is called again at the next one, or at the end."""


class Watches:
    """The running functions whose end or next yield is waited for, and what to do then."""

    def __init__(self) -> None:
        self.frames: dict[int, tuple[CodeType, dict[object, Then]]] = {}
        """By a frame's address: its code, and what waits for it, each under the key that `cancel` takes."""
        self.listen: Callable[[CodeType], bool] = lambda _: False
        """Has the hook report the ends of this code, and says whether it can. `hooks.py` sets it."""

    def add(self, frame: FrameType, then: Then, key: object = None) -> bool:
        """False if the hook cannot hear of it. Of many watches without a key, the oldest give way."""
        code, waiting = self.frames.get(id(frame), (None, {}))
        if code is not frame.f_code:
            code, waiting = self.frames[id(frame)] = frame.f_code, {}
        elif key is None and len(waiting) >= MOST_OBJECTS:
            waiting.pop(next(filter(callable, [*waiting]), None), None)
        waiting[key or then] = then
        return self.listen(code)

    def cancel(self, address: int, key: object) -> None:
        if (known := self.frames.get(address)) and known[1].pop(key, None) and not known[1]:
            self.frames.pop(address, None)

    def ended(self, frame: FrameType, how: int, value: object) -> None:
        """Called by the hook, for a frame that is watched. An `await` that pauses it does not count."""
        code, waiting = self.frames.pop(id(frame), (None, {}))
        ending = Ending(frame, how, value)
        for key, then in [*waiting.items()] if code is frame.f_code else ():
            if then(ending) is True and how == YIELDED:
                self.add(frame, then, key)
        if how == YIELDED:
            argument(frame, "")  # which lets go of the copy of its variables


def module_of(frame: FrameType | None) -> object:
    return frame and frame.f_globals.get("__name__")
