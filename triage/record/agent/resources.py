"""The resources that project code has made, and the rows that tell what became of each."""

import gc
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary, ref

from .. import layout
from .catalogue import Kind, Probe
from .project import PASSING, is_standard
from .recorder import Recorder
from .tape import Row

Frame = FrameType | None
PROJECT, STANDARD, OTHER = range(1, 4)
"""Whose code a frame runs. A test's and a library's are both `OTHER`."""
IMPORTING = "<frozen importlib._bootstrap_external>"
"""It opens files for nobody but itself."""
COLLECTORS = {"__del__", "_exit_function", "_cancel_all_tasks"}
"""What these functions of the standard library clean up was leaked all the same."""
PASSERS = ("unittest.mock", "concurrent.futures.thread", "asyncio.events")
"""These modules only pass a call on, as we do."""


class Resource:
    def __init__(self, kind: Kind, thing: object, number: int, trace: int) -> None:
        self.kind, self.number, self.trace = kind, number, trace
        self.address, self.type = id(thing), id(type(thing))
        self.value: Any = thing if type(thing) in (str, tuple) else None
        """In place of an object: a path, or a descriptor and its state. It is never written."""
        self.ref: Callable[[], Any] | None = ref(thing) if type(thing).__weakrefoffset__ else None
        self.keeper: Callable[[], Any] | None = None
        """The object that keeps it."""
        self.watched = 0
        """The address of the frame that has it."""
        self.heard = True
        """False once it has ended, or fallen to a finalizer."""
        self.owed = False
        """Whether it is for the project to end."""
        self.lasts = kind.lasts
        """Whether it is no leak to be still held when the process ends."""
        self.site = self.holder = 0
        """The line that made it, and the line of the project's that it was last returned to."""
        self.row: Row | None = None
        """The event from which on it is the project's to end."""
        self.use: Row | None = None
        """The latest of the further calls that a rule asks for."""
        self.accepted: list[Resource] = []
        """For a server, its connections."""
        self.collected = False
        """Whether a finalizer has begun to end it."""
        self.step = (0, 0)
        """The frame and instruction that made it; with a minus, those at which a finalizer closes it."""
        self.statement = ""
        """For a transaction, the first word of its first statement."""
        self.empty = True
        """For a transaction, whether it has nothing to commit."""

    def is_among(self, things: list[Any]) -> bool:
        """Whether one of them is the resource, or its descriptor, or a path with its file's name."""
        if type(value := self.value) is str:
            name = value.rpartition("/")[2].rpartition("\\")[2]
            return True in [name in each for each in things if type(each) is str]
        if value:
            return value[0] in [each for each in things if type(each) is int]
        found = self.address in map(id, things)
        return found and any(id(each) == self.address and id(type(each)) == self.type for each in things)

    def is_begun_by_one_of(self, things: list[object]) -> bool:
        """Whether one of them is the statement that began this transaction."""
        return bool(self.statement) and self.statement in map(first_word, things)

    def move(self, holder: int) -> None:
        self.holder = holder
        if row := self.row:
            row.set_holder(holder)

    def may_be_held(self) -> bool:
        return self.ref is not None or (self.keeper is not None and self.keeper() is not None)


def first_word(text: object) -> str:
    return "".join(text[:200].split()[:1]) if type(text) is str else ""


def _runner_of_task(frame: FrameType) -> Frame:
    """For the event loop's step of a task, the frame that passed that very task to `run_until_complete`."""
    outer: Frame = frame if frame.f_code.co_qualname == "Handle._run" else None
    while outer and outer.f_code.co_name != "run_until_complete":
        outer = outer.f_back
    if outer and getattr(frame.f_locals["self"]._callback, "__self__", None) is outer.f_locals.get("future"):
        return outer.f_back
    return None


def shows(probe: Probe, thing: object) -> bool:
    try:
        return bool(probe(thing))
    except Exception:  # A subclass or a mock may be in any state.
        return False


