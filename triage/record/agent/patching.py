"""Hearing of a few chosen calls without a hook on all of them, by changing the methods themselves.

Classes stay the classes that they were, so `type`, `isinstance` and pickle see no difference. An audit hook
would be tidier, but it hears of no `close`, and it slows down every `id()` of the program.
"""

import sys
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_ulong, c_void_p, pythonapi, sizeof
from functools import partial, update_wrapper
from operator import getitem
from sys import _getframe, getprofile
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from .bytecode import COROUTINE, IMMUTABLE_TYPE
from .project import PASSING

Then = Callable[[Any], object]
Listener = Callable[..., Then | None]
"""Takes a call's caller and arguments. What it returns is given the result, if the call succeeds."""


def _passing(function: Callable[..., Any]) -> Callable[..., Any]:
    function.__code__ = function.__code__.replace(co_filename=PASSING)
    return function


_state = PYFUNCTYPE(c_void_p)(("PyThreadState_Get", pythonapi))
_pause, _resume = (
    PYFUNCTYPE(None, c_void_p)((f"PyThreadState_{verb}Tracing", pythonapi)) for verb in ("Enter", "Leave")
)


def unprofiled(listen: Callable[..., Any], *arguments: object) -> Any:
    """Call a listener with the profile hook paused, under which it would take three times as long."""
    if getprofile() is None:
        return listen(*arguments)
    _pause(state := _state())
    try:
        return listen(*arguments)
    finally:
        _resume(state)


def heard(
    original: Callable[..., Any], listen: Listener | None = None, failed: Then | None = None
) -> Callable[..., Any]:
    """`failed` is given the first argument of a call that raises."""
    # These are bound here since Python empties the modules while it shuts down, and files are still closed.
    running, ending = _getframe, sys.is_finalizing

    def call(*arguments: Any, **keywords: Any) -> Any:
        then = unprofiled(listen, running().f_back, *arguments or [None]) if listen and not ending() else None
        try:
            result = original(*arguments, **keywords)
        except BaseException as error:
            BaseException.with_traceback(error, error.__traceback__ and error.__traceback__.tb_next)
            if failed and arguments and not ending():
                failed(arguments[0])
            raise
        if then:
            unprofiled(then, result)
        return result

    return update_wrapper(_passing(call), original)


class _StandIn:
    """Passes for the function that it replaces, even in a set such as `os.supports_dir_fd`."""

    def __init__(self, original: Any, call: Callable[..., Any]) -> None:
        self.__wrapped__, self._call = original, call
        self.__doc__, self.__module__ = original.__doc__, getattr(original, "__module__", "")

    @_passing
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return getitem, ([self.__wrapped__], 0)

    __class__ = property(lambda self: type(self.__wrapped__))


def builtin(original: Callable[..., Any], listen: Listener, failed: Then | None = None) -> Callable[..., Any]:
    """As `heard`, for a function in C, which must not turn into a method when a class keeps it."""
    return _StandIn(original, heard(original, listen, failed))


class Lookup(_StandIn):
    """A method that `choose` may replace each time an object is asked for it.

    Where it does not, the call runs with no frame of ours, so that a warning from C names the right line.
    """

    def __init__(self, original: Any, choose: Callable[[FrameType | None, Any], Any]) -> None:
        super().__init__(original, original)
        self._choose, self._running, self._ending = choose, _getframe, sys.is_finalizing

    def __get__(self, thing: object, kind: type | None = None) -> Any:
        if thing is None or self._ending():
            return self.__wrapped__.__get__(thing, kind)
        chosen = unprofiled(self._choose, self._running().f_back, thing)
        return chosen or self.__wrapped__.__get__(thing, kind)


class _Afterwards(partial[Any]):
    """A constructor that calls `then` when Python lets go of it, which is as soon as it has run."""

    then: Then

    def __del__(self) -> None:
        unprofiled(self.then, None)


def only_looks(frame: FrameType | None) -> bool:
    """Whether this frame asks for methods that it does not call."""
    return frame is not None and frame.f_globals.get("__name__") in ("inspect", "unittest.mock", "pydoc")


def hear(
    kind: type,
    name: str,
    listen: Listener | None,
    wanted: Callable[[FrameType | None, Any], object],
    failed: Then | None = None,
) -> None:
    """A method in C, or a coroutine, is replaced only for the callers and objects that are `wanted`."""
    original = getattr(kind, name)
    if type(original) is not FunctionType or original.__code__.co_flags & COROUTINE:
        call = heard(original, listen, failed)
        replace(kind, name, Lookup(original, lambda frame, it: wanted(frame, it) and MethodType(call, it)))
    elif original.__code__.co_filename != PASSING:
        replace(kind, name, heard(original, listen, failed))


def hear_constructor(kind: Any, listen: Listener) -> None:
    """One in C runs with no frame of ours, so `listen` gets no arguments, and hears of a failure too."""
    original = kind.__init__

    def choose(frame: FrameType | None, thing: object) -> object:
        if only_looks(frame) or (then := listen(frame, thing)) is None:
            return None
        constructor = _Afterwards(original, thing)
        constructor.then = then
        return constructor

    if original is object.__init__:
        replace(kind, "__init__", heard(lambda *_, **__: None, listen))
    else:
        plain = type(original) is FunctionType
        replace(kind, "__init__", heard(original, listen) if plain else Lookup(original, choose))


def replace(kind: type, name: str, member: object) -> None:
    """Set a class's attribute, even if the class is written in C, which is immutable but for that moment."""
    if not kind.__flags__ & IMMUTABLE_TYPE:
        type.__setattr__(kind, name, member)
        return
    # `tp_flags` is the twentieth word after the object's header, in every Python that the agent starts in.
    flags = c_ulong.from_address(id(kind) + object.__basicsize__ + 19 * sizeof(c_void_p))
    flags.value &= ~IMMUTABLE_TYPE
    try:
        setattr(kind, name, member)
    finally:
        flags.value |= IMMUTABLE_TYPE


class Imports:
    """Meets modules the moment that they are loaded, and loads none itself."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[ModuleType], object]]] = {}
        sys.meta_path.insert(0, self)

    def when(self, name: str, meet: Callable[[ModuleType], object]) -> None:
        if module := sys.modules.get(name):
            meet(module)
        else:
            self.waiting.setdefault(name, []).append(meet)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.waiting or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _Loader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, imports: Imports) -> None:
        self.loader, self.imports = loader, imports

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    @_passing
    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        for meet in self.imports.waiting.pop(module.__spec__.name, ()):
            meet(module)
