"""Tells what is left open for good from what something may yet close, when a test or the run ends."""

import gc
import sys
import threading
import weakref
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ..unmocked import real
from .bytecode import names_in
from .naming import source_of
from .resources import Resources

GRACE, STEP = 1.0, 0.01
"""How many seconds the project's threads get to end after the last test, and how often we look."""
MOST_REACHED = 200_000


class Leftovers:
    def __init__(self, resources: Resources) -> None:
        self.resources, self.recorder = resources, resources.recorder
        self.handlers: list[object] = []
        """The functions that run after the last test, as exit handlers do, and their arguments."""
        self.spaces: list[object] = []
        """The objects that they are passed, of which they get at only the attributes that they name."""

    def reachable(self, roots: Iterable[object]) -> list[Any]:
        """All that these can get at: by references, and by the variables that the project's code names."""
        found, seen = [*roots], set[int]()
        for thing in found:
            if id(thing) not in seen and len(found) < MOST_REACHED:
                seen.add(id(thing))
                found += self._parts(thing)
        return found

    def _parts(self, thing: Any) -> list[object]:
        if type(thing) is FunctionType:
            return [thing.__closure__, thing.__defaults__, *self._named(thing.__code__, thing.__globals__)]
        if type(thing) is FrameType:
            named = self._named(thing.f_code, thing.f_globals)
            return [thing.f_back, *named, *(thing.f_locals.values() if named else ())]
        if issubclass(type(thing), type):
            source = source_of(thing, self.recorder.project)
            return [vars(thing), *thing.__bases__] if source and source.local else []
        is_ours = str(type(thing).__module__).startswith(f"{__package__}.")
        return [] if is_ours or issubclass(type(thing), ModuleType) else gc.get_referents(thing)

    def _named(self, code: CodeType, variables: dict[str, Any]) -> list[object]:
        """What the project's or a test's code names, in its own module and in those that it names."""
        if not self.recorder.project.source(code.co_filename, variables).local:
            return []
        names = {*names_in(code)}
        found: list[Any] = [*map(variables.get, names), *map(sys.modules.get, names)]
        found += [vars(space).get(name) for space in self.spaces for name in names]
        modules = {id(sys)}
        for each in found:
            if type(each) is ModuleType and id(each) not in modules:
                modules.add(id(each))
                found += map(vars(each).get, names)
        return [code, *found]

    def in_reach_of_handlers(self) -> list[Any]:
        finalizers = [(each.func, each.args) for each in [*vars(weakref.finalize)["_registry"].values()]]
        return self.reachable([*self.handlers, *finalizers])

    def give_up_on_threads(self) -> None:
        """A thread or timer that runs on after the last test, and that no handler can stop, has leaked."""
        running = [each for each in self.resources.owed() if each.kind.holds_up_exit]
        later = self.in_reach_of_handlers() if running else []
        running = [each for each in running if not each.is_among(later)]
        for _ in range(int(GRACE / STEP)):
            for resource in running:
                self.resources.settle(resource)
            if not (running := [each for each in running if each.heard]):
                return
            real.sleep(STEP)
        for resource in running:
            self.resources.drop(resource)

    def in_use(self, early: bool) -> list[int]:
        """The numbers of all that a running function has, or if `early` a thread or a handler can reach."""
        later = self.in_reach_of_handlers() + self.reachable(_other_threads()) if early else []
        objects = filter(None, map(self.recorder.objects.find, later))
        resources = (each.number for each in self.resources.owed() if each.is_among(later))
        return [*{*objects, *resources, *self.recorder.handovers.in_use()}]

    def abandoned(self, trace: int) -> list[int]:
        """The numbers of what the project dropped in a test that was cut short, and nothing can reach."""
        owed = [each for each in self.resources.owed(heard=False) if each.trace == trace and not each.lasts]
        objects = {*self.recorder.handovers.dropped}
        if not owed and objects.isdisjoint(number for number, _ in [*self.recorder.objects.known.values()]):
            return [*objects]
        spaces = (vars(each) for each in [*sys.modules.values()] if type(each) is ModuleType)
        held = self.reachable([*filter(self._is_projects, spaces), *_other_threads(daemons=True)])
        objects.difference_update(map(self.recorder.objects.find, held))
        return [*objects, *(each.number for each in owed if not each.heard or not each.is_among(held))]

    def _is_projects(self, variables: dict[str, Any]) -> bool:
        filename = variables.get("__file__")
        return type(filename) is str and self.recorder.project.source(filename, variables).local


def _other_threads(daemons: bool = False) -> list[object]:
    """Each with its frame. Python waits for those that are no daemons before it ends."""
    frames = sys._current_frames()
    others = (each for each in threading.enumerate() if each is not threading.main_thread())
    return [(each, frames.get(each.ident or 0)) for each in others if daemons or not each.daemon]
