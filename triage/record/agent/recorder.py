"""Turns the starts and ends of calls into rows on the tape."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from threading import local
from types import FrameType, ModuleType
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from . import naming, tape
from .bytecode import ASYNC_GENERATOR, COROUTINE, GENERATOR, Body
from .objects import Objects
from .project import Project, is_generated, is_standard
from .sites import Sites
from .tape import OBJECT, RESULT, ROW, Tape

Call: TypeAlias = tuple[int, int, int, int, memoryview | None, int]
"""Its frame's address, the depth of calls within it, its event and receiver, and where its result goes."""
NO_CALL: Call = (0, 0, 0, 0, None, 0)
MUTED = -1
"""The depth within a call under which nothing is recorded."""
pack = ROW.pack_into


class Function:
    """What is worked out once about a recorded function. A finalizer has no event."""

    def __init__(self, frame: FrameType, event: int, method: bool, module: str, first: object) -> None:
        code, body = frame.f_code, Body(frame.f_code)
        self.event = event
        self.receiver = code.co_varnames[0] if method and code.co_argcount else ""
        self.constructs = code.co_name == "__init__"
        # A copy or an unpickled object skips the constructor, and must not break its rules.
        has_constructor = method and hasattr(type(first).__init__, "__code__")
        self.flags = tape.CONSTRUCTS if self.constructs else tape.NEEDS_CONSTRUCTOR if has_constructor else 0
        self.standard = is_standard(module)
        self.start = body.start()
        generator = code.co_flags & (GENERATOR | ASYNC_GENERATOR)
        self.none = tape.VALUE if generator else tape.VOID if body.is_void() else tape.NULL
        self.awaits = bool(code.co_flags & (COROUTINE | ASYNC_GENERATOR))
        self.snapshot_lingers = sys.version_info < (3, 13) and body.drops_argument()


class Thread(local):
    def __init__(self, numbers: "count[int]") -> None:
        self.number = next(numbers)
        self.calls: list[Call] = []
        self.young: set[int] | None = None
        self.closed = 0
        """The address of the closed object that a C call is running on."""


