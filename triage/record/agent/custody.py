"""Who has to end a resource: the project, or the test or library that it was handed to.

Each time a function of the project ends with the resource open, we look whether its caller can still reach
it, from the result or from the arguments. If it cannot, the project has dropped it or kept it for itself.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from gc import get_referents
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import ref

from . import returns
from .bytecode import saves_attribute, unchanged_parameters
from .catalogue import DESCRIPTOR, layers
from .naming import ENTERS, EXITS
from .patching import Lookup, builtin, only_looks, replace
from .project import is_standard
from .recorder import argument
from .resources import PROJECT, STANDARD, Frame, Resource, Resources
from .returns import RAISED, YIELDED

GIVEN, TAKEN = "<given>", "<taken>"
CLOSERS = ("close", "aclose", "shutdown", "stop", "cleanup", "terminate", "disconnect", "dispose")
"""After the first of these that a class has, its object should hold nothing open."""
MAY_CLOSE = (
    f"{' '.join(CLOSERS)} exit aexit del release join wait kill quit cancel clean destroy finish teardown"
    " lost"  # An asyncio protocol ends with `connection_lost`.
)
SEARCHED = (10_000, 2_000, *[300] * 8, 50)
"""The most objects that a search looks into, by how many from that place have been in vain."""
BUDGET, BRIEF = 50_000, 500
"""What one place may cost, and what a watch may for free, in calls and returns under a profile hook."""
_OPAQUE = (type, ModuleType, FrameType, CodeType, BuiltinFunctionType)
_PLAIN = {id(each) for each in (str, bytes, int, float, bool, type(None))}


class Place:
    """A line of the project's, as called from one other, and what has become of the resources that it had."""

    def __init__(self) -> None:
        self.watching = self.searching = self.misses = 0
        """What its watches and its searches have cost, and how many searches found nothing."""
        self.passes_on = self.moves = self.gives = False
        """Whether a resource reached its caller, became the caller's to end, or left the project."""

    def is_spent(self) -> bool:
        return self.watching > BUDGET or (self.passes_on and self.searching > BUDGET)


class Custody:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.returns = returns.watcher(self._left)
        self.places: dict[tuple[int, int], Place] = defaultdict(Place)
        self.watched: dict[Resource, tuple[int, Place, int]] = {}
        """The frame's address, its place, and the cost of all watches before this one."""
        self.kept: dict[int, list[tuple[Callable[[], object], Resource]]] = {}
        """By the address of an object that a test has: the resources that closing it should end."""
        self.parameters: dict[int, tuple[CodeType, list[str]]] = {}
        resources.on_drop = self._forget

    def follow(self, resource: Resource, frame: Frame) -> None:
        """`frame` has the resource now. None stands for one that is not the project's."""
        while frame is not None:
            back = frame.f_back
            called_at = id(back.f_code) + back.f_lasti if back else 0
            place = self.places[id(frame.f_code) + frame.f_lasti, called_at]
            if not place.is_spent():
                if not self.returns.watch(resource, frame):
                    break
                self.watched[resource] = id(frame), place, self.returns.cost()
                return
            # A busy place is taken to do what it has done before.
            if place.gives:
                break
            frame = self._caller(frame)
            if not place.passes_on or not frame or self.resources.role(frame) != PROJECT:
                return
            if place.moves:
                self.resources.move(resource, self.resources.site(frame))
        self.resources.excuse(resource, GIVEN, 0)

    def rest(self) -> None:
        """Between tests, what a function still has stays the project's, but may be in use up to the end."""
        for resource in [*self.watched]:
            resource.lasts = True
            self._forget(resource)
        self.returns.rest()

    def _forget(self, resource: Resource) -> Place | None:
        if not (watched := self.watched.pop(resource, None)):
            return None
        address, place, before = watched
        self.returns.forget(resource, address)
        if (cost := self.returns.cost() - before) > BRIEF:
            place.watching += cost
        return place

    def _caller(self, frame: FrameType) -> Frame:
        caller = frame.f_back
        # Whoever runs the event loop is not the one who awaits a task.
        while caller and self.resources.role(caller) == STANDARD and _module_of(caller) != "asyncio.events":
            caller = caller.f_back
        return caller

    def _left(self, resource: Resource, frame: FrameType, how: int, value: object) -> None:
        resources, name, place = self.resources, frame.f_code.co_name, self._forget(resource)
        resources.settle(resource)
        if not place or not resource.heard or name in ENTERS:
            return
        if any(map(resources.is_double, _enders(resource, frame))):
            resources.excuse(resource, GIVEN, 0)
            return
        arguments = self._arguments(frame, how)
        if name == "__init__" and arguments:
            value = arguments.pop(0)
        # What a `@contextmanager` function yields is only lent.
        lends = how == YIELDED and _module_of(frame.f_back) == "contextlib"
        if how == RAISED or lends:
            value = None
        path, searched = _path(resource, [value, *arguments], SEARCHED[min(place.misses, len(SEARCHED) - 1)])
        place.searching += BRIEF + 10 * searched
        if not path:
            place.misses += 1
            if _is_global(resource, frame):
                place.gives = True
                resources.excuse(resource, GIVEN, 0)
            return
        if lends and resource.kind.made == "acquire":
            resource.lasts = True  # The rest of the function has to release it, unless the block never ends.
            return
        keepers = [each for each in path[:-1] if _is_keeper(each)]
        if resource.kind is DESCRIPTOR and keepers and type(keepers[-1]).__weakrefoffset__:
            resource.keeper = ref(keepers[-1])
        if resource.statement:
            moves = any(type(each) is str and opening(each) == resource.statement for each in arguments)
        else:
            moves = path[0] is value and not keepers and not resource.kind.closers
        place.passes_on, place.moves, caller = True, moves, self._caller(frame)
        lasts = not resource.kind.closers and any(map(_is_singleton, keepers))
        closable = [] if resource.kind.closers else [*filter(self._hears_closing, keepers)]
        if caller and resources.role(caller) == PROJECT and not lasts:
            if moves:
                resources.move(resource, resources.site(caller))
            self.follow(resource, caller)
        elif lasts or moves or not keepers or any(self._can_end(each, resource) for each in keepers):
            place.gives = True
            resources.excuse(resource, GIVEN, resources.site(caller))
            for keeper in closable:
                self.kept.setdefault(id(keeper), []).append((ref(keeper), resource))

    def _arguments(self, frame: FrameType, how: int) -> list[object]:
        """What the caller passed, or for a module what its importer sees."""
        code = frame.f_code
        if code.co_name == "<module>":
            return [] if _module_of(frame) == "__main__" else [frame.f_globals]
        if id(code) not in self.parameters:
            self.parameters[id(code)] = code, unchanged_parameters(code)
        variables = frame.f_locals
        found = [variables.get(name) for name in self.parameters[id(code)][1]]
        if how == YIELDED:
            argument(frame, "")  # which lets go of the copy of its variables
        return found

    def _can_end(self, keeper: object, resource: Resource) -> bool:
        """Whether the test could have had it ended. What a record or another's class keeps is theirs."""
        members = [member for base in type(keeper).__mro__ for member in [*vars(base).items()]]
        words = {*(resource.kind.closers or MAY_CLOSE).split()}
        offered = (name for name, _ in members if not name.startswith("_") or name.endswith("__"))
        if any(words.intersection(name.split("_")) for name in offered):
            return True
        # As a `close` that commits, but not one that takes the lock before it releases it.
        closers = (member for name, member in members if name in (*CLOSERS, *EXITS))
        used = (each.__code__.co_names for each in closers if isinstance(each, FunctionType))
        if any(words.intersection(names) and "acquire" not in names for names in used):
            return True
        return not any(self.resources.is_projects(member) for name, member in members if name != "__init__")

    def _hears_closing(self, keeper: object) -> bool:
        """Listen to the method that closes it, if that is the project's."""
        names, bases = (*CLOSERS, *sorted(EXITS)), type(keeper).__mro__
        found = next(((base, name) for name in names for base in bases if name in vars(base)), None)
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


