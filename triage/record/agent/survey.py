"""Notes, while the tests run, which calls could fail between the opening of something and its closing.

Only the calls of a few functions matter: those that were running at the opening or at the closing. An error
from further down has to come out of one of those calls before it can do harm.
"""

import sys
from itertools import takewhile
from types import FrameType
from typing import Any, NamedTuple

from .. import layout
from .bytecode import RESUME, YIELD, is_pause
from .duties import Calls, Duties, Duty, Visit
from .failures import FOREIGN, Failure, LibraryError, Routine, Spot, is_system_call, of_builtin
from .following import module_of
from .recorder import Recorder

MAKING = ("__init__", "<init>", "open", "create", "<start>")
"""The events that bring an object about, which a function can then lose."""


class Chance(NamedTuple):
    """A call that could have failed while something was owed. The first three fields tell one injection."""

    call: Spot
    error: type[BaseException]
    moment: int
    """How many duties had begun by then."""
    event: int
    opening: Spot
    blamed: Spot
    closer: Spot | None
    """The opening's call in the function that has to close. Without one, a function only must not lose it."""

    @property
    def rank(self) -> tuple[bool, tuple[int, ...]]:
        """Of those that would do the same, the first call of the function to blame stands for all."""
        return self.call.site.split()[-1] != self.blamed.site.split()[-1], self.call.span


class Survey:
    def __init__(self, recorder: Recorder, hook: Any, rules: list[layout.Owed], at: str) -> None:
        """Unless `at` is empty, only the calls on that `path:line` are noted."""
        self.recorder, self.hook, self.at = recorder, hook, at
        self.duties = Duties(recorder, rules, self._closed)
        self.duties.opened = self.opened
        self.found: dict[object, Chance] = {}
        """The first of each kind in this test. Those of one kind would all leave the same open."""

    def switch(self, on: bool) -> None:
        """Start afresh for a test, or stop."""
        self.duties.is_on, self.duties.rows = on, 0
        self.hook.overhear(None)
        for each in (self.duties.visits, self.duties.owed, self.found):
            each.clear()

    def opened(self, duty: Duty) -> None:
        for visit, call in duty.calls.items():
            visit.opening.setdefault(call, duty.number)
        self.hook.overhear(self._heard)

    def _closed(self, duty: Duty, closing: Calls) -> None:
        """Note the chances that there were for this closing not to come."""
        common = next((visit for visit in duty.calls if visit in closing), None)
        opens, guard = (duty.calls[common], closing[common].guard) if common else (None, 0)
        # A function that closes where it opens, or that opens by iterating, only runs the stages of others.
        if common and opens and not guard and (opens == closing[common] or not opens.words):
            common = None
        openers, closers = _below(common, duty.calls), _below(common, closing)
        is_made = self.duties.words[duty.event][-1] in MAKING
        if is_made:
            ending = [*closers.items()][: None if guard else not common]
            for visit, call in (*openers.items(), *ending):
                self._note(duty, visit, [call], call, None)
        if not common or not opens:
            return
        self._note(duty, common, [closing[common]], opens, opens)
        for depth, (visit, call) in enumerate(closers.items()):
            way = [*closers.values()][depth:]
            if not guard:
                self._note(duty, visit, [*way, closing[common]], opens, opens)
            elif not is_made:  # Once a `finally` or a `with` has called the clean-up, that is to blame.
                self._note(duty, visit, way, call, opens)
        is_guarded = guard in opens.handlers and guard != opens.guard
        for depth, visit in enumerate(() if is_made or is_guarded else openers):
            self._note(duty, visit, [*[*openers.values()][depth:], opens], opens, opens)

    def _note(self, duty: Duty, visit: Visit, way: list[Spot], blamed: Spot, closer: Spot | None) -> None:
        """Keep a function's first chance of each kind. `way` has its running call, and those around it."""
        running, *above = way
        opening, is_closing = next(iter(duty.calls.values())), running != duty.calls.get(visit)
        for offset, ((_, error), moment) in [*visit.failures.items()]:
            call = visit.routine.spot(offset)
            is_safe = (is_closing and call == running) or running.guard in call.handlers
            if moment > duty.number and not is_safe and self._may_raise(call, error):
                # Errors that meet the same handlers do the same, unless an object is let go of between them.
                met = ((each.handlers, each.catches(error)) for each in (call, *above) if each.handlers)
                kind = duty.event, blamed, bool(closer) or (is_closing and call), *met
                chance = Chance(call, error, moment, duty.event, opening, blamed, closer)
                self.found[kind] = min(self.found.get(kind, chance), chance, key=lambda each: each.rank)

    def _may_raise(self, call: Spot, error: type[BaseException]) -> bool:
        is_named = error is LibraryError and call.caught and not call.catches(error)
        return bool(call.words) and not is_named and call.site.startswith(self.at and f"{self.at} ")

    def _heard(self, frame: FrameType, event: str, value: Any) -> None:
        """The profile hook, from a test's first opening on."""
        duties = self.duties
        if event == "return" and duties.owed:
            routine = duties.routines.get(id(frame.f_code)) or duties.routine(frame)
            if not routine.is_dull or id(frame) in duties.visits:
                self._left(frame, routine, value)
        elif event == "return":
            duties.visits.pop(id(frame), None)
        elif event == "c_return" and duties.owed and is_system_call(value.__name__):
            self._could_fail(frame, of_builtin(value))

    def _left(self, frame: FrameType, routine: Routine, value: object) -> None:
        # As it yields, Python 3.13 stands on the next instruction.
        if routine.code.co_code[frame.f_lasti] in (YIELD, RESUME):
            if is_pause(routine.code, value) and self.recorder.running_loop():
                self._could_fail(frame, Failure(FOREIGN, sys.modules["asyncio"].CancelledError))
            elif module_of(frame.f_back) == "contextlib":
                self._could_fail(frame, Failure(FOREIGN, RuntimeError))
            return
        visit, likeliest = self.duties.visits.pop(id(frame), None), routine.failure
        for offset, (failure, _) in visit.failures.items() if visit and visit.routine is routine else ():
            if not likeliest or failure.rank > likeliest.rank:
                likeliest = routine.passes_on(offset, failure) or likeliest
        if frame.f_back and not routine.is_reliable:
            self._could_fail(frame.f_back, likeliest)

    def _could_fail(self, frame: FrameType, failure: Failure | None) -> None:
        # No path is expected to survive a second error while it handles one.
        if failure and sys.exception() is None:
            visit, moment = self.duties.visit(frame), self.duties.begun
            if visit.opening:
                moment = visit.opening.pop(visit.routine.spot(frame.f_lasti), moment)
            visit.failures[frame.f_lasti] = failure, moment


def _below(last: Visit | None, calls: Calls) -> Calls:
    return dict(takewhile(lambda each: each[0] is not last, calls.items()))