class Resources:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.live: dict[int, Resource] = {}
        """By the object's address. A constructor's listener removes the last object that lay there."""
        self.unended: dict[int, Resource] = {}
        """By number."""
        self.ended: dict[int, Resource] = {}
        """By address, those on which further calls are asked for."""
        self.submitters: WeakKeyDictionary[object, list[FrameType]] = WeakKeyDictionary()
        """By an executor's job: the project's coroutine that waits for it, for as long as that runs."""
        self.roles: dict[str, int] = {PASSING: STANDARD, IMPORTING: OTHER}

    def asked(self, kind: Kind) -> set[str]:
        """The methods of which every call is recorded. A full recording has each second close."""
        project, start = self.recorder.project, f"{kind.name}."
        named = {name.removeprefix(start) for name in project.named.events if name.startswith(start)}
        return (named | kind.endings() if project.calls else named) - {kind.made, kind.starts}

    def owed(self, heard: bool = True) -> list[Resource]:
        """Those that the project has yet to end. Without `heard`, also those that it no longer can."""
        return [each for each in [*self.unended.values()] if each.owed and (each.heard or not heard)]

    def back(self, frame: FrameType) -> Frame:
        """The frame's caller, which for an executor's job is the coroutine that waits for it."""
        if self.submitters and frame.f_code.co_qualname == "_WorkItem.run":
            return next(iter(self.submitters.get(frame.f_locals["self"], ())), None)
        return frame.f_back

    def role(self, frame: FrameType) -> int:
        filename = frame.f_code.co_filename
        return self.roles.get(filename) or self._role(filename, frame.f_globals)

    def is_projects(self, function: Any) -> bool:
        return type(function) is FunctionType and self.recorder.project.source_of_function(function).own

    def is_double(self, function: Any) -> bool:
        if type(function) is FunctionType:
            return self._role(function.__code__.co_filename, function.__globals__) == OTHER
        return type(function).__module__ == "unittest.mock"

    def _role(self, filename: str, namespace: dict[str, Any]) -> int:
        if filename not in self.roles:
            source = self.recorder.project.source(filename, namespace)
            standard = source.path and not source.local and is_standard(source.module)
            self.roles[filename] = PROJECT if source.own else STANDARD if standard else OTHER
        return self.roles[filename]

    def maker(self, frame: Frame, makers: str = "") -> Frame:
        """The project's frame that made this call, itself or through one of these functions."""
        called, roles = None, self.roles
        while frame is not None:
            code = frame.f_code
            if (role := roles.get(code.co_filename) or self.role(frame)) != STANDARD:
                break
            if code.co_filename != PASSING and frame.f_globals.get("__name__") not in PASSERS:
                called = frame
            is_runner = code.co_name in ("run", "_run")
            frame = (_runner_of_task(frame) or self.back(frame)) if is_runner else frame.f_back
        if frame is None or role != PROJECT:
            return None
        if called is None:
            return frame
        package = str(called.f_globals.get("__name__")).partition(".")[0]
        return None if {package, f"{package}.{called.f_code.co_name}"}.isdisjoint(makers.split()) else frame

    def site(self, frame: Frame) -> int:
        while frame is not None and (role := self.role(frame)) == STANDARD:
            frame = frame.f_back
        sites = self.recorder.sites
        return sites.at(frame) if frame and role == PROJECT else sites.of(frame)

    def find(self, thing: object) -> Resource | None:
        resource = self.live.get(id(thing))
        return resource if resource and resource.type == id(type(thing)) else None

    def add(self, kind: Kind, thing: object, frame: Frame, owner: Resource | None) -> Resource:
        """Without a frame, it is made on its owner's behalf."""
        recorder = self.recorder
        recorder.objects.last = number = next(recorder.objects.fresh)
        resource = self.unended[number] = Resource(kind, thing, number, recorder.tape.trace)
        resource.step = id(frame), frame.f_lasti if frame else 0
        described = 0 if resource.value else self._standard_class(type(thing))
        recorder.tape.fact(layout.MET, number, described, owner.number if owner else recorder.maker())
        self.owe(resource, kind.made, owner.site if owner and not frame else self.site(frame))
        return resource

    def _standard_class(self, kind: type) -> int:
        """The calls of a project's subclass are another object's, so its rules never meet these events."""
        while not is_standard(str(kind.__module__)):
            kind = kind.__base__ or object
        return self.recorder.classes.of(kind).number

    def owe(self, resource: Resource, event: str, site: int) -> None:
        """Write an event from which on the resource is the project's to end."""
        resource.site, resource.owed = site, True
        resource.row = self.write(resource, event, site)
        if resource.holder:
            resource.move(resource.holder)

    def excuse(self, resource: Resource, event: str, site: int) -> None:
        """Write an event from which on it is not."""
        if resource.heard and resource.owed:
            resource.owed, resource.row = False, None
            self.write(resource, event, site)

    def end(self, resource: Resource, event: str, frame: Frame = None) -> None:
        if not resource.heard:
            return
        while frame is not None and self.role(frame) == STANDARD and frame.f_code.co_name not in COLLECTORS:
            frame = frame.f_back
        if frame is None or self.role(frame) != STANDARD:
            self.write(resource, event, self.site(frame))
            self.unended.pop(resource.number, None)
            if self.recorder.project.calls or self.recorder.project.sparse:
                self.ended[resource.address] = resource
        elif resource.kind.copes:
            resource.collected = True
            return
        self.drop(resource)

    def drop(self, resource: Resource) -> None:
        """Listen no more. If it has not ended, it has leaked."""
        resource.heard, resource.row = False, None
        if self.live.get(resource.address) is resource:
            self.live.pop(resource.address, None)
        if resource.watched:
            self.recorder.watches.cancel(resource.watched, resource)

    def settle(self, resource: Resource, thing: object = None, frame: Frame = None) -> None:
        """End it if its state says so."""
        if thing is None and not resource.kind.asks:
            thing = resource.ref() if resource.ref else resource.value
        if resource.heard and (over := resource.kind.over):
            probe = (resource.collected and resource.kind.copes) or over[1]
            # Python holds on to a thread for as long as it runs.
            if resource.kind.holds_up_exit if thing is None else shows(probe, thing):
                self.end(resource, over[0], frame)

    def write(self, resource: Resource, event: str, site: int) -> Row:
        """Always in the trace that made it, so that a close in a later test is seen with it."""
        number = self.recorder.tape.number("event", resource.kind.name, "", event)
        return self.recorder.write_whole(number, resource.trace, resource.number, site)

    def forked(self) -> None:
        """What the parent made is the parent's to end."""
        for resource in [*self.unended.values()]:
            self.drop(resource)
        self.unended.clear()

    def survivors(self, among: Callable[[Resource], object]) -> list[int]:
        """The numbers of those that something still holds, and so may yet end."""
        owed = [*filter(among, self.owed())]
        if not owed:
            return []
        gc.collect()
        blind = {each.address for each in owed if not each.ref and not each.value}
        alive = {id(each): id(type(each)) for each in gc.get_objects() if id(each) in blind} if blind else {}
        return [
            each.number
            for each in owed
            if (each.value and (not each.keeper or each.may_be_held()))
            or each.kind.death_is_heard
            or (each.ref() is not None if each.ref else alive.get(each.address) == each.type)
        ]
