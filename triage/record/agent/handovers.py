"""Follows a new object, or an error, up the stack: to the function that drops it, or to the test."""

import gc
from collections import deque
from collections.abc import Callable
from itertools import chain
from types import CodeType, CoroutineType, FrameType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import layout
from .bytecode import ASYNC_GENERATOR, GENERATOR, OPTIMIZED

if TYPE_CHECKING:
    from .recorder import Recorder

MOST = 256
"""How many things one frame is followed for, and how large a container is looked into."""
AWAITED = -1
"""The call returned a coroutine that does its work, and has raised if that raises."""
CONTAINERS: tuple[Any, ...] = (tuple, list, dict, set, deque)


class Followed(NamedTuple):
    page: memoryview
    flags: int
    """The index in the page of the flags of the call that made the object, opened it, or raised."""
    address: int = 0
    """The object's, 0 for an error, or AWAITED."""
    number: int = 0
    resource: bool = False
    """Whether it is new and can be closed, which makes it worth a closer look."""


class Handovers:
    def __init__(self, recorder: "Recorder") -> None:
        self.recorder, self.sites = recorder, recorder.sites
        self.frames: dict[int, tuple[CodeType, dict[int, Followed]]] = {}
        """By a running frame's address: what it has been handed."""
        self.listen: Callable[[CodeType], None] = lambda _: None
        """Has the hook report the returns of this code."""

    def follow(self, followed: Followed, frame: FrameType) -> None:
        code, held = self.frames.get(id(frame), (None, {}))
        if code is not frame.f_code:
            code, held = self.frames[id(frame)] = frame.f_code, {}
            self.listen(code)
        elif len(held) >= MOST:
            del held[next(iter(held))]
        held[id(followed.page) + followed.flags] = followed

    def awaited(self, page: memoryview, flags: int, iterator: object) -> None:
        for coroutine in gc.get_referents(iterator):
            if type(coroutine) is CoroutineType and coroutine.cr_frame:
                self.follow(Followed(page, flags, AWAITED), coroutine.cr_frame)

    def raised(self, page: memoryview, flags: int, caller: FrameType | None) -> None:
        frame = self.sites.caller(caller)
        if frame is not None and not self.sites.source(frame).test:
            self.follow(Followed(page, flags), frame)

    def left(self, frame: FrameType, value: object, raises: bool) -> None:
        code, held = self.frames.pop(id(frame))
        if code is not frame.f_code:
            return
        known = self.recorder.objects.known
        for each in held.values():
            if each.address == AWAITED:
                if raises:
                    each.page[each.flags - layout.FLAGS + layout.RESULT] = layout.THROW
                    self.raised(each.page, each.flags, frame.f_back)
            elif not each.address and raises:
                self.raised(each.page, each.flags, frame.f_back)
            elif not each.address:
                passed_on = "set_exception" in code.co_names or issubclass(type(value), BaseException)
                each.page[each.flags] |= 0 if passed_on else layout.SWALLOWED
            elif known.get(each.address, (0, 0))[0] != each.number:
                continue  # It is gone already.
            elif self._hands_on(each, frame, value) if each.resource else each.address in _inside([value], 1):
                self._hand(each, frame.f_back)

    def _hand(self, followed: Followed, back: FrameType | None) -> None:
        # What a task returns goes to whoever awaits it, and not to the caller of the event loop.
        if back is None or self.sites.source(back).module.startswith("asyncio"):
            return
        if caller := self.sites.caller(back):
            page, at = followed.page, followed.flags
            page[at] = page[at] & layout.FLAG_MASK | self.sites.of(caller) << layout.HOLDER_SHIFT
            self.follow(followed, caller)

    def _hands_on(self, followed: Followed, frame: FrameType, value: object) -> bool:
        """If not, note who keeps the object, or that the project's code dropped it."""
        recorder, code, address = self.recorder, frame.f_code, followed.address
        if not code.co_flags & OPTIMIZED or address in map(id, map(frame.f_globals.get, code.co_names)):
            return False
        variables = frame.f_locals
        itself = variables.get("self")
        # What is also stored in an attribute is only lent, as by a lazy property.
        if address in _inside([value], 2) and (itself is None or address not in _attributes(itself, 0)):
            return True
        owner = getattr(recorder.objects.watches.get(address), "owner", 0)
        for other in filter(gc.is_tracked, chain([value, itself], variables.values())):
            number = recorder.objects.find(other)
            # The pool that made it may list it without being the one to close it.
            if number != followed.number and (other is itself or not number or number != owner):
                if address not in _attributes(other, 1):
                    continue
                if other is value and not number:
                    return True
                recorder.fact(layout.KEPT, followed.number, number)
                return False
        # It may have been yielded to the test, or passed to a callback of the test's.
        given = code.co_flags & (GENERATOR | ASYNC_GENERATOR) or any(
            map(self._is_of_tests, variables.values())
        )
        if not recorder.phase and not given and not self.sites.source(frame).test:
            recorder.fact(layout.DROPPED, followed.number)
        return False

    def _is_of_tests(self, value: Any) -> bool:
        function = value.__func__ if type(value) is MethodType else value
        if type(function) is not FunctionType:
            return False
        return self.recorder.project.source(function.__code__.co_filename, function.__globals__).test


def _inside(things: list[Any], depth: int) -> set[int]:
    """Their addresses, and those of what plain containers among them hold."""
    found = set(map(id, things))
    for thing in things if depth else ():
        if issubclass(type(thing), CONTAINERS):
            plain = next(kind for kind in CONTAINERS if issubclass(type(thing), kind))
            found |= _inside(gc.get_referents(thing), depth - 1) if plain.__len__(thing) <= MOST else set()
    return found


def _attributes(thing: object, depth: int) -> set[int]:
    """Read through the collector, so that none of the object's code runs."""
    if issubclass(type(thing), (*CONTAINERS, type, ModuleType)):
        return set()
    parts = gc.get_referents(thing)
    # The attributes are there one by one, or in their dictionary.
    if len(parts) == 2 and type(parts[0]) is dict and type(thing).__dictoffset__:
        parts = [*parts[0].values(), parts[0]]
    return _inside(parts, depth)