def opening(statement: str) -> str:
    """Enough of an SQL statement to know it again among a function's arguments."""
    return statement.strip()[:16]


def _module_of(frame: Frame) -> object:
    return frame and frame.f_globals.get("__name__")


def _is_global(resource: Resource, frame: FrameType) -> bool:
    """What a function puts in a variable of its module is meant to last as long as the process."""
    code = frame.f_code
    if resource.kind.closers or code.co_name == "<module>":
        return False
    variables = (frame.f_globals.get(name) for name in code.co_names)
    is_it = _test_for(resource)
    return any(is_it(layers(each)[-1]) for each in variables if each is not None)


def _is_singleton(keeper: object) -> bool:
    variables = getattr(sys.modules.get(type(keeper).__module__), "__dict__", {})
    return variables.get("__name__") != "__main__" and id(keeper) in map(id, [*variables.values()])


def _enders(resource: Resource, frame: FrameType) -> Iterator[object]:
    """Whatever the project's code would call at this moment to end it."""
    if (thing := resource.ref and resource.ref()) is not None:
        for name in f"{resource.kind.ends} {resource.kind.asks}".split():
            yield from (vars(base).get(name) for base in type(thing).__mro__)
    for name in resource.kind.through.split():
        module, *path = name.split(".")
        yield frame.f_globals.get(path[-1])
        yield reduce(lambda holder, part: getattr(holder, part, None), path, sys.modules.get(module))


def _is_keeper(thing: object) -> bool:
    """False for containers, whose contents the caller is meant to take out."""
    return not is_standard(str(type(thing).__module__)) and not issubclass(type(thing), tuple)


def _test_for(resource: Resource) -> Callable[[Any], bool]:
    """What tells the resource from other things: its file's name, its descriptor or its address."""
    if type(value := resource.value) is str:
        name = re.split(r"[/\\]", value)[-1]
        return lambda thing: type(thing) is str and name in thing
    if value:
        return lambda thing: type(thing) is int and thing == value[0]
    return lambda thing: id(thing) == resource.address and id(type(thing)) == resource.type


def _path(resource: Resource, roots: Iterable[object], most: int) -> tuple[list[Any], int]:
    """The shortest chain of references from one of the roots to the resource, and how many were tried.

    No object's code is run.
    """
    is_it, seen = _test_for(resource), set[int]()
    queue: list[tuple[Any, int]] = [(root, -1) for root in roots]
    for at, (thing, before) in enumerate(queue):
        if is_it(thing):
            path = [thing]
            while before >= 0:
                thing, before = queue[before]
                path.insert(0, thing)
            return path, len(seen)
        kind = type(thing)
        if id(kind) in _PLAIN or id(thing) in seen or len(seen) >= most or issubclass(kind, _OPAQUE):
            continue
        seen.add(id(thing))
        parts = (thing.__closure__ or ()) if kind is FunctionType else get_referents(thing)
        queue += [(each, at) for each in parts[-most:] if resource.value or id(type(each)) not in _PLAIN]
    return [], len(seen)
