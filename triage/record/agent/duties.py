"""Follows what is owed as a test runs, and within which of the project's functions it began.

This only steers injections. What breaks a rule is for the check to say.
"""

import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from .. import layout
from .custody import GIVEN
from .failures import Failure, Routine, Spot
from .recorder import Recorder
from .tape import Row


class Visit:
    """One run of a function."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.failures: dict[int, tuple[Failure, int]] = {}
        """By a call's offset: how it could have failed, and how many duties had begun before it."""
        self.opening: dict[Spot, int] = {}
        """That number for a running call within which a duty began."""


Calls = dict[Visit, Spot]
"""Running functions of the project, innermost first, each with the call that it is in."""


class Duty(NamedTuple):
    """Something that is owed."""

    event: int
    row: Row
    number: int
    """How many began before it."""
    calls: Calls


class Duties:
    def __init__(
        self, recorder: Recorder, rules: list[layout.Owed], closed: Callable[[Duty, Calls], object]
    ) -> None:
        self.recorder, self.rules, self.words = recorder, rules, recorder.tape.words
        self.closed = closed
        self.opened: Callable[[Duty], object] = id
        self.owners = {owner for rule in rules for owner, _ in (*rule.opens, *rule.closes)}
        self.classes: dict[int, int] = {}
        """By an object's number, that of its class, if a rule names it."""
        self.meanings: dict[tuple[int, int], list[tuple[int, bool]]] = {}
        """By event and class: the rules that it belongs to, each with whether it opens."""
        self.routines: dict[int, Routine] = {}
        self.visits: dict[int, Visit] = {}
        self.owed: dict[tuple[int, int], list[Duty]] = {}
        """By rule and object."""
        self.is_on, self.begun, self.rows = False, 0, 0
        recorder.tape.overhear = self._written

    def __iter__(self) -> Iterator[Duty]:
        return iter([duty for duties in [*self.owed.values()] for duty in duties])

    def routine(self, frame: FrameType) -> Routine:
        if id(frame.f_code) not in self.routines:
            self.routines[id(frame.f_code)] = Routine(frame, self.recorder.sites.source(frame))
        return self.routines[id(frame.f_code)]

    def visit(self, frame: FrameType) -> Visit:
        visit = self.visits.get(id(frame))
        if visit is None or visit.routine.code is not frame.f_code:
            visit = self.visits[id(frame)] = Visit(self.routine(frame))
        return visit

    def stack(self, frame: FrameType | None, but: int = 0) -> dict[Visit, FrameType]:
        """Return the project's running functions, up to the test or the event loop that called them."""
        found = {}
        while (
            frame
            and not (routine := self.routine(frame)).source.test
            and routine.source.module != "asyncio.events"
        ):
            if routine.is_own and id(frame) != but:
                found[self.visit(frame)] = frame
            frame = frame.f_back
        return found

    def _calls(self, but: int) -> Calls:
        return {
            visit: visit.routine.spot(frame.f_lasti)
            for visit, frame in self.stack(sys._getframe(), but).items()
        }

    def _written(self, row: Row, callee: int = 0) -> None:
        """Hear of a row on the tape. `callee` is the address of the frame that it stands for, if any."""
        event, thing = row.get(layout.EVENT), row.get(layout.OBJECT)
        self.rows += 1
        if event == layout.MET and self._names(kind := row.get(layout.SITE)):
            self.classes[thing] = kind
        if event < 0 or not self.is_on:
            return
        if (key := (event, self.classes.get(thing, 0))) not in self.meanings:
            self.meanings[key] = [*self._meaning(*key)]
        for index, opens in self.meanings[key]:
            rule = self.rules[index]
            unit = index, thing if rule.by_object else 0
            if opens and (thing or not rule.by_object):
                duty = Duty(event, row, self.begun, self._calls(0 if rule.if_raised else callee))
                # What a test opens is the test's, but it may take up a closing.
                if duty.calls or rule.paired:
                    self.owed.setdefault(unit, []).append(duty)
                    self.begun += 1
                    self.opened(duty)
            elif duties := self.owed.get(unit):
                # What is handed to the test is not closed here, and may yet come back to be closed.
                is_given, first = self.words[event][-1] == GIVEN, -1 if rule.paired else 0
                calls = {} if is_given else self._calls(callee)
                for duty in duties[first:]:
                    self.closed(duty, calls)
                del duties[len(duties) if is_given else first :]
                if not duties:
                    self.owed.pop(unit, [])

    def _names(self, kind: int) -> set[str]:
        lineage: Any = self.words[kind][1] if kind else ()
        return self.owners.intersection(name.rpartition(".")[2] for name in lineage)

    def _meaning(self, event: int, kind: int) -> Iterator[tuple[int, bool]]:
        _, module, owner, function = map(str, self.words[event])
        names = [[name, function] for name in (owner or module.rpartition(".")[2], *self._names(kind))]
        for index, rule in enumerate(self.rules):
            for opens, side in ((False, rule.closes), (True, rule.opens)):
                yield from [(index, opens)] * any(name in side for name in names)
