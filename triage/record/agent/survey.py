"""Notes, while the tests run, which calls could fail between the opening of something and its closing.

Only the calls of a few functions matter: those that were running at the opening or at the closing. An error
from further down has to come out of one of those calls before it can do harm.
"""

import sys
from collections.abc import Callable, Iterator
from itertools import takewhile
from types import FrameType
from typing import Any, NamedTuple

from ...verbs import EXITS
from .. import layout
from .bytecode import RESUME, YIELD, is_pause
from .custody import GIVEN
from .failures import ANYTHING, FOREIGN, SYSTEM_NAMES, Failure, Routine, of_builtin
from .following import module_of
from .recorder import Recorder
from .tape import Row

MAKING = ("__init__", "<init>", "open", "create", "<start>")
"""The events that bring an object about."""
Key = tuple[str, int, str]
Place = tuple[Key, int]
"""A routine's key, and an instruction's offset."""


class Visit:
    """One run of a function."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.chances: dict[int, tuple[Failure, int]] = {}
        """By a call's offset: how it could have failed, and how many duties had begun before it."""
        self.opening: dict[int, int] = {}
        """That number for a running call within which a duty began."""


Calls = dict[Visit, int]
"""Running functions of the project, innermost first, each with the offset of the call that it is in."""


class Duty(NamedTuple):
    """Something that is owed."""

    event: int
    row: Row
    number: int
    """How many began before it."""
    calls: Calls
    """Those within which it began."""

    @property
    def opening(self) -> Place | None:
        return next(((visit.routine.key, offset) for visit, offset in self.calls.items()), None)


class Chance(NamedTuple):
    """A call that could have failed while something was owed. The first three fields tell one injection."""

    call: Place
    error: type[BaseException] | None
    moment: int
    """How many duties had begun by then."""
    event: int
    opening: Place | None
    blamed: Place
    common: Key | None
    """The function that has to close it by its end. Without one, that of the call only must not lose it."""

    @property
    def rank(self) -> tuple[bool, int]:
        """Of those that would do the same, the first call of the function to blame stands for all."""
        return self.call[0] != self.blamed[0], self.call[1]


