"""Notes what became of a recorded object or an error: who was handed it, who keeps it, or who dropped it."""

import gc
from functools import partial
from types import CoroutineType, FrameType

from .. import layout
from .bytecode import ASYNC_GENERATOR, GENERATOR, OPTIMIZED
from .following import (
    CONTAINERS,
    MOST_OBJECTS,
    RAISED,
    RETURNED,
    YIELDED,
    Ending,
    Watches,
    at_address,
    search,
)
from .naming import recorded_module
from .objects import Objects
from .sites import Sites
from .tape import Row, Tape

SEARCHED = 30
"""How many objects and containers a search looks into."""


class Handovers:
    def __init__(self, tape: Tape, sites: Sites, objects: Objects, watches: Watches) -> None:
        self.tape, self.sites, self.objects, self.watches = tape, sites, objects, watches
        self.dropped: list[int] = []
        """The objects that the project's code has dropped in the present test."""

    def in_use(self) -> list[int]:
        """The numbers of the objects that functions which are still running have made or been handed."""
        waiting = (then for _, thens in [*self.watches.frames.values()] for then in [*thens.values()])
        followed = (then.args for then in waiting if type(then) is partial and then.func == self._object_left)
        return [number for _, address, number, _ in followed if self.objects.is_alive(address, number)]

    def follow(self, row: Row, address: int, number: int, closable: bool, frame: FrameType) -> None:
        """Follow an object that `frame` has now. `row` is the call that made or opened it."""
        self.watches.add(frame, partial(self._object_left, row, address, number, closable))

    def raised(self, row: Row, caller: FrameType | None) -> None:
        """Mark a call as one that raised, and follow its error until the project's code swallows it."""
        row.set(layout.RESULT, layout.THROW)
        frame = self.sites.caller(caller)
        if frame is not None and not self.sites.source(frame).test:
            self.watches.add(frame, partial(self._error_left, row))

    def awaited(self, row: Row, iterator: object) -> None:
        """An `__await__` that leaves its work to a coroutine has raised if that raises."""

        def ended(ending: Ending) -> None:
            if ending.how == RAISED:
                self.raised(row, ending.frame.f_back)

        for coroutine in gc.get_referents(iterator):
            if type(coroutine) is CoroutineType and coroutine.cr_frame:
                self.watches.add(coroutine.cr_frame, ended)

    def _error_left(self, row: Row, ending: Ending) -> bool:
        frame, how, value = ending
        if how == RAISED:
            self.raised(row, frame.f_back)
        passes_on = "set_exception" in frame.f_code.co_names or issubclass(type(value), BaseException)
        if how == RETURNED and not passes_on:
            row.page[row.start + layout.FLAGS] |= layout.SWALLOWED
        return True

    def _object_left(self, row: Row, address: int, number: int, closable: bool, ending: Ending) -> bool:
        """Move the object on to the caller if that gets it. True if the function may still have it."""
        if not self.objects.is_alive(address, number):
            if self.tape.trace and not self.sites.source(ending.frame).test:
                self.dropped.append(number)
            return False
        back, value = ending.frame.f_back, ending.value
        if closable and ending.how != YIELDED:
            handed = self._is_handed_on(address, number, ending)
        else:
            parts = gc.get_referents(value)[-MOST_OBJECTS:] if issubclass(type(value), CONTAINERS) else ()
            handed = (id(value) == address or address in map(id, parts)) and not ending.lends()
        # What a task returns goes to whoever awaits it, and not to the caller of the event loop.
        handed = handed and back is not None and not self.sites.source(back).module.startswith("asyncio")
        if handed and (caller := self.sites.caller(back)):
            row.set_holder(self.sites.of(caller))
            self.follow(row, address, number, closable, caller)
        return not handed

    def _is_handed_on(self, address: int, number: int, ending: Ending) -> bool:
        """Whether the caller gets a closable object. If not, note who keeps it, or that it was dropped."""
        frame, _, value = ending
        among = at_address(address)
        if not frame.f_code.co_flags & OPTIMIZED or among([*ending.lasting()]):
            return False
        variables = frame.f_locals
        itself = variables.get("self")
        returned = search(among, [value], SEARCHED, deep=False) is not None
        # What is also stored in an attribute is only lent, as by a lazy property.
        is_bare = self.objects.find(value) == number or not self._is_recorded(value)
        if returned and is_bare and not among(_attributes(itself)):
            return True
        owner = getattr(self.objects.watches.get(address), "owner", 0)
        for other in filter(gc.is_tracked, (value, itself, *variables.values())):
            keeper = self.objects.find(other)
            # The pool that made it may list it without being the one to close it.
            may_keep = keeper != number and (other is itself or not keeper or keeper != owner)
            if (
                may_keep
                and not issubclass(type(other), CONTAINERS)
                and search(among, [other], SEARCHED, False)
            ):
                self.tape.fact(layout.KEPT, number, keeper)
                return False
        # It may have been yielded to the test, or passed to a callback of the test's.
        yields = frame.f_code.co_flags & (GENERATOR | ASYNC_GENERATOR)
        sources = map(self.sites.project.source_of_function, variables.values())
        given = yields or self.sites.source(frame).test or any(source.test for source in sources)
        if not given and not self.tape.in_fixture:
            self.tape.fact(layout.DROPPED, number)
            self.dropped += [number] if self.tape.trace else []
        return False

    def _is_recorded(self, value: object) -> bool:
        """Whether it has a number, or would have one if more were recorded than what the rules name."""
        kind, project = type(value), self.sites.project
        is_public = not kind.__name__.startswith("_") and not issubclass(kind, CONTAINERS)
        return bool(
            self.objects.find(value) or (project.sparse and is_public and recorded_module(kind, project))
        )


def _attributes(thing: object) -> list[object]:
    """The collector lists them one by one, or gives their dictionary and the class."""
    parts = gc.get_referents(thing)
    return [*parts[0].values()] if len(parts) == 2 and type(parts[0]) is dict else parts
