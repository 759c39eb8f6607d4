"""Which functions are events, and what a maintainer would call them."""

import sys
from collections.abc import Callable
from types import FrameType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any, Literal, TypeAlias

from ...verbs import CLOSING, ENDS, ENTERS, EXITS, OPENING
from ..layout import Name
from .bytecode import IMMUTABLE_TYPE, OPTIMIZED, Body
from .private import called_from_outside
from .project import Project, Source, is_generated, is_standard

OPERATIONS = {"__init__", "__call__", "__getitem__", "__setitem__", "__delitem__"}
OPERATIONS |= {"__iter__", "__next__", "__aiter__", "__anext__", "__await__"}
STATEFUL = {*ENDS, "save", "flush", "finalize"}
NO_API = {"type", "BaseException", "TestCase"}


First: TypeAlias = Literal["receiver", "class", ""]


def may_be_event(frame: FrameType, source: Source, named: set[str]) -> bool:
    """A quick look, by the function's name alone."""
    code, name = frame.f_code, frame.f_code.co_name
    if not code.co_flags & OPTIMIZED or name.startswith("<") or (source.test and name.startswith("test")):
        return False
    if not name.startswith("_") or name in named or name in OPERATIONS or name in ENTERS or name in EXITS:
        return True
    is_own_method = source.recorded and not source.only and not code.co_qualname.endswith(f">.{name}")
    return is_own_method and code.co_qualname != name and name in called_from_outside(code.co_filename)


def of_python(
    frame: FrameType, source: Source, holder: type | None, project: Project
) -> tuple[Name, First] | None:
    """The event's name and what its first argument is, or None where it is no event."""
    code, module = frame.f_code, source.module
    owner, function = code.co_qualname.rpartition("<locals>.")[2].rpartition(".")[0], code.co_name
    if source.only and not source.only & (relatives(holder) if holder else {owner or function}):
        return None
    if holder is None and owner:
        return Name(module, owner, function), "receiver" if code.co_varnames[:1] == ("self",) else ""
    if holder is None:
        home = _home(module, function)
        private = any(
            part.startswith("_") and part != "__main__" for part in (*home.split(".")[1:], function)
        )
        hidden = private or source.library or code.co_qualname != function
        is_named = function in project.named.of([home.rpartition(".")[2]])
        return None if hidden and not is_named else (Name(home, "", function), "")
    member = type(vars(holder).get(function))
    is_named = function in project.named.functions and function in project.named.of(relatives(holder))
    is_property = hasattr(member, "__set__") or "propert" in member.__name__.lower()
    if not is_named and (is_property or not _is_api(holder)):
        return None
    if function in (*ENTERS, *EXITS) and not is_named and not (function := _of_with(holder, function)):
        return None
    home = recorded_module(holder, project) or (str(holder.__module__) if source.library else module)
    first: First = (
        "class" if issubclass(member, classmethod) else "" if member is staticmethod else "receiver"
    )
    return Name(home, short(holder), function), first


def is_stateful(kind: type) -> bool:
    """Whether its objects hold something that has to be closed, saved or the like."""
    return any(not STATEFUL.isdisjoint(vars(base)) for base in kind.__mro__)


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


def holder_of(frame: FrameType, first: Any) -> type | None:
    """The class whose body has the frame's function, whose first argument is `first`."""
    code = frame.f_code
    if code.co_name == "__init__" and is_generated(code.co_filename):
        # dataclasses or attrs wrote it, and it may not bear its class's name.
        for each in type(first).__mro__:
            if getattr(vars(each).get("__init__"), "__code__", None) is code:
                return each
    if not (name := code.co_qualname.rpartition(".")[0]):
        return None
    kinds = type(first).__mro__ + (first.__mro__ if issubclass(type(first), type) else ())
    # A subclass in another module may have its base's name.
    if named := [each for each in kinds if each.__qualname__ == name]:
        module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
        return max(named, key=lambda each: (function in vars(each), each.__module__ == module))
    found: object = frame.f_globals.get(name.partition(".")[0])
    for part in name.split(".")[1:]:
        found = vars(found).get(part) if isinstance(found, type) else None
    return found if isinstance(found, type) else None


def family(kind: type) -> list[type]:
    """The class and all its subclasses."""
    heirs: list[type] = type.__subclasses__(kind)
    return [kind, *(each for heir in heirs for each in family(heir))]


def relatives(kind: type) -> set[str]:
    """The names of the classes whose rules this one's methods can answer to."""
    return {base.__name__ for each in family(kind) for base in each.__mro__}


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


def _of_with(holder: type, function: str) -> str:
    """The event for an `__enter__` or an `__exit__`, or "" if the calls that it makes stand for it.

    Where one of the two does work of its own, both are events, so that a new helper hides neither.
    """
    name = _stands_for(holder, function)
    other = (*EXITS, *ENTERS)[(*ENTERS, *EXITS).index(function)]
    if not name and _stands_for(holder, other) == other and _body(holder, function).has_effect():
        return function
    return name


def _body(holder: type, function: str) -> Body:
    """That of the method itself, within any decorators and our own listeners."""
    method = _member(holder, function)
    while "__wrapped__" in getattr(method, "__dict__", ()):
        method = method.__wrapped__
    return Body(getattr(method, "__code__", (lambda: None).__code__))


def _stands_for(holder: type, function: str) -> str:
    """A `with` block must look like the calls that it stands for, or it would break their rules."""

    def methods(body: Body) -> set[str]:
        return {name for name in body.own_attributes() if isinstance(_member(holder, name), FunctionType)}

    called = methods(body := _body(holder, function))
    if not body.has_effect() or any(not name.startswith("_") for name in called):
        return ""
    for twin in CLOSING if function in EXITS else OPENING:
        if isinstance(method := _member(holder, twin), FunctionType):
            same = called and called == methods(Body(method.__code__))
            if same or body.code.co_names == method.__code__.co_names:
                return twin
    return function


def of_c(function: Callable[..., object], receiver: object, project: Project) -> Name | None:
    """The event for a function written in C, if it is of a module that `--package` names, or of a library."""
    name = function.__name__
    if receiver is None or type(receiver) is ModuleType:
        module = function.__module__
        wanted = project.names(module) and not name.startswith("_")
        return Name(_home(module, name).lstrip("_"), "", name) if wanted else None
    bases = type(receiver).__mro__
    kind = next(
        (each for each in bases if each.__flags__ & IMMUTABLE_TYPE and project.names(each.__module__)), None
    )
    if kind is None:
        kind = next((each for each in bases if type(vars(each).get(name)) is MethodDescriptorType), object)
        if is_standard(str(kind.__module__)) or not (project.libraries or project.named.events):
            return None
    if _member(kind, name) is None:
        return None
    if name == "__exit__":
        # In C it makes no call that could be seen: a connection commits, and a file closes.
        name = next((meant for meant in ("commit", "close") if _member(kind, meant)), name)
    return None if name.startswith("_") else Name(kind.__module__.lstrip("_"), kind.__qualname__, name)