class Survey:
    def __init__(self, recorder: Recorder, hook: Any, rules: list[layout.Owed], at: str) -> None:
        """Unless `at` is empty, only the calls on that `path:line` are noted."""
        self.recorder, self.hook, self.rules, self.at = recorder, hook, rules, at
        self.owners = {owner for rule in rules for owner, _ in (*rule.opens, *rule.closes)}
        self.classes: dict[int, int] = {}
        """By an object's number, that of its class, if a rule names it."""
        self.meanings: dict[tuple[int, int], list[tuple[int, bool]]] = {}
        """By event and class: the rules that it belongs to, each with whether it opens."""
        self.routines: dict[int, Routine] = {}
        self.visits: dict[int, Visit] = {}
        self.owed: dict[tuple[int, int], list[Duty]] = {}
        """By rule and object."""
        self.found: dict[object, Chance] = {}
        """The first of each kind in this test. Those of one kind would all leave the same open."""
        self.routine_of: dict[Key, Routine] = {}
        self.opened: Callable[[int], object] = id
        """It is told of each event that begins a duty."""
        self.is_on, self.begun, self.work = False, 0, 0
        recorder.tape.overhear = self._written

    def switch(self, on: bool) -> None:
        """Start afresh for a test, or stop."""
        self.is_on, self.work = on, 0
        self.hook.overhear(None)
        for each in (self.visits, self.owed, self.found):
            each.clear()

    def _written(self, row: Row, callee: int = 0) -> None:
        """Hear of a row on the tape. `callee` is the address of the frame that it stands for, if any."""
        event, thing = row.get(layout.EVENT), row.get(layout.OBJECT)
        self.work += 1
        if event == layout.MET and self._names(kind := row.get(layout.SITE)):
            self.classes[thing] = kind
        if event < 0 or not self.is_on:
            return
        if (key := (event, self.classes.get(thing, 0))) not in self.meanings:
            self.meanings[key] = [*self._meaning(*key)]
        for index, opens in self.meanings[key]:
            rule = self.rules[index]
            unit = index, thing if rule.by_object else 0
            if opens:
                self._open(unit, event, row, self._calls(0 if rule.if_raised else callee))
            elif duties := self.owed.get(unit):
                # What is handed to the test is not closed here, and may yet come back to be closed.
                is_given = self.recorder.tape.words[event][-1] == GIVEN
                closing = {} if is_given else self._calls(callee)
                for duty in duties[-1:] if rule.paired else duties:
                    self._close(duty, closing)
                if not is_given:
                    del duties[-1 if rule.paired else 0 :]
                if not duties:
                    self.owed.pop(unit, [])

    def _names(self, kind: int) -> set[str]:
        lineage: Any = self.recorder.tape.words[kind][1] if kind else ()
        return self.owners.intersection(name.rpartition(".")[2] for name in lineage)

    def _meaning(self, event: int, kind: int) -> Iterator[tuple[int, bool]]:
        _, module, owner, function = map(str, self.recorder.tape.words[event])
        names = [[name, function] for name in (owner or module.rpartition(".")[2], *self._names(kind))]
        for index, rule in enumerate(self.rules):
            for opens, side in ((False, rule.closes), (True, rule.opens)):
                yield from [(index, opens)] * any(name in side for name in names)

    def stack(self, frame: FrameType | None, but: int = 0) -> dict[Visit, FrameType]:
        """Return the project's running functions, up to the test or the event loop that called them."""
        found = {}
        while frame is not None:
            routine = self.routines.get(id(frame.f_code)) or self._learn(frame)
            if routine.source.test or routine.source.module == "asyncio.events":
                break
            if routine.is_own and id(frame) != but:
                found[self._visit(frame)] = frame
            frame = frame.f_back
        return found

    def _calls(self, callee: int) -> Calls:
        stack = self.stack(sys._getframe(), callee)
        return {visit: visit.routine.start_of(frame.f_lasti) for visit, frame in stack.items()}

    def _open(self, unit: tuple[int, int], event: int, row: Row, calls: Calls) -> None:
        for visit, offset in calls.items():
            visit.opening.setdefault(offset, self.begun)
        # What a test opens is the test's, but it may take up a closing.
        if calls or self.rules[unit[0]].paired:
            self.owed.setdefault(unit, []).append(Duty(event, row, self.begun, calls))
            self.begun += 1
            self.hook.overhear(self._heard)
            self.opened(event)

    def _close(self, duty: Duty, closing: Calls) -> None:
        """Note the chances that there were for this closing not to come."""
        is_made = self.recorder.tape.words[duty.event][-1] in MAKING
        common = next((visit for visit in duty.calls if visit in closing), None)
        guarded = common.routine.guarded_by(closing[common]) if common else range(0)
        # A function that closes where it opens, or that opens by iterating, only runs the stages of others.
        if (
            common
            and not guarded
            and (duty.calls[common] == closing[common] or not common.routine.words(duty.calls[common]))
        ):
            common = None
        openers = _below(common, duty.calls)
        closers = _below(common, closing) if common else dict([*closing.items()][:1])
        if is_made:
            for visit, offset in openers.items():
                self._note(duty, visit, {}, (visit.routine.key, offset), None)
            for visit, offset in closers.items() if guarded or not common else ():
                self._note(duty, visit, {visit: offset}, None, None)
        if not common:
            return
        key, top = common.routine.key, {common: closing[common]}
        opens = key, duty.calls[common]
        self._note(duty, common, top, opens, key, guarded)
        if guarded:
            # The closing is sure to be called, but an `__exit__` of the project's may not do its part.
            exits = (
                (each.routine.key, at) for each, at in closers.items() if each.routine.code.co_name in EXITS
            )
            self.found |= {
                (duty.event, place): chance._replace(blamed=place)
                for place in exits
                for chance in self._chances(duty, common, top, opens, key)
            }
        for visit in closers if not (guarded and is_made) else ():
            self._note(duty, visit, closers | top, None if guarded else opens, key)
        for visit in openers if not is_made and common.routine.line_of(opens[1]) not in guarded[1:] else ():
            self._note(duty, visit, openers | {common: opens[1]}, opens, key)

    def _chances(
        self, duty: Duty, visit: Visit, way: Calls, blamed: Place | None, common: Key | None
    ) -> Iterator[Chance]:
        """Yield a function's chances since the duty began. Without a place to blame, each call is that."""
        routine = visit.routine
        for offset, (failure, moment) in [*visit.chances.items()]:
            is_chosen = not self.at or routine.site_of(offset).startswith(f"{self.at} ")
            if (
                moment > duty.number
                and offset != way.get(visit)
                and is_chosen
                and routine.can_raise(offset, failure)
            ):
                call = routine.key, offset
                yield Chance(call, failure.error, moment, duty.event, duty.opening, blamed or call, common)

    def _note(
        self,
        duty: Duty,
        visit: Visit,
        way: Calls,
        blamed: Place | None,
        common: Key | None,
        guarded: range = range(0),
    ) -> None:
        """Keep the first chance of each kind. `way` has the calls through which an error would pass."""
        above = [(each.routine, offset) for each, offset in way.items()][[*way, visit].index(visit) + 1 :]
        for chance in self._chances(duty, visit, way, blamed, common):
            handlers = _handlers([(visit.routine, chance.call[1]), *above], chance.error)
            known = self.found.get(kind := (duty.event, chance.blamed, *handlers))
            if visit.routine.line_of(chance.call[1]) not in guarded and (
                not known or chance.rank < known.rank
            ):
                self.found[kind] = chance

    def _learn(self, frame: FrameType) -> Routine:
        routine = self.routines[id(frame.f_code)] = Routine(frame, self.recorder.sites.source(frame))
        self.routine_of[routine.key] = routine
        return routine

    def _visit(self, frame: FrameType) -> Visit:
        visit = self.visits.get(id(frame))
        if visit is None or visit.routine.code is not frame.f_code:
            visit = self.visits[id(frame)] = Visit(self.routines.get(id(frame.f_code)) or self._learn(frame))
        return visit

    def _heard(self, frame: FrameType, event: str, value: Any) -> None:
        """The profile hook, from a test's first opening on."""
        if event == "return":
            if not self.owed:
                self.visits.pop(id(frame), None)
                return
            self.work += 1
            routine = self.routines.get(id(frame.f_code)) or self._learn(frame)
            if not routine.is_dull or id(frame) in self.visits:
                self._left(frame, routine, value)
        elif event == "c_return" and self.owed and value.__name__ in SYSTEM_NAMES:
            self._could_fail(frame, of_builtin(value))

    def _left(self, frame: FrameType, routine: Routine, value: object) -> None:
        if routine.code.co_code[frame.f_lasti] not in (YIELD, RESUME):
            visit = self.visits.pop(id(frame), None)
        else:
            if is_pause(routine.code, value) and self.recorder.running_loop():
                self._could_fail(frame, Failure(FOREIGN, sys.modules["asyncio"].CancelledError))
            elif routine.is_own and module_of(frame.f_back) == "contextlib":
                self._could_fail(frame, ANYTHING)
            return
        likeliest = routine.failure
        for offset, (failure, _) in visit.chances.items() if visit and visit.routine is routine else ():
            if (not likeliest or failure.rank > likeliest.rank) and (
                out := routine.passes_on(offset, failure)
            ):
                likeliest = out
        if frame.f_back and not routine.is_reliable:
            self._could_fail(frame.f_back, likeliest)

    def _could_fail(self, frame: FrameType, failure: Failure | None) -> None:
        # No path is expected to survive a second error while it handles one.
        if failure and sys.exception() is None:
            visit = self._visit(frame)
            offset = visit.routine.start_of(frame.f_lasti) if visit.routine.is_own else frame.f_lasti
            visit.chances[offset] = failure, visit.opening.pop(offset, self.begun)


def _below(last: Visit | None, calls: Calls) -> Calls:
    return dict(takewhile(lambda each: each[0] is not last, calls.items()))


def _handlers(way: list[tuple[Routine, int]], error: type[BaseException] | None) -> Iterator[object]:
    """Yield each handler that the error meets on its way up. Errors that meet the same ones do the same."""
    bases = {base.__name__ for base in (error or RuntimeError).__mro__}
    for routine, offset in way:
        if (handler := routine.handler_at(offset)) is not None:
            yield routine.key, handler, frozenset(bases & routine.caught_at(offset))
