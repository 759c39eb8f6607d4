"""Who has to end a resource: the project, or the test or library that it was handed to.

Each time a function of the project ends with the resource open, we look whether its caller can still reach
it, from the result or from the arguments. If it cannot, the project has dropped it or kept it for itself.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from types import FrameType, FunctionType, MethodType
from typing import Any
from weakref import ref

from ...verbs import ENTERS, EXITS, FINAL
from .bytecode import IMMUTABLE_TYPE, is_exiting, saves_attribute
from .following import RAISED, Ending, Holders, module_of, search
from .patching import Lookup, builtin, only_looks, replace
from .project import is_standard
from .resources import PROJECT, STANDARD, Frame, Resource, Resources

GIVEN, TAKEN = "<given>", "<taken>"
CLOSERS = (*FINAL, "stop", "disconnect", *EXITS)
"""After the first of these that a class has, its object should hold nothing open."""
MOST_SEARCHED, LEAST_SEARCHED = 10_000, 300
"""How many objects a search looks into. The number halves each time that a function's search is in vain."""


class Custody:
    def __init__(self, resources: Resources) -> None:
        self.resources, self.watches = resources, resources.recorder.watches
        self.misses: Counter[int] = Counter()
        """By the address of a function's code: how many searches found nothing."""
        self.kept: dict[int, list[tuple[Callable[[], object], Resource]]] = {}
        """By the address of an object that a test has: the resources that closing it should end."""

    def follow(self, resource: Resource, frame: Frame) -> None:
        """`frame` has the resource now. None stands for one that is not the project's."""
        resource.watched = id(frame)
        if not frame or not self.watches.add(frame, partial(self._left, resource), resource):
            self.resources.excuse(resource, GIVEN, 0)

    def rest(self) -> None:
        """Between tests, what a function still has stays the project's, but may be in use up to the end."""
        for resource in [key for _, waiting in [*self.watches.frames.values()] for key in [*waiting]]:
            if isinstance(resource, Resource):
                resource.lasts = True
                self.watches.cancel(resource.watched, resource)

    def _left(self, resource: Resource, ending: Ending) -> None:
        resources, frame = self.resources, ending.frame
        resources.settle(resource)
        if not resource.heard or frame.f_code.co_name in ENTERS:
            return
        if any(map(resources.is_double, _enders(resource, frame))):
            resources.excuse(resource, GIVEN, 0)
        else:
            self._pass_on(resource, ending)

    def _pass_on(self, resource: Resource, ending: Ending) -> None:
        """Follow the resource into the caller, or note that it has left the project."""
        resources, kind, (frame, how, value) = self.resources, resource.kind, ending
        arguments = ending.arguments()
        if frame.f_code.co_name == "__init__" and arguments:
            value = arguments.pop(0)
        value = None if how == RAISED or ending.lends() else value
        lasting = [] if kind.is_state else [*ending.lasting()]
        most = max(MOST_SEARCHED >> self.misses[id(frame.f_code)], LEAST_SEARCHED)
        holders = search(resource.is_among, [value, *arguments], most)
        if holders is None:
            self.misses[id(frame.f_code)] += 1
            self._out_of_reach(resource, ending, lasting)
            return
        if ending.lends() and kind.ends_with_block:
            resource.lasts = True  # The rest of the function has to release it, unless the block never ends.
            return
        keepers = _keepers(holders)
        if keepers and type(keepers[-1]).__weakrefoffset__:
            resource.keeper = ref(keepers[-1])
        if kind.is_state:
            moves = resource.is_begun_by_one_of(arguments)
        else:
            moves = not keepers and (holders[0] is value if holders else resource.is_among([value]))
        stored = resource.is_among(lasting) or not {*map(id, holders)}.isdisjoint(map(id, lasting))
        lasts = stored or (not kind.is_state and any(map(_is_singleton, keepers)))
        # A group may keep the member that it returns, and then has to close it too.
        by_result = keepers and holders[0] is value
        group = _keepers(search(resource.is_among, arguments, LEAST_SEARCHED) or ()) if by_result else []
        closable = [] if kind.is_state else [*filter(self._hears_closing, (*keepers, *group))]
        caller = self._caller(frame)
        if caller and resources.role(caller) == PROJECT and not lasts:
            if moves:
                resource.move(resources.site(caller))
            self.follow(resource, caller)
        elif lasts or moves or not keepers or any(self._can_end(each, resource) for each in keepers):
            resources.excuse(resource, GIVEN, resources.site(caller))
            for keeper in closable:
                self.kept.setdefault(id(keeper), []).append((ref(keeper), resource))

    def _out_of_reach(self, resource: Resource, ending: Ending, lasting: list[object]) -> None:
        """The caller cannot get at the resource, which is a leak unless one of these holds."""
        frame, kind = ending.frame, resource.kind
        is_stored = search(resource.is_among, lasting, LEAST_SEARCHED) is not None
        # A worker thread acts for its object's users, and it is for them to ask for a commit.
        served = ending.arguments()[:1] if kind.is_state and not self._caller(frame) else []
        exits = kind.exit_closes and ending.how == RAISED and is_exiting(frame)
        if is_stored or exits or any(self._can_end(each, resource) for each in _keepers((*served,))):
            self.resources.excuse(resource, GIVEN, 0)
        # What an import makes, and something keeps, is meant to last as long as the process.
        resource.lasts |= resource.may_be_held() and _is_importing(frame)

    def _caller(self, frame: FrameType) -> Frame:
        caller = frame.f_back
        # Whoever runs the event loop is not the one who awaits a task.
        while caller and self.resources.role(caller) == STANDARD and module_of(caller) != "asyncio.events":
            caller = self.resources.back(caller)
        return caller

    def _can_end(self, keeper: object, resource: Resource) -> bool:
        """Whether the test could have had it ended. What a record or another's class keeps is theirs."""
        members = [member for base in type(keeper).__mro__ for member in [*vars(base).items()]]
        words = {*resource.kind.closers.split()}
        offered = (name for name, _ in members if not name.startswith("_") or name.endswith("__"))
        if any(words.intersection(name.split("_")) for name in offered):
            return True
        # As a `close` that commits, but not one that takes the lock before it releases it.
        closers = (member for name, member in members if name in CLOSERS)
        used = (each.__code__.co_names for each in closers if isinstance(each, FunctionType))
        if any(words.intersection(names) and resource.kind.made not in names for names in used):
            return True
        return not any(self.resources.is_projects(member) for name, member in members if name != "__init__")

    def _hears_closing(self, keeper: object) -> bool:
        """Listen to the method that closes a keeper, if that is the project's, and say whether we do."""
        bases = type(keeper).__mro__
        found = next(((base, name) for name in CLOSERS for base in bases if name in vars(base)), None)
        if not found or not type(keeper).__weakrefoffset__:
            return False
        base, name = found
        if self.resources.is_projects(method := vars(base)[name]):
            replace(base, name, Lookup(method, partial(self._asked, builtin(method, self._closing))))
        return type(vars(base)[name]) is Lookup

    def _asked(self, call: Callable[..., Any], frame: Frame, keeper: object) -> MethodType | None:
        # As in `addfinalizer(server.stop)`, the project may save the method before it hands the object over.
        if frame and self.resources.role(frame) == PROJECT and saves_attribute(frame):
            return MethodType(call, keeper)
        self._closing(frame, keeper)
        return None

    def _closing(self, frame: Frame, keeper: object, *_: object) -> None:
        """Once the test closes the object that keeps a resource, it is the project's to end again."""
        if frame and frame.f_code.co_name != "__del__" and not only_looks(frame):
            for known, resource in self.kept.pop(id(keeper), ()):
                if known() is keeper and not resource.owed and resource.number in self.resources.unended:
                    self.resources.owe(resource, TAKEN, resource.site)


