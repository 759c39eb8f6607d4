"""Which functions are events, and what a maintainer would call them."""

import sys
from collections.abc import Callable
from types import FrameType, FunctionType, ModuleType
from typing import Any, Literal, TypeAlias

from ...verbs import CLOSING, ENTERS, EXITS, OPENING
from ..layout import Name
from .bytecode import OPTIMIZED, Body
from .project import Project, Source

OPERATIONS = {"__init__", "__call__", "__getitem__", "__setitem__", "__delitem__"}
OPERATIONS |= {"__iter__", "__next__", "__aiter__", "__anext__", "__await__"}
NO_API = {"type", "BaseException", "TestCase"}
IMMUTABLE_TYPE = 1 << 8


First: TypeAlias = Literal["receiver", "class", ""]


def of_python(frame: FrameType, first: object, project: Project) -> tuple[Name, First] | None:
    """The event's name and what its first argument is, or None where it is no event."""
    code = frame.f_code
    owner, _, function = code.co_qualname.rpartition("<locals>.")[2].rpartition(".")
    source = project.source(code.co_filename, frame.f_globals)
    module, holder = source.module, _holder(frame, first) if owner else None
    if source.only and not source.only & (_relatives(holder) if holder else {owner or function}):
        return None
    if not owner:
        home = _home(module, function)
        private = any(part.startswith("_") and part != "__main__" for part in home.split(".")[1:])
        return None if private or code.co_qualname != function else (Name(home, "", function), "")
    if holder is None:
        return Name(module, owner, function), "receiver" if code.co_varnames[:1] == ("self",) else ""
    member = type(vars(holder).get(function))
    is_property = hasattr(member, "__set__") or "propert" in member.__name__.lower()
    if is_property or not _is_api(holder):
        return None
    if function in (*ENTERS, *EXITS) and not (function := _of_with(holder, function, Body(code))):
        return None
    name = Name(recorded_module(holder, project) or module, short(holder), function)
    return name, "class" if issubclass(member, classmethod) else "" if member is staticmethod else "receiver"


def of_generated(frame: FrameType, first: object, project: Project) -> tuple[Name, First] | None:
    """As `of_python`, for a constructor that dataclasses or attrs wrote: it has no file or class name."""
    for holder in type(first).__mro__:
        if getattr(vars(holder).get("__init__"), "__code__", None) is frame.f_code:
            source = source_of(holder, project)
            if not source or not source.recorded or (source.only and not source.only & _relatives(holder)):
                return None
            return (Name(source.module, short(holder), "__init__"), "receiver") if _is_api(holder) else None
    return None


def may_be_event(frame: FrameType, among_tests: bool) -> bool:
    name = frame.f_code.co_name
    if among_tests and name.startswith("test"):
        return False
    special = name in OPERATIONS or name in ENTERS or name in EXITS
    return bool(frame.f_code.co_flags & OPTIMIZED) and (special or not name.startswith(("_", "<")))


def recorded_module(kind: type, project: Project) -> str:
    """The class's module, or "" if that is not recorded."""
    source = source_of(kind, project)
    return source.module if source and source.recorded else ""


def source_of(kind: type, project: Project) -> Source | None:
    namespace = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    filename = namespace.get("__file__")
    return project.source(filename, namespace) if isinstance(filename, str) else None


def _home(module: str, function: str) -> str:
    """The shortest path to a function that its package exports."""
    itself = getattr(sys.modules.get(module), "__dict__", {}).get(function)
    parts = module.split(".")
    for end in range(1, len(parts)):
        package = ".".join(parts[:end])
        if itself is not None and getattr(sys.modules.get(package), "__dict__", {}).get(function) is itself:
            return package
    return module


def _holder(frame: FrameType, first: Any) -> type | None:
    """The class whose body has the frame's function."""
    name = frame.f_code.co_qualname.rpartition(".")[0]
    kinds = type(first).__mro__ + (first.__mro__ if issubclass(type(first), type) else ())
    # A subclass in another module may have its base's name.
    if named := [each for each in kinds if each.__qualname__ == name]:
        module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
        return max(named, key=lambda each: (function in vars(each), each.__module__ == module))
    found: object = frame.f_globals.get(name.partition(".")[0])
    for part in name.split(".")[1:]:
        found = vars(found).get(part) if isinstance(found, type) else None
    return found if isinstance(found, type) else None


def _relatives(kind: type) -> set[str]:
    """The names of the classes whose rules this one's methods can answer to."""
    names = {base.__name__ for base in kind.__mro__}
    return names.union(*map(_relatives, type.__subclasses__(kind)))


def _member(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def short(kind: type) -> str:
    return kind.__qualname__.rpartition("<locals>.")[2]


def _is_api(kind: type) -> bool:
    return not _is_guard(kind) and NO_API.isdisjoint(base.__name__ for base in kind.__mro__)


def _is_guard(kind: type) -> bool:
    """Whether the class exists only to end another object's use after a `with` block."""
    members = {name: member for base in kind.__mro__[::-1] for name, member in vars(base).items()}
    methods = {name: member for name, member in members.items() if isinstance(member, FunctionType)}
    if any(not name.startswith("_") or name in OPERATIONS - {"__init__"} for name in methods):
        return False
    return any({*CLOSING} & {*methods[name].__code__.co_names} for name in methods.keys() & EXITS)


def _of_with(holder: type, function: str, body: Body) -> str:
    """A `with` block must look like the calls that it stands for, or it would break their rules."""

    def methods(body: Body) -> set[str]:
        return {name for name in body.own_attributes() if isinstance(_member(holder, name), FunctionType)}

    called = methods(body)
    if not body.has_effect() or any(not name.startswith("_") for name in called):
        return ""
    for twin in CLOSING if function in EXITS else OPENING:
        if isinstance(method := _member(holder, twin), FunctionType):
            same = called and called == methods(Body(method.__code__))
            if same or body.code.co_names == method.__code__.co_names:
                return twin
    return function


def of_c(function: Callable[..., object], receiver: object, project: Project) -> Name | None:
    name = function.__name__
    if receiver is None or type(receiver) is ModuleType:
        module = function.__module__
        wanted = project.names(module) and not name.startswith("_")
        return Name(_home(module, name).lstrip("_"), "", name) if wanted else None
    kinds = [kind for kind in type(receiver).__mro__ if kind.__flags__ & IMMUTABLE_TYPE]
    kind = next((kind for kind in kinds if project.names(kind.__module__)), None)
    if kind is None or _member(kind, name) is None:
        return None
    if name == "__exit__":
        # In C it makes no call that could be seen: a connection commits, and a file closes.
        name = next((meant for meant in ("commit", "close") if _member(kind, meant)), name)
    return None if name.startswith("_") else Name(kind.__module__.lstrip("_"), kind.__qualname__, name)
