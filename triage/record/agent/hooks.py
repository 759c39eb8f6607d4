"""How calls are heard of: `sys.monitoring` where it exists, and else `sys.setprofile`."""

import sys
import threading
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FrameType, MethodDescriptorType
from typing import Any

from ..layout import THROW, UNKNOWN
from .bytecode import RETURN, YIELD
from .functions import Function
from .project import AGENT_FILES, is_generated
from .recorder import HEARD_ANYWHERE, Recorder

Rearm = Callable[[], bool]
"""Says whether the hook has stayed in place, and puts it back if nothing else has taken its place."""


def install(recorder: Recorder) -> Rearm:
    monitoring = getattr(sys, "monitoring", None)
    return _monitor(recorder, monitoring) if monitoring else _profile(recorder)


def remove() -> None:
    """Python empties our modules as it shuts down, and a hook would then raise in finalizers."""
    if not (monitoring := getattr(sys, "monitoring", None)):
        if str(getattr(sys.getprofile(), "__module__", "")).startswith(f"{__package__}."):
            sys.setprofile(None)
        return
    for tool in range(6):
        if (monitoring.get_tool(tool) or "").startswith("triage"):
            monitoring.set_events(tool, 0)
            for event in filter(None, vars(monitoring.events).values()):
                monitoring.register_callback(tool, event, None)


def _monitor(recorder: Recorder, monitoring: Any) -> Rearm:
    # 3 and 4 are the ids that no debugger, coverage tool or profiler has a claim on.
    tool = next(tool for tool in (4, 3, 5, 2, 0, 1) if monitoring.get_tool(tool) is None)
    monitoring.use_tool_id(tool, "triage")
    events, functions, running = monitoring.events, recorder.functions, sys._getframe
    start, finish = recorder.start, recorder.finish
    handed, left = recorder.handovers.frames, recorder.handovers.left

    def started(code: CodeType, offset: int) -> object:
        function = functions.get(id(code))
        if function is None:
            if id(code) in functions or (function := recorder.learn(running(1))) is None:
                return monitoring.DISABLE
            monitoring.set_local_events(tool, code, events.PY_RETURN | events.PY_YIELD | events.PY_RESUME)
        start(running(1), function)
        return None

    def returned(code: CodeType, offset: int, value: object) -> None:
        frame = running(1)
        if function := functions.get(id(code)):
            finish(frame, function, value)
        if id(frame) in handed:
            left(frame, value, False)

    def yielded(code: CodeType, offset: int, value: object) -> None:
        if function := functions[id(code)]:
            recorder.pause(running(1), function, value)

    def resumed(code: CodeType, offset: int, error: object = None) -> None:
        if function := functions.get(id(code)):
            recorder.resume(running(1), function)

    def unwound(code: CodeType, offset: int, error: object) -> None:
        if function := functions.get(id(code)):
            recorder.unwind(running(1), function)
        if handed and id(running(1)) in handed:
            left(running(1), None, True)

    def listen(code: CodeType) -> None:
        if not monitoring.get_local_events(tool, code):
            monitoring.set_local_events(tool, code, events.PY_RETURN)

    def called(code: CodeType, offset: int, function: Any, first: object) -> object:
        if code.co_filename in AGENT_FILES:
            return monitoring.DISABLE
        if type(function) is BuiltinFunctionType:
            recorder.start_c(running(1), function, function.__self__)
        elif type(function) is MethodDescriptorType:
            recorder.start_c(running(1), function, first)
        return None

    callbacks: dict[int, Callable[..., object]] = {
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
    for event, callback in callbacks.items():
        monitoring.register_callback(tool, event, callback)
    recorder.handovers.listen = listen
    c_calls = events.CALL if recorder.project.packages else 0
    monitoring.set_events(tool, events.PY_START | events.PY_THROW | events.PY_UNWIND | c_calls)
    return lambda: bool(monitoring.get_tool(tool) == "triage" and monitoring.get_events(tool))


def _profile(recorder: Recorder) -> Rearm:
    functions, c_calls = recorder.functions, bool(recorder.project.packages)
    foreign = set(AGENT_FILES)
    thrown: dict[int, int] = {}
    handed, setprofile, replaced = recorder.handovers.frames, sys.setprofile, [False]

    def entered(frame: FrameType) -> None:
        code = frame.f_code
        function = functions[id(code)] if id(code) in functions else recorder.learn(frame)
        if function is None:
            if id(code) not in functions and not is_generated(code.co_filename):
                foreign.add(code.co_filename)
        elif frame.f_lasti <= function.start:
            recorder.start(frame, function)
        else:
            recorder.resume(frame, function)
            if code.co_code[frame.f_lasti] == YIELD:
                thrown[id(frame)] = frame.f_lasti

    def left(frame: FrameType, function: Function, instruction: int, value: object) -> None:
        unwinds = thrown.pop(id(frame), None) == frame.f_lasti and value is None
        if instruction == RETURN:
            recorder.finish(frame, function, value)
        elif instruction == YIELD and not unwinds:
            recorder.pause(frame, function, value)
        else:
            recorder.unwind(frame, function)

    # Every call of the whole program comes through here.
    def profile(frame: FrameType, event: str, value: Any) -> None:
        if event == "call":
            code = frame.f_code
            if code.co_filename not in foreign or code.co_name in HEARD_ANYWHERE:
                function = functions.get(id(code))
                if function and frame.f_lasti <= function.start:
                    recorder.start(frame, function)
                elif function or id(code) not in functions:
                    entered(frame)
        elif event == "return":
            code = frame.f_code
            if function := functions.get(id(code)):
                # A return, a yield and an exception all arrive as this one event.
                instruction = code.co_code[frame.f_lasti]
                if instruction == RETURN and not thrown:
                    recorder.finish(frame, function, value)
                else:
                    left(frame, function, instruction, value)
            if handed and id(frame) in handed and (instruction := code.co_code[frame.f_lasti]) != YIELD:
                recorder.handovers.left(frame, value, instruction != RETURN)
        elif value is setprofile:
            # It may be put back before the test ends.
            replaced[0] |= not frame.f_globals.get("__name__", "").startswith(f"{__package__}.")
        elif c_calls:
            if event == "c_call":
                recorder.start_c(frame, value, value.__self__)
            else:
                recorder.end_c(frame, UNKNOWN if event == "c_return" else THROW)

    def rearm() -> bool:
        # Python drops a hook in which an error arose, as at the recursion limit.
        present = sys.getprofile()
        if present is None:
            recorder.thread.calls.clear()
            sys.setprofile(profile)
        heard, replaced[0] = present is profile and not replaced[0], False
        return heard

    threading.setprofile(profile)
    sys.setprofile(profile)
    return rearm
