"""The one hook through which the agent hears of calls and of watched frames.

It is `sys.monitoring` where that exists, and `sys.setprofile` on Python 3.11. Until `hear_calls`, only the
ends of watched frames are heard of, at little cost to all the others.
"""

import sys
import threading
from collections.abc import Callable
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from ...verbs import CLOSING
from ..layout import THROW, UNKNOWN
from .bytecode import RETURN, YIELD, is_pause
from .following import RAISED, RETURNED, YIELDED
from .functions import Function
from .libraries import INNER
from .project import AGENT_FILES
from .recorder import Recorder

Listener = Callable[[FrameType, str, Any], None]
TOOL_IDS = (4, 3, 5, 2, 0, 1)
"""In the order in which they are tried. No debugger, coverage tool or profiler has a claim on 3 and 4."""
NAMED_CALLABLES = (FunctionType, MethodType, BuiltinFunctionType, MethodDescriptorType)
PLAIN_TYPES = (type(None), ModuleType, type, str, bytes, int, tuple, list, dict, set, frozenset)
"""Unless `--package` names them, their C methods are no events."""


class Monitoring:
    def __init__(self, recorder: Recorder, monitoring: Any) -> None:
        self.recorder, self.monitoring = recorder, monitoring
        self.tool = next((tool for tool in TOOL_IDS if monitoring.get_tool(tool) is None), None)
        self.events = 0
        """Those that are heard of in all code."""
        if self.tool is not None:
            monitoring.use_tool_id(self.tool, "triage")
            for event, callback in self._callbacks().items():
                monitoring.register_callback(self.tool, event, callback)
            recorder.watches.listen = self._listen

    def hear_calls(self) -> None:
        events = self.monitoring.events
        self._hear(events.PY_START | events.PY_THROW | events.PY_UNWIND | events.CALL)

    def overhear(self, listener: Listener | None) -> None:
        """Have a listener hear of this thread's returns, as a profile function does; None stops that."""
        if listener is None or sys.getprofile() is None:
            sys.setprofile(listener)

    def heard_all(self) -> bool:
        """Whether nothing was missed since the last time that this was asked."""
        return self.tool is not None and self.monitoring.get_events(self.tool) == self.events

    def remove(self) -> None:
        """Python empties our modules as it shuts down, and a callback would then raise in finalizers."""
        for event in self._callbacks() if self.tool is not None else ():
            self.monitoring.register_callback(self.tool, event, None)

    def _hear(self, events: int) -> None:
        if self.tool is not None:
            self.monitoring.set_events(self.tool, self.events | events)
            self.events = self.monitoring.get_events(self.tool)

    def _listen(self, code: CodeType) -> bool:
        events = self.monitoring.events
        if not self.monitoring.get_local_events(self.tool, code):
            self.monitoring.set_local_events(
                self.tool, code, events.PY_RETURN | events.PY_YIELD | events.PY_RESUME
            )
            if not self.events:
                self._hear(events.PY_UNWIND)
        return True

    def _callbacks(self) -> dict[int, Callable[..., object]]:
        recorder, monitoring = self.recorder, self.monitoring
        events, functions, running = monitoring.events, recorder.functions, sys._getframe
        start, finish = recorder.start, recorder.finish
        every_call = bool(recorder.project.packages)
        watched, ended = recorder.watches.frames, recorder.watches.ended

        def started(code: CodeType, offset: int) -> object:
            function = functions.get(id(code))
            if function is None:
                if id(code) in functions or (function := recorder.learn(running(1))) is None:
                    return monitoring.DISABLE
                self._listen(code)
            start(running(1), function)
            return None

        def returned(code: CodeType, offset: int, value: object) -> None:
            frame = running(1)
            if id(frame) in watched:
                ended(frame, RETURNED, value)
            if function := functions.get(id(code)):
                finish(frame, function, value)

        def yielded(code: CodeType, offset: int, value: object) -> None:
            frame = running(1)
            if function := functions.get(id(code)):
                recorder.pause(frame, function, value)
            if id(frame) in watched and not is_pause(code, value):
                ended(frame, YIELDED, value)

        def resumed(code: CodeType, offset: int, error: object = None) -> None:
            if function := functions.get(id(code)):
                recorder.resume(running(1), function)

        def unwound(code: CodeType, offset: int, error: object) -> None:
            if function := functions.get(id(code)):
                recorder.unwind(running(1), function)
            if watched and id(running(1)) in watched:
                ended(running(1), RAISED, None)

        def called(code: CodeType, offset: int, function: Any, first: object) -> object:
            if type(function) is BuiltinFunctionType or type(function) is MethodDescriptorType:
                thing = function.__self__ if type(function) is BuiltinFunctionType else first
                if code.co_filename not in AGENT_FILES and recorder.start_c(running(1), function, thing):
                    return None
            if every_call or code.co_filename in AGENT_FILES:
                return monitoring.DISABLE if code.co_filename in AGENT_FILES else None
            # The same instruction may close another kind of object next time, which must not be missed.
            closes = type(function) in NAMED_CALLABLES and function.__name__ in CLOSING
            return None if closes and recorder.libraries.role(running(1)) != INNER else monitoring.DISABLE

        return {
            events.PY_START: started,
            events.PY_RETURN: returned,
            events.PY_YIELD: yielded,
            events.PY_RESUME: resumed,
            events.PY_THROW: resumed,
            events.PY_UNWIND: unwound,
            events.CALL: called,
            events.C_RETURN: lambda *_: recorder.end_c(running(1), UNKNOWN),
            events.C_RAISE: lambda *_: recorder.end_c(running(1), THROW),
        }


