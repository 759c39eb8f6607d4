"""Makes one call raise, in a forked process that runs one test again."""

import dis
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from types import FrameType
from typing import Any

from .. import layout
from .bytecode import RESUME
from .custody import MOST_SEARCHED, TAKEN
from .duties import Duty
from .failures import AWAIT, BLOCK, Spot
from .following import RAISED, YIELDED, Ending, at_address, search
from .resources import Resource, Resources
from .survey import Chance, Survey

MISSED, CLOSED, LEFT_OPEN, HUNG = "missed", "closed", "left open", ""
STOPPING_SECONDS = 0.5
"""How long a thread gets to end, as it may have been told to."""


class Hang(BaseException):
    """Gets a test out of a wait that will not end."""


class Injection:
    def __init__(self, survey: Survey, resources: Resources, chances: Sequence[Chance], test: str) -> None:
        """The chances are those of one call, at one moment."""
        self.survey, self.duties, self.resources, self.chances = survey, survey.duties, resources, chances
        self.call, self.error, *_ = chances[0]
        self.function = self.call.site.split()[-1].rpartition(".")[2]
        self.has_raised = self.hangs = False
        self.test, self.outcome, self.tape_path = test, MISSED, ""
        """The last two are set when it has finished."""
        self.left: list[tuple[Duty, Spot]] = []
        """What the project's code has had its chance to close, each with the place to blame."""

    def opened(self, duty: Duty) -> None:
        """Start to trace, which is slow, once something is owed that this injection is about."""
        self.survey.opened(duty)
        if not self.has_raised and any(chance.event == duty.event for chance in self.chances):
            sys._getframe().f_trace_opcodes = True  # Python 3.12 has to see that before a hook is set.
            threading.settrace(self._called)
            sys.settrace(self._called)
            for frame in self.duties.stack(sys._getframe()).values():
                self._called(frame, "call", None)

    def interrupt(self, *_: object) -> None:
        self.hangs = True
        raise Hang

    def _called(self, frame: FrameType, event: str, _: object) -> Any:
        if self.function not in frame.f_code.co_qualname or not self.duties.routine(frame).is_own:
            return None
        frame.f_trace, frame.f_trace_opcodes = self._stepped, True
        return self._stepped

    def _stepped(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "opcode" and not self.has_raised and self._is_there(frame):
            due = [(chance, *each) for chance in self.chances for each in self._due(chance, frame)]
            if {chance for chance, _, _ in due} == {*self.chances}:
                self.has_raised = True
                for chance, duty, owing in due:
                    self.survey.recorder.watches.add(owing, partial(self._ended, duty, chance))
                self.survey.recorder.watches.add([*self.duties.stack(frame).values()][-1], self._returned)
                raise self.error.__new__(
                    self.error, "injected by triage"
                )  # Its constructor may want anything.
        return self._stepped

    def _is_there(self, frame: FrameType) -> bool:
        """Whether the call or the `await` is about to start, or the block has just ended."""
        at, opcodes = frame.f_lasti - 2 * (self.call.words == BLOCK), frame.f_code.co_code
        starts = {BLOCK: dis.opname[RESUME], AWAIT: "GET_AWAITABLE"}.get(self.call.words, "CALL")
        return dis.opname[opcodes[at]].startswith(starts) and self.duties.routine(frame).spot(at) == self.call

    def _due(self, chance: Chance, frame: FrameType) -> Iterator[tuple[Duty, FrameType]]:
        """Yield what is owed in the way in which the survey saw it, each with the function that owes."""
        stack = self.duties.stack(frame)
        for duty in self.duties:
            if (duty.event, *duty.calls.values())[:2] != (chance.event, chance.opening):
                continue
            if (opens := chance.closer or chance.blamed) in duty.calls.values():
                yield from [(duty, stack[each]) for each in stack if duty.calls.get(each) == opens][:1]
            elif not chance.closer and self._reaches(duty, frame.f_locals.values()):
                yield duty, frame

    def _ended(self, duty: Duty, chance: Chance, ending: Ending) -> bool:
        """Take the duty up as the function ends that owes, unless its caller can still close the object."""
        if ending.how == YIELDED or self.hangs:
            return True
        is_unmade = ending.how == RAISED and ending.frame.f_code.co_name == "__init__"
        kept = [ending.value, *ending.arguments()[is_unmade:], *ending.lasting()]
        resource = self._resource(duty)
        if (chance.closer and (not resource or resource.kind.is_state)) or not self._reaches(duty, kept):
            self.left.append((duty, chance.blamed))
        return False

    def _returned(self, ending: Ending) -> bool:
        """Finish as the project's code hands back to the test, since what tests clean up differs by test."""
        if ending.how != YIELDED and not self.survey.recorder.running_loop():
            self.finish()
        return True

    def _resource(self, duty: Duty) -> Resource | None:
        return self.resources.unended.get(duty.row.get(layout.OBJECT))

    def _reaches(self, duty: Duty, roots: Iterable[object]) -> bool:
        # A copy, since the collector removes entries at any time.
        number, known = duty.row.get(layout.OBJECT), self.survey.recorder.objects.known.copy().items()
        address = next((address for address, (each, _) in known if each == number), 0)
        among = resource.is_among if (resource := self._resource(duty)) else at_address(address)
        return not number or search(among, roots, MOST_SEARCHED) is not None

    def finish(self) -> None:
        """Mark on the tape the openings that are to be judged, and end it."""
        if self.tape_path:
            return
        tape = self.survey.recorder.tape
        self.outcome = HUNG if self.hangs else CLOSED if self.has_raised else MISSED
        for duty, blamed in self.left:
            if resource := self._resource(duty):
                if isinstance(thread := resource.ref and resource.ref(), threading.Thread):
                    threading.Event().wait(STOPPING_SECONDS * thread.is_alive())
                self.resources.settle(resource)
            if duty.number in (each.number for each in self.duties):
                row, self.outcome = duty.row, LEFT_OPEN
                if resource and not resource.owed:  # It only seemed to go to the test.
                    event = resource.kind.made if resource.kind.is_state else TAKEN
                    self.resources.owe(resource, event, resource.site)
                    row = resource.row or row
                row.set(layout.FLAGS, row.get(layout.FLAGS) | layout.AT_STAKE)
                row.set_holder(tape.number("site", blamed.site, None))
        tape.note("fault", *layout.Fault(self.call.site, self.call.words, self.error.__name__, self.test))
        tape.note("end", tape.trace, True, True)
        self.tape_path = tape.path
        tape.begin_files()
        self.survey.switch(False)