def _keepers(holders: Holders) -> list[Any]:
    """Without containers, whose contents the caller is meant to take out."""
    return [
        each
        for each in holders
        if not (is_standard(str(type(each).__module__)) or issubclass(type(each), tuple))
    ]


def _is_importing(frame: Frame) -> bool:
    while frame and (frame.f_code.co_name != "<module>" or module_of(frame) == "__main__"):
        frame = frame.f_back
    return frame is not None and module_of(frame.f_back) in ("importlib._bootstrap", "_frozen_importlib")


def _is_singleton(keeper: object) -> bool:
    variables = getattr(sys.modules.get(type(keeper).__module__), "__dict__", {})
    return variables.get("__name__") != "__main__" and id(keeper) in map(id, [*variables.values()])


def _enders(resource: Resource, frame: FrameType) -> Iterator[object]:
    """Whatever the project's code would call at this moment to end it."""
    if (thing := resource.ref and resource.ref()) is not None:
        spaces = [vars(base) for base in type(thing).__mro__ if not base.__flags__ & IMMUTABLE_TYPE]
        for name in f"{resource.kind.ends} {resource.kind.asks}".split() if spaces else ():
            yield from [space[name] for space in spaces if name in space]
    for name in resource.kind.through.split():
        module, *path = name.split(".")
        yield frame.f_globals.get(path[-1])
        yield reduce(lambda holder, part: getattr(holder, part, None), path, sys.modules.get(module))
