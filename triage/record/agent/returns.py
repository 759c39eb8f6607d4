"""Hearing when a few chosen frames end, at little cost to all the others."""

import sys
from collections.abc import Callable
from itertools import count
from threading import local
from types import CodeType, FrameType, FunctionType
from typing import Any

from .bytecode import ASYNC_GENERATOR, COROUTINE, RETURN, YIELD
from .resources import Resource

RETURNED, YIELDED, RAISED = range(3)
Left = Callable[[Resource, FrameType, int, object], object]
"""Takes a watched frame, how it was left, and the value."""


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
        if not monitoring.get_local_events(self.tool, frame.f_code):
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

    def cost(self) -> int:
        return 0


class Profiled(local):
    """Python 3.11 has only the profile hook, which slows every call down, so it is on only during a watch."""

    def __init__(self, left: Left) -> None:
        self.frames: dict[int, list[Resource]] = {}
        self.left = left
        self.hook: Callable[..., None] | None = None
        self.previous: Any = None
        self.cost = count().__next__
        """Grows with each call and return that the hook hears of."""

    def watch(self, resource: Resource, frame: FrameType) -> bool:
        present = sys.getprofile()
        if present is not None and type(present) is not FunctionType:
            return False  # A profiler written in C cannot be called in turn.
        self.frames.setdefault(id(frame), []).append(resource)
        if present is not self.hook or present is None:
            self._switch_on(present)
        return True

    def _switch_on(self, previous: Any) -> None:
        frames, tick = self.frames, self.cost

        def hook(frame: FrameType, event: str, value: object) -> None:
            tick()
            if previous:
                previous(frame, event, value)
            if event == "return" and (id(frame) in frames or not frames):
                self._returned(frame, value)

        self.hook, self.previous = hook, previous
        sys.setprofile(hook)

    def _returned(self, frame: FrameType, value: object) -> None:
        instruction = frame.f_code.co_code[frame.f_lasti]
        if instruction == YIELD and _is_pause(frame, value):
            return
        how = RETURNED if instruction == RETURN else YIELDED if instruction == YIELD else RAISED
        for resource in self.frames.pop(id(frame), ()):
            self.left(resource, frame, how, value)
        if not self.frames:
            self.rest()

    def forget(self, resource: Resource, address: int) -> None:
        _remove(self.frames, resource, address)

    def rest(self) -> None:
        if self.hook and sys.getprofile() is self.hook:
            sys.setprofile(self.previous)
        self.frames.clear()
        self.hook = None


def _remove(frames: dict[int, list[Resource]], resource: Resource, address: int) -> None:
    if resource in (watched := frames.get(address, [])):
        watched.remove(resource)
        if not watched:
            frames.pop(address, None)


def watcher(left: Left) -> Monitored | Profiled:
    monitoring = getattr(sys, "monitoring", None)
    return Monitored(left, monitoring) if monitoring else Profiled(left)