class Recorder:
    def __init__(self, folder: str, project: Project) -> None:
        self.folder, self.project = folder, project
        self.tape = Tape(folder)
        self.numbers: dict[tuple[object, ...], int] = {}
        self.fresh = count(1)
        self.sites = Sites(project, self.number)
        self.objects = Objects()
        self.threads = count()
        self.thread = Thread(self.threads)
        self.running_loop: Callable[[], object] = type(None)
        self.current_task: Callable[[], object] = type(None)
        """Those of asyncio, once the program has loaded it."""
        self.tasks: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self.trace = 0
        self.functions: dict[int, Function | None] = {}
        self.c_events: dict[tuple[object, ...], int] = {}
        self.receiver_modules: dict[str, bool] = {"builtins": False}
        self.awaiting: dict[int, Call] = {}

    def number(self, *words: object) -> int:
        if words not in self.numbers:
            number = next(self.fresh)
            self.tape.note(words[0], number, *words[1:])
            self.numbers[words] = number
        return self.numbers[words]

    def forked(self, test: int) -> None:
        """Carry on with the parent's numbers, but never write to its tape."""
        parent, self.tape = self.tape.path, Tape(self.folder)
        self.tape.note("fork", os.path.basename(parent), test)
        self.thread.calls.clear()
        self.awaiting.clear()

    def learn(self, frame: FrameType) -> Function | None:
        """Look at a function that starts for the first time."""
        code, function = frame.f_code, None
        source = self.project.source(code.co_filename, frame.f_globals)
        generated = code.co_name == "__init__" and is_generated(code.co_filename)
        if not source.recorded and not generated:
            return None
        if code.co_name == "__del__":
            # It runs when the collector likes, and what it closes was leaked all the same.
            function = Function(frame, 0, False, source.module, None)
        elif naming.may_be_event(frame):
            first = _argument(frame, code.co_varnames[0]) if code.co_argcount else None
            if found := (naming.of_generated if generated else naming.of_python)(frame, first, self.project):
                module = found[0].module if generated else source.module
                function = Function(frame, self.number("event", *found[0]), found[1], module, first)
                top = sys.modules.get(module.partition(".")[0])
                self.number("package", *getattr(top, "__dict__", {}).get("__path__", ()))
        self.sites.codes[id(code)] = code
        self.functions[id(code)] = function
        return function

    def start(self, frame: FrameType, function: Function) -> None:
        # With `finish` and `_write`, this is the cost of a recorded call: each step in them counts.
        calls = self.thread.calls
        _, depth, outer_event, outer_receiver, _, _ = calls[-1] if calls else NO_CALL
        thing, receiver, event = None, 0, function.event
        if name := function.receiver:
            thing = _argument(frame, name) if function.snapshot_lingers else frame.f_locals.get(name)
            receiver = self.objects.find(thing)
        if function.standard and not depth and not receiver and self.sites.serves_runner(frame):
            return
        if depth == MUTED or not event:
            calls.append((id(frame), MUTED, 0, 0, None, 0))
            return
        if receiver and receiver == outer_receiver:
            if event == outer_event:
                # Through super() or recursion: to its caller this is all one call.
                calls.append((id(frame), depth, event, receiver, None, 0))
                return
        elif function.constructs and id(thing) not in self.objects.watches:
            receiver = 0
        if not receiver and thing is not None:
            receiver = self.objects.add(thing)
        self._write(calls, id(frame), depth, event, receiver, frame.f_back, function.flags)

    def resume(self, frame: FrameType, function: Function) -> None:
        calls = self.thread.calls
        depth = calls[-1][1] if calls else 0
        if (
            function.standard
            and not depth
            and id(frame) not in self.awaiting
            and self.sites.serves_runner(frame)
        ):
            return
        call = self.awaiting.pop(id(frame), None) or (id(frame), 0, 0, 0, None, 0)
        calls.append((call[0], depth if depth == MUTED else depth + 1, *call[2:]))

    def pause(self, frame: FrameType, function: Function, value: object) -> None:
        """A coroutine's result is still to come; a generator's is the first thing that it yields."""
        if not function.awaits:
            self.finish(frame, function, value)
        elif type(value).__name__ == "async_generator_wrapped_value":
            self.finish(frame, function, gc.get_referents(value)[0])
        elif call := self._pop(id(frame)):
            self.awaiting[id(frame)] = call

    def finish(self, frame: FrameType, function: Function, value: object) -> None:
        calls = self.thread.calls
        call = calls.pop() if calls and calls[-1][0] == id(frame) else self._pop(id(frame))
        if call and call[4] is not None:
            call[4][call[5]] = function.none if value is None else self._result(value)

    def end(self, address: int, result: int) -> None:
        if (call := self._pop(address)) and call[4] is not None:
            call[4][call[5]] = result

    def _result(self, value: object) -> int:
        if value is True or value is False:
            return tape.TRUE if value else tape.FALSE
        module = type(value).__module__
        if module == "builtins":
            return tape.VALUE
        return self.objects.find(value) or (
            self._returned(value, module) if type(module) is str else tape.VALUE
        )

    def start_c(self, frame: FrameType, function: Any, thing: object) -> None:
        """`frame` is the caller's, since a C function has none."""
        plain = thing is None or type(thing) is ModuleType
        key = (function.__name__, function.__module__ if plain else id(type(thing)))
        if (event := self.c_events.get(key)) is None:
            name = naming.of_c(function, thing, self.project)
            event = self.c_events[key] = self.number("event", *name) if name else 0
        if not event:
            return
        calls = self.thread.calls
        depth = calls[-1][1] if calls else 0
        receiver = 0 if plain else self.objects.find(thing)
        repeats = calls and calls[-1][2:4] == (event, receiver)
        if depth == MUTED or repeats or (not depth and not receiver and self.sites.serves_runner(frame)):
            return
        flags = 0
        if plain:
            self.thread.young = self.objects.young()
        else:
            receiver = receiver or self.objects.add(thing)
            if function.__name__ == "close":
                self.objects.closed.add(id(thing))
            elif function.__name__ != "__exit__" and hasattr(type(thing), "__exit__"):
                flags = tape.IN_WITH if self.sites.in_with(frame) else 0
                self.thread.closed = id(thing) if id(thing) in self.objects.closed else 0
        self._write(calls, -id(frame), depth, event, receiver, frame, flags)

    def end_c(self, frame: FrameType, result: int) -> None:
        thread = self.thread
        if thread.calls and thread.calls[-1][0] == -id(frame):
            *_, page, at = thread.calls[-1]
            closed, thread.closed = thread.closed, 0
            if closed and result != tape.THROW and page is not None:
                # A closed object would have refused the call: this is a new one in its place.
                page[at - RESULT + OBJECT] = self.objects.renumber(closed)
            self.end(-id(frame), result)
            if thread.young is not None:
                # What a function such as `connect` made may lie where a known object used to.
                self.objects.forget(self.objects.young() - thread.young)
                thread.young = None

    def _write(
        self, calls: list[Call], key: int, depth: int, event: int, receiver: int, caller: Any, flags: int
    ) -> None:
        site = (caller and self.sites.known.get(id(caller.f_code) + caller.f_lasti)) or self.sites.of(caller)
        thread = self.thread.number if self.running_loop() is None else self._task()
        page, offset, result = next(self.tape.free, None) or self.tape.grow()
        pack(page, offset, event, self.trace, receiver, thread, depth, site, 0, flags)
        calls.append((key, depth + 1, event, receiver, page, result))

    def _task(self) -> int:
        """A task counts as a thread, so that depths nest within each."""
        if (task := self.current_task()) is None:
            return self.thread.number
        return self.tasks.get(task) or self.tasks.setdefault(task, next(self.threads))

    def _pop(self, address: int) -> Call | None:
        calls = self.thread.calls
        if calls and calls[-1][0] == address:
            return calls.pop()
        # Greenlets end their calls in any order.
        return next((calls.pop(at) for at, call in enumerate(calls) if call[0] == address), None)

    def _returned(self, value: object, module: str) -> int:
        if module not in self.receiver_modules:
            recorded = self.project.names(module) or naming.recorded_module(type(value), self.project)
            self.receiver_modules[module] = bool(recorded)
        return self.objects.add(value) if self.receiver_modules[module] else tape.VALUE


def _argument(frame: FrameType, name: str) -> object:
    variables = frame.f_locals
    value = variables.get(name)
    if sys.version_info < (3, 13):
        # That was a snapshot, and would keep alive an argument that the function lets go.
        # Python copies a snapshot back when the hook ends, unless that has been done already.
        with suppress(ImportError, AttributeError):
            import ctypes

            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
            variables.clear()
    return value