class Profiling:
    """A profile hook slows every call down, so for watches alone it is on only while there are any."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.watches = recorder, recorder.watches
        self.hook = self.for_watches = self._hook_for_watches()
        self.missed = False
        self.listeners: list[Listener] = []
        recorder.watches.listen = self._listen

    def hear_calls(self) -> None:
        if self.hook is self.for_watches:
            self.hook = self._hook_for_calls()
            threading.setprofile(self.hook)
            sys.setprofile(self.hook)

    def overhear(self, listener: Listener | None) -> None:
        """Have a listener hear of returns, as a profile function does; None stops that."""
        self.listeners[:] = [listener] if listener else []

    def heard_all(self) -> bool:
        """Whether nothing was missed since the last time that this was asked. It puts a lost hook back."""
        missed, self.missed, present = self.missed, False, sys.getprofile()
        if self.hook is self.for_watches:
            return not missed
        if present is None:  # Python drops a hook in which an error arose, as at the recursion limit.
            self.recorder.stack().calls.clear()
            sys.setprofile(self.hook)
        return present is self.hook and not missed

    def remove(self) -> None:
        """Python empties our modules as it shuts down, and a hook would then raise in finalizers."""
        if sys.getprofile() is self.hook:
            sys.setprofile(None)

    def _listen(self, code: CodeType) -> bool:
        present = sys.getprofile()
        if present is None:
            sys.setprofile(self.for_watches)
        elif present is not self.hook and present is not self.for_watches:
            self.missed = True
            return False
        return True

    def _left(self, frame: FrameType, value: object) -> None:
        """A return, a yield and an exception all arrive as one event, so the instruction has to tell."""
        instruction = frame.f_code.co_code[frame.f_lasti]
        if instruction != YIELD:
            self.watches.ended(frame, RETURNED if instruction == RETURN else RAISED, value)
        elif not is_pause(frame.f_code, value):
            self.watches.ended(frame, YIELDED, value)

    def _hook_for_watches(self) -> Callable[[FrameType, str, Any], None]:
        watched, setprofile = self.watches.frames, sys.setprofile

        def profile(frame: FrameType, event: str, value: Any) -> None:
            if event == "return":
                if id(frame) in watched:
                    self._left(frame, value)
                if not watched:
                    setprofile(None)

        return profile

    def _hook_for_calls(self) -> Callable[[FrameType, str, Any], None]:
        recorder, watched, setprofile = self.recorder, self.watches.frames, sys.setprofile
        functions: dict[int, Any] = recorder.functions
        plain = set() if recorder.project.packages else {*map(id, PLAIN_TYPES)}
        listeners = self.listeners
        thrown: dict[int, int] = {}
        """The generators that were resumed with an error, each with the instruction at which it stood."""

        def resumed(frame: FrameType, function: Function) -> None:
            recorder.resume(frame, function)
            if frame.f_code.co_code[frame.f_lasti] == YIELD:
                thrown[id(frame)] = frame.f_lasti

        def left(frame: FrameType, function: Function, value: object) -> None:
            instruction = frame.f_code.co_code[frame.f_lasti]
            unwinds = thrown and thrown.pop(id(frame), None) == frame.f_lasti and value is None
            if instruction == RETURN:
                recorder.finish(frame, function, value)
            elif instruction == YIELD and not unwinds:
                recorder.pause(frame, function, value)
            else:
                recorder.unwind(frame, function)

        # Every call of the whole program comes through here.
        def profile(frame: FrameType, event: str, value: Any) -> None:
            if event == "call":
                function = functions.get(id(frame.f_code), False)
                if function is False:
                    function = recorder.learn(frame)
                if function:
                    (recorder.start if frame.f_lasti <= function.start else resumed)(frame, function)
                return
            if event == "return":
                if watched and id(frame) in watched:
                    self._left(frame, value)
                if function := functions.get(id(frame.f_code)):
                    left(frame, function, value)
            elif value is setprofile:
                # The program may put ours back before the test ends.
                self.missed |= frame.f_globals is not globals()
            elif id(type(value.__self__)) not in plain:
                if event == "c_call":
                    recorder.start_c(frame, value, value.__self__)
                else:
                    recorder.end_c(frame, UNKNOWN if event == "c_return" else THROW)
            if listeners and event != "c_call":
                for listener in listeners:
                    listener(frame, event, value)

        return profile


def install(recorder: Recorder) -> Monitoring | Profiling:
    monitoring = getattr(sys, "monitoring", None)
    return Monitoring(recorder, monitoring) if monitoring else Profiling(recorder)
