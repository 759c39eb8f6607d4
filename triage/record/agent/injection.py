"""Makes one call raise, in a forked process that runs one test again."""

import sys
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from types import FrameType
from typing import Any

from .. import layout
from .custody import MOST_SEARCHED, TAKEN
from .following import RAISED, YIELDED, Ending, at_address, search
from .resources import Resource, Resources
from .survey import Chance, Duty, Place, Survey, Visit

MISSED, CLOSED, LEFT_OPEN, HUNG = "missed", "closed", "left open", "hung"
STOPPING_SECONDS = 0.5
"""How long a thread gets to end, as it may have been told to."""


class Hang(BaseException):
    """Gets a test out of a wait that will not end."""


class Injection:
    def __init__(self, survey: Survey, resources: Resources, chances: Sequence[Chance]) -> None:
        """The chances are those of one call, at one moment."""
        self.survey, self.resources, self.chances = survey, resources, chances
        (key, self.call), self.error = chances[0].call, chances[0].error
        self.routine = survey.routine_of[key]
        self.words, self.offset = self.routine.words(self.call) or ("", 0)
        self.has_raised = self.hangs = False
        self.left: list[tuple[Duty, Place]] = []
        """What the project's code has had its chance to close, each with the place to blame."""

    def arm(self, event: int) -> None:
        """Start to trace, which is slow, once something is owed that this injection is about."""
        if not self.has_raised and any(chance.event == event for chance in self.chances):
            sys._getframe().f_trace_opcodes = True  # Python 3.12 has to see that before a hook is set.
            threading.settrace(self._called)
            sys.settrace(self._called)
            for frame in self.survey.stack(sys._getframe()).values():
                self._called(frame, "call", None)

    def interrupt(self, *_: object) -> None:
        self.hangs = True
        raise Hang

    def _called(self, frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        if (code.co_filename, code.co_firstlineno, code.co_qualname) != self.routine.key:
            return None
        frame.f_trace, frame.f_trace_opcodes = self._stepped, True
        return self._stepped

    def _stepped(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "opcode" and frame.f_lasti == self.offset and not self.has_raised:
            stack = self.survey.stack(frame)
            due = [(chance, duty) for chance in self.chances for duty in self._due(chance, stack)]
            if {chance for chance, _ in due} == {*self.chances}:
                self.has_raised = True
                for chance, duty in due:
                    common = (
                        stack[each]
                        for each in stack
                        if each in duty.calls and each.routine.key == chance.common
                    )
                    self.survey.recorder.watches.add(next(common, frame), partial(self._ended, duty, chance))
                kind = self.error or RuntimeError
                error = kind.__new__(kind)  # Its own constructor may want anything.
                BaseException.__init__(error, "injected by triage")
                raise error
        return self._stepped

    def _due(self, chance: Chance, stack: dict[Visit, FrameType]) -> Iterable[Duty]:
        """Return what is owed now in the way in which the survey saw it."""
        here, frame = next(iter(stack.items()))
        alike = (
            duty for duty in self._owed() if (duty.event, duty.opening) == (chance.event, chance.opening)
        )
        if chance.common:
            within = {visit for visit in stack if visit.routine.key == chance.common}
            return (duty for duty in alike if not within.isdisjoint(duty.calls))
        if chance.blamed == chance.call:
            return (
                duty for duty in alike if here in duty.calls or self._reaches(duty, frame.f_locals.values())
            )
        return (duty for duty in alike if here in duty.calls)

    def _ended(self, duty: Duty, chance: Chance, ending: Ending) -> bool:
        """Take the duty up as the function ends that has to close, unless its caller can still do that."""
        if ending.how == YIELDED or self.hangs:
            return True
        resource, is_unmade = (
            self._resource(duty),
            ending.how == RAISED and ending.frame.f_code.co_name == "__init__",
        )
        is_due = chance.common and (not resource or resource.kind.is_state)
        if is_due or not self._reaches(
            duty, [ending.value, *ending.arguments()[is_unmade:], *ending.lasting()]
        ):
            self.left.append((duty, chance.blamed))
        return False

    def _owed(self) -> list[Duty]:
        return [duty for duties in [*self.survey.owed.values()] for duty in duties]

    def _resource(self, duty: Duty) -> Resource | None:
        return self.resources.unended.get(duty.row.get(layout.OBJECT))

    def _reaches(self, duty: Duty, roots: Iterable[object]) -> bool:
        number, known = duty.row.get(layout.OBJECT), [*self.survey.recorder.objects.known.items()]
        address = next((address for address, (each, _) in known if each == number), 0)
        among = resource.is_among if (resource := self._resource(duty)) else at_address(address)
        return not number or search(among, roots, MOST_SEARCHED) is not None

    def finish(self, test: str) -> str:
        """Mark on the tape the openings that are to be judged, and return the outcome."""
        tape, outcome = (
            self.survey.recorder.tape,
            HUNG if self.hangs else CLOSED if self.has_raised else MISSED,
        )
        for duty, blamed in self.left:
            if resource := self._resource(duty):
                if isinstance(thread := resource.ref and resource.ref(), threading.Thread):
                    threading.Event().wait(STOPPING_SECONDS * thread.is_alive())
                self.resources.settle(resource)
            if duty.number in (each.number for each in self._owed()):
                row, outcome = duty.row, LEFT_OPEN
                if resource and not resource.owed:
                    # It only seemed to go to the test.
                    self.resources.owe(
                        resource, resource.kind.made if resource.kind.is_state else TAKEN, resource.site
                    )
                    row = resource.row or row
                row.set(layout.FLAGS, row.get(layout.FLAGS) | layout.AT_STAKE)
                row.set_holder(
                    tape.number("site", self.survey.routine_of[blamed[0]].site_of(blamed[1]), None)
                )
        error = self.error.__name__ if self.error else ""
        tape.note("fault", *layout.Fault(self.routine.site_of(self.call), self.words, error, test))
        return outcome
