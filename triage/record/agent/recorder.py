"""Turns the starts and ends of calls into rows on the tape."""

import gc
import os
import sys
from collections.abc import Callable
from copy import copy
from itertools import count
from types import FrameType, ModuleType
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from ...verbs import EXITS
from .. import layout
from ..layout import OBJECT, RESULT, ROW
from . import naming
from .bytecode import argument
from .classes import Classes
from .doubles import Doubles
from .finalizers import is_finalizing
from .following import Watches, module_of
from .functions import Function
from .handovers import Handovers
from .libraries import Libraries
from .objects import Objects
from .project import AGENT_FILES, Project
from .selection import Selection
from .sites import Sites
from .tape import Row, Tape
from .threads import Stack, by_greenlet, by_thread

Call: TypeAlias = tuple[int, int, object, int, memoryview | None, int]
"""Its frame's address, the depth of calls within it, its method and receiver, and its row's place."""
NO_CALL: Call = (0, 0, 0, 0, None, 0)
MUTED = -1
"""The depth within a call under which nothing is recorded."""
pack = ROW.pack_into


class Recorder:
    def __init__(self, folder: str, project: Project) -> None:
        self.project = project
        self.tape = tape = Tape(folder)
        self.sites = Sites(project, tape.number)
        self.objects = Objects()
        self.classes = Classes(project, tape.number)
        self.watches = Watches()
        self.handovers = Handovers(tape, self.sites, self.objects, self.watches)
        self.doubles = Doubles(tape, self.objects)
        self.libraries = Libraries(
            self.sites, self.objects, self.classes, self.watches, self._made_by_library
        )
        self.selection = Selection(self.sites, self.classes, self.libraries)
        self.threads = count()
        self.stack = self.of_thread = by_thread(self.threads)
        self.running_loop: Callable[[], object] = type(None)
        self.current_task: Callable[[], object] = type(None)
        """Those of asyncio, once the program has loaded it."""
        self.tasks: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self.functions: dict[int, Function | None] = {}
        """By the address of its code, each function that has run; None for one that is not heard of."""
        self.c_events: dict[tuple[str, object], tuple[int, bool]] = {}
        """Each with whether `--package` names it, so that every call of it counts."""
        self.receiver_modules: dict[str, bool] = {"builtins": False}
        self.awaiting: dict[int, Call] = {}

    def forked(self, test: int) -> None:
        """Carry on with the parent's numbers, but never write to its tape."""
        parent = self.tape.path
        self.tape.begin_files()
        self.tape.note("fork", os.path.basename(parent), test)
        self.stack().calls.clear()
        self.awaiting.clear()
        self.watches.frames.clear()
        for watch in [*self.objects.watches.values()]:
            if (thing := watch()) is not None:
                self.tape.fact(layout.MET, self.objects.find(thing), self.classes.of(type(thing)).number)

    def set_in_fixture(self, in_fixture: bool) -> None:
        """Say whether this thread now sets a test up or tears it down. Other threads are no fixture."""
        self.tape.in_fixture = in_fixture
        self.stack().phase = layout.IN_FIXTURE if in_fixture else 0

    def write_whole(self, event: int, trace: int, receiver: int, site: int) -> Row:
        """Write a call within which no other is recorded."""
        calls = (stack := self.stack()).calls
        depth = next((call[1] for call in reversed(calls) if call[1] != MUTED), 0) if calls else 0
        thread = stack.number if self.running_loop() is None else self._task(stack)
        page, offset, start = next(self.tape.free, None) or self.tape.grow()
        pack(page, offset, event, trace, receiver, thread, depth, site, layout.VOID, 0)
        row = Row(page, start)
        if self.tape.overhear:
            self.tape.overhear(row)
        return row

    def meet(self, thing: object, owner: int = 0) -> int:
        """Number an object, and note its class and its owner."""
        number = self.objects.add(thing, owner)
        self.tape.fact(layout.MET, number, self.classes.of(type(thing)).number, owner)
        if self.doubles.patches:
            self.doubles.met(thing, number)
        return number

    def learn(self, frame: FrameType) -> Function | None:
        """Look at a function that starts for the first time."""
        code = frame.f_code
        function = None if code.co_filename in AGENT_FILES else self.selection.function(frame)
        if function and self.stack is self.of_thread and hasattr(sys.modules.get("greenlet"), "getcurrent"):
            self.stack = by_greenlet(self.stack, self.threads, sys.modules["greenlet"].getcurrent)
        for address in (again := self.selection.newly_mentioned(frame)):
            self.functions.pop(address, None)
        if again and sys.version_info >= (3, 12):
            sys.monitoring.restart_events()
        self.sites.codes[id(code)] = code
        self.functions[id(code)] = function
        return function

    def start(self, frame: FrameType, function: Function, is_caller: bool = False) -> None:
        """Write the row for a call that starts, or that `is_caller` of one that does."""
        # With `finish` and `_write`, this is the cost of a recorded call: each step in them counts.
        if function.wanted and not is_caller and not function.wanted(frame, function):
            return
        calls = (stack := self.stack()).calls
        if self.project.sparse and not is_caller and function.event:
            self._write_callers(frame.f_back, calls)
        _, depth, outer_method, outer_receiver, _, _ = calls[-1] if calls else NO_CALL
        thing, receiver, event, flags = None, 0, function.event, function.flags
        if name := function.receiver:
            thing = argument(frame, name) if function.snapshot_lingers else frame.f_locals.get(name)
            receiver = self.objects.find(thing)
        elif function.name.owner and (thing := self._called_through(frame, function)) is not None:
            receiver = self.objects.find(thing)
        elif function.of_class:
            kind = argument(frame, function.of_class)
            event = self.classes.event_on(kind, function.name) if isinstance(kind, type) else event
        if function.standard and not depth and not receiver and self.sites.serves_runner(frame):
            return
        if depth == MUTED or not event or (function.may_finalize and is_finalizing(thing, frame)):
            if not function.patches:
                calls.append((id(frame), MUTED, 0, 0, None, 0))
            return
        if receiver and receiver == outer_receiver:
            if function.method == outer_method:
                # Through super() or recursion: to its caller this is all one call.
                if function.reader and calls[-1][4]:
                    function.reader.write(frame, function.snapshot_lingers, receiver, *calls[-1][4:])
                calls.append((id(frame), depth, outer_method, receiver, None, 0))
                return
            flags = flags and layout.BASE_CONSTRUCTS
        elif flags and id(thing) not in self.objects.watches:
            receiver = 0
        if new := not receiver and thing is not None:
            receiver = self.meet(thing, self.maker() if flags else 0)
        back = self._past_constructors(frame.f_back, thing) if new and flags else frame.f_back
        self._write(stack, id(frame), depth, event, function.method, receiver, back, flags)
        if function.reader and not is_caller:
            function.reader.write(frame, function.snapshot_lingers, receiver, *calls[-1][4:])
        if new or (function.opens and receiver):
            self._follow(calls[-1], thing, back, new, function.constructs)

    def _write_callers(self, frame: FrameType | None, calls: list[Call]) -> None:
        """Where only named events are recorded, so are the calls around them, for blame and for owners."""
        top, missing, sources = abs(calls[-1][0]) if calls else 0, [], self.project.sources
        while frame is not None and id(frame) != top:
            code = frame.f_code
            if id(code) in self.selection.unnamed:
                self.functions[id(code)] = self.selection.as_caller(frame)
                self.watches.listen(code)
            if function := self.functions.get(id(code)):
                if function.wanted and function.wanted != self.libraries.wants:
                    missing.append((frame, function))
            elif (source := sources.get(code.co_filename)) and source.runner:
                break
            frame = frame.f_back
        for frame, function in reversed(missing):
            self.start(frame, self._block_end(function) if _ends_block(frame) else function, True)

    def _called_through(self, frame: FrameType, function: Function) -> object:
        """The object on which a static or class method was called, as in `context.pop()`, or None."""
        thing = self.sites.object_before(frame.f_back, function.name.function)
        bases = type(thing).__mro__
        return thing if any(naming.short(base) == function.name.owner for base in bases) else None

    def _made_by_library(self, frame: FrameType, constructor: Function, thing: object) -> None:
        """Write the constructor's row for an object that this frame is returning to the project."""
        calls = (stack := self.stack()).calls
        if calls and calls[-1][1] == MUTED:
            return
        if self.project.sparse:
            self._write_callers(frame, calls)
        depth, receiver = calls[-1][1] if calls else 0, self.meet(thing, self.maker())
        self._write(stack, 0, depth, constructor.event, 0, receiver, frame.f_back, layout.CONSTRUCTS)
        Row(*calls[-1][4:]).set(RESULT, layout.VOID)
        self._follow(calls.pop(), thing, frame.f_back, True, True)

    def _past_constructors(self, frame: FrameType | None, thing: object) -> FrameType | None:
        """One that is not recorded, such as that of a test's subclass, did not make the object either."""
        while frame and id(frame.f_code) + frame.f_lasti not in self.sites.known and frame.f_code.co_argcount:
            if argument(frame, frame.f_code.co_varnames[0]) is not thing:
                break
            frame = frame.f_back
        return frame

    def maker(self) -> int:
        for call in reversed(self.stack().calls):
            if receiver := call[3]:
                return int(receiver)
        return 0

    def _follow(self, call: Any, thing: object, back: FrameType | None, new: bool, constructs: bool) -> None:
        if caller := self.sites.caller(back, constructs):
            closable = new and self.classes.of(type(thing)).described.closable
            self.handovers.follow(Row(*call[4:]), id(thing), call[3], closable, caller)

    def resume(self, frame: FrameType, function: Function) -> None:
        calls = self.stack().calls
        depth = calls[-1][1] if calls else 0
        if id(frame) not in self.awaiting:
            if function.standard and not depth and self.sites.serves_runner(frame):
                return
            if _ends_block(frame):
                self.start(frame, self._block_end(function))
                return
            if function.wanted:
                return
        call = self.awaiting.pop(id(frame), None) or (id(frame), 0, 0, 0, None, 0)
        calls.append((call[0], depth if depth == MUTED else depth + 1, *call[2:]))

    def _block_end(self, function: Function) -> Function:
        if function.block_end:
            return function.block_end
        end = function.block_end = copy(function)
        end.name = function.name._replace(function=f"{function.name.function}.__exit__")
        end.event, end.method, end.opens = self.tape.number("event", *end.name), end.name.function, False
        return end

    def pause(self, frame: FrameType, function: Function, value: object) -> None:
        """A coroutine's result is still to come; a generator's is the first thing that it yields."""
        if not function.awaits:
            self.finish(frame, function, value)
        elif type(value).__name__ == "async_generator_wrapped_value":
            self.finish(frame, function, gc.get_referents(value)[0])
        elif call := self._pop(id(frame)):
            self.awaiting[id(frame)] = call

    def finish(self, frame: FrameType, function: Function, value: object) -> None:
        calls = self.stack().calls
        if calls and calls[-1][0] == id(frame):
            call = calls.pop()
        elif function.wanted:
            return
        else:
            call = self._pop(id(frame))
        if call and call[4] is not None:
            if function.block_end and call[2] == function.block_end.method:
                call[4][call[5] + RESULT] = layout.VOID
                return
            call[4][call[5] + RESULT] = function.none if value is None else self._result(value, call[3])
            if function.awaits and function.method == "__await__":
                self.handovers.awaited(Row(call[4], call[5]), value)
        elif function.patches:
            self.doubles.patched(frame)

    def unwind(self, frame: FrameType, function: Function) -> None:
        if (call := self._pop(id(frame))) and call[4] is not None:
            # The block's own error comes back out of its generator, which did end the block.
            if function.block_end and call[2] == function.block_end.method and _ends_on_error(frame):
                call[4][call[5] + RESULT] = layout.VOID
            else:
                self.handovers.raised(Row(call[4], call[5]), frame.f_back)

    def _result(self, value: object, receiver: int) -> int:
        if value is True or value is False:
            return layout.TRUE if value else layout.FALSE
        module = type(value).__module__
        if module == "builtins":
            return layout.VALUE
        return self.objects.find(value) or (
            self._returned(value, module, receiver) if type(module) is str else layout.VALUE
        )

    def start_c(self, frame: FrameType, function: Any, thing: object) -> bool:
        """Write the row for a C function that `frame` calls. False if no call of it is an event."""
        plain = thing is None or type(thing) is ModuleType
        key = (function.__name__, function.__module__ if plain else id(type(thing)))
        if key not in self.c_events:
            name = naming.of_c(function, thing, self.project)
            is_named = bool(name and self.project.names(name.module))
            wanted = name and (is_named or self.classes.of(type(thing)).is_followed)
            self.c_events[key] = self.tape.number("event", *name) if name and wanted else 0, is_named
        event, is_named = self.c_events[key]
        if event and (is_named or self.libraries.counts(self.libraries.caller(frame), key[0], thing)):
            self._start_c(frame, event, function.__name__, None if plain else thing)
        return bool(event)

    def _start_c(self, frame: FrameType, event: int, method: str, thing: object) -> None:
        stack, plain = self.stack(), thing is None
        calls = stack.calls
        if self.project.sparse:
            self._write_callers(frame, calls)
        depth = calls[-1][1] if calls else 0
        receiver = 0 if plain else self.objects.find(thing)
        repeats = calls and calls[-1][2:4] == (event, receiver)
        if depth == MUTED or repeats or (not depth and not receiver and self.sites.serves_runner(frame)):
            return
        flags, new = 0, not plain and not receiver
        if plain:
            stack.young = self.objects.young()
        else:
            receiver = receiver or self.meet(thing)
            if method in ("close", "finalize"):
                self.objects.closed.add(id(thing))
            elif method != "__exit__":
                flags = (
                    layout.IN_WITH if hasattr(type(thing), "__exit__") and self.sites.in_with(frame) else 0
                )
                if id(thing) in self.objects.closed:
                    stack.closed = id(thing), self.classes.of(type(thing)).number
        self._write(stack, -id(frame), depth, event, event, receiver, frame, flags)
        if new:
            self._follow(calls[-1], thing, frame, new, False)

    def end_c(self, frame: FrameType, result: int) -> None:
        thread = self.stack()
        if thread.calls and thread.calls[-1][0] == -id(frame):
            *_, page, at = thread.calls.pop()
            closed, thread.closed = thread.closed, None
            if result == layout.THROW:
                self.handovers.raised(Row(page, at), frame)
            elif closed:
                # A closed object would have refused the call: this is a new one in its place.
                page[at + OBJECT] = fresh = self.objects.renumber(closed[0])
                self.tape.fact(layout.MET, fresh, closed[1])
            if thread.young is not None:
                # What a function such as `connect` made may lie where a known object used to.
                self.objects.forget(self.objects.young() - thread.young)
                thread.young = None

    def _write(
        self,
        stack: Stack,
        key: int,
        depth: int,
        event: int,
        method: object,
        receiver: int,
        caller: Any,
        flags: int,
    ) -> None:
        if caller and (here := id(caller.f_code) + caller.f_lasti) in self.sites.known:
            site = self.sites.at(caller, here)
        else:
            site = self.sites.of(caller, flags == layout.CONSTRUCTS)
        thread = stack.number if self.running_loop() is None else self._task(stack)
        page, offset, start = next(self.tape.free, None) or self.tape.grow()
        pack(page, offset, event, self.tape.trace, receiver, thread, depth, site, 0, flags | stack.phase)
        stack.calls.append((key, depth + 1, method, receiver, page, start))
        if self.tape.overhear:
            self.tape.overhear(Row(page, start), key)

    def _task(self, stack: Stack) -> int:
        """A task counts as a thread, so that depths nest within each."""
        if stack.green or (task := self.current_task()) is None:
            return stack.number
        return self.tasks.get(task) or self.tasks.setdefault(task, next(self.threads))

    def _pop(self, address: int) -> Call | None:
        calls: list[Call] = self.stack().calls
        if calls and calls[-1][0] == address:
            return calls.pop()
        return next((calls.pop(at) for at, call in enumerate(calls) if call[0] == address), None)

    def _returned(self, value: object, module: str, receiver: int) -> int:
        if module not in self.receiver_modules:
            recorded = self.project.names(module) or naming.recorded_module(type(value), self.project)
            self.receiver_modules[module] = bool(recorded)
        if not self.receiver_modules[module]:
            return layout.VALUE
        return self.meet(value, receiver or self.maker())


def _ends_block(frame: FrameType) -> bool:
    """Whether the frame is a `@contextmanager` function that runs for the end of its block."""
    back = frame.f_back
    return back is not None and back.f_code.co_name in EXITS and module_of(back) == "contextlib"


def _ends_on_error(frame: FrameType) -> bool:
    return frame.f_back is not None and argument(frame.f_back, "typ") is not None
