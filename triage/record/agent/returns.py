"""Hearing when a few chosen frames end, at little cost to all the others."""

import sys
from collections import Counter
from collections.abc import Callable
from threading import local
from types import CodeType, FrameType, FunctionType
from typing import Any

from .bytecode import ASYNC_GENERATOR, COROUTINE, RETURN, YIELD
from .resources import Resource

RETURNED, YIELDED, RAISED = range(3)
Left = Callable[[Resource, FrameType, int, object], object]
"""Takes a watched frame, how it was left, and the value."""
Place = tuple[CodeType, int]
BRIEF, BUDGET = 500, 50_000
"""On Python 3.11, the calls and returns that a watch takes for free, and all that one place may take."""


def _is_pause(frame: FrameType, value: object) -> bool:
    awaits = frame.f_code.co_flags & (COROUTINE | ASYNC_GENERATOR)
    return bool(awaits) and type(value).__name__ != "async_generator_wrapped_value"


class Monitored:
    """From Python 3.12 on, only the watched functions pay."""

    def __init__(self, left: Left, monitoring: Any) -> None:
        self.frames: dict[int, list[Resource]] = {}
        self.monitoring, self.left = monitoring, left
        self.tool: int | None = None

    def watch(self, resource: Resource, frame: FrameType) -> bool:
        monitoring, events = self.monitoring, self.monitoring.events
        if self.tool is None:
            self.tool = next((tool for tool in (3, 4, 5) if monitoring.get_tool(tool) is None), None)
            if self.tool is None:
                return False
            monitoring.use_tool_id(self.tool, "triage resources")
            for how, event in enumerate((events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND)):
                monitoring.register_callback(self.tool, event, self._callback(how))
            monitoring.set_events(self.tool, events.PY_UNWIND)
        monitoring.set_local_events(self.tool, frame.f_code, events.PY_RETURN | events.PY_YIELD)
        self.frames.setdefault(id(frame), []).append(resource)
        return True

    def _callback(self, how: int) -> Callable[[CodeType, int, object], None]:
        frames, running = self.frames, sys._getframe

        def callback(code: CodeType, offset: int, value: object) -> None:
            if (
                frames
                and id(frame := running(1)) in frames
                and not (how == YIELDED and _is_pause(frame, value))
            ):
                for resource in frames.pop(id(frame), ()):
                    self.left(resource, frame, how, value)

        return callback

    def forget(self, resource: Resource, address: int) -> None:
        _remove(self.frames, resource, address)

    def rest(self) -> None:
        """Nothing is to be switched off between tests."""

    def is_spent(self, place: Place) -> bool:
        return False


class Profiled(local):
    """Python 3.11 has only the profile hook, which slows every call down, so it is on only during a watch."""

    def __init__(self, left: Left, spent: Counter[Place]) -> None:
        self.frames: dict[int, list[Resource]] = {}
        self.left, self.spent = left, spent
        self.since: dict[int, tuple[Place, int]] = {}
        self.hook: Callable[..., None] | None = None
        self.previous: Any = None
        self.events: Callable[[], int] = int

    def watch(self, resource: Resource, frame: FrameType) -> bool:
        place, present = (frame.f_code, frame.f_lasti), sys.getprofile()
        # A profiler written in C cannot be called in turn.
        if self.is_spent(place) or not (present is None or type(present) is FunctionType):
            return False
        self.frames.setdefault(id(frame), []).append(resource)
        if present is not self.hook or present is None:
            self._switch_on(present)
        self.since.setdefault(id(frame), (place, self.events()))
        return True

    def _switch_on(self, previous: Any) -> None:
        frames, events = self.frames, 0

        def hook(frame: FrameType, event: str, value: object) -> None:
            nonlocal events
            events += 1
            if previous:
                previous(frame, event, value)
            if event == "return" and (id(frame) in frames or not frames):
                self._returned(frame, value)

        self.hook, self.previous, self.events = hook, previous, lambda: events
        sys.setprofile(hook)

    def _returned(self, frame: FrameType, value: object) -> None:
        instruction = frame.f_code.co_code[frame.f_lasti]
        if instruction == YIELD and _is_pause(frame, value):
            return
        how = RETURNED if instruction == RETURN else YIELDED if instruction == YIELD else RAISED
        self._charge(id(frame))
        for resource in self.frames.pop(id(frame), ()):
            self.left(resource, frame, how, value)
        if not self.frames:
            self.rest()

    def _charge(self, address: int) -> None:
        if (since := self.since.pop(address, None)) and (events := self.events() - since[1]) > BRIEF:
            self.spent[since[0]] += events

    def forget(self, resource: Resource, address: int) -> None:
        if _remove(self.frames, resource, address):
            self._charge(address)

    def is_spent(self, place: Place) -> bool:
        return self.spent[place] > BUDGET

    def rest(self) -> None:
        for address in [*self.since]:
            self._charge(address)
        if self.hook and sys.getprofile() is self.hook:
            sys.setprofile(self.previous)
        self.frames.clear()
        self.hook = None


def _remove(frames: dict[int, list[Resource]], resource: Resource, address: int) -> bool:
    """Whether that ends the watch of its frame."""
    if resource in (watched := frames.get(address, [])):
        watched.remove(resource)
    return not watched and frames.pop(address, None) is not None


def watcher(left: Left) -> Monitored | Profiled:
    monitoring = getattr(sys, "monitoring", None)
    return Monitored(left, monitoring) if monitoring else Profiled(left, Counter())
