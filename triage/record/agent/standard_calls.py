"""The standard library's calls that rules on holds and arguments need: `with lock:`, SQL and `os.close`.

Their rows have no object, so the pack's rules, which are on objects, do not see them.
"""

from functools import partial
from types import FrameType, MethodType
from typing import Any

from ..layout import ARGUMENT
from . import catalogue
from .catalogue import Kind
from .patching import Imports, Lookup, builtin, heard, replace, unprofiled
from .resources import PROJECT, Frame, Resources
from .tape import Row

_FOR_THEIR_CALLER = ("Condition.__enter__", "Condition.__exit__")


def _is_contextlibs(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "contextlib"


class _Block(Lookup):
    """An `__enter__` or `__exit__` that is heard of even where `contextlib` asks the class for it."""

    def __init__(self, original: Any, calls: "StandardCalls", kind: Kind, event: str) -> None:
        super().__init__(original, lambda frame, it: calls.user(frame) and MethodType(self.heard, it))
        self.heard = heard(original, partial(calls.write_for_user, kind.name, event))

    def __get__(self, thing: object, kind: type | None = None) -> Any:
        frame = self._running().f_back
        if thing is None and frame and _is_contextlibs(frame):
            return self.heard
        chosen = thing is not None and not self._ending() and unprofiled(self._choose, frame, thing)
        return chosen or self.__wrapped__.__get__(thing, kind)


class StandardCalls:
    def __init__(self, resources: Resources, imports: Imports) -> None:
        self.resources, self.recorder = resources, resources.recorder
        self.closings: dict[int, int] = {}
        """For each descriptor, the number of its latest use."""
        locks = catalogue.LOCK.name, catalogue.ASYNC_LOCK.name
        self.locks = {name for name in locks if self.is_wanted(f"{name}.acquire")}
        if catalogue.LOCK.name in self.locks:
            imports.when("_thread", lambda it: self._meet_locks(catalogue.LOCK, "", it.LockType, it.RLock))
        if catalogue.ASYNC_LOCK.name in self.locks:
            imports.when("asyncio.locks", lambda it: self._meet_locks(catalogue.ASYNC_LOCK, "a", it.Lock))
        if self.is_wanted("os.close") and "os.close" in self.recorder.project.named.events:
            imports.when("os", lambda os: setattr(os, "close", builtin(os.close, self._closing)))

    def is_wanted(self, event: str) -> bool:
        project = self.recorder.project
        return (project.calls or event in project.named.events) and not project.names(event.partition(".")[0])

    def user(self, frame: Frame) -> Frame:
        """Return the frame of the project's or of a test's for which this one takes a lock, if any."""
        while frame and (frame.f_code.co_qualname in _FOR_THEIR_CALLER or _is_contextlibs(frame)):
            frame = frame.f_back
        return frame if frame and self.recorder.sites.source(frame).local else None

    def is_tests(self, frame: Frame, kind: Kind) -> bool:
        """Whether a test takes a lock by hand, which then covers the project's calls."""
        return bool(kind.name in self.locks and frame and self.recorder.sites.source(frame).test)

    def write_statement(self, frame: Frame) -> None:
        if self.is_wanted("sqlite3.Cursor.execute") and frame and self.resources.role(frame) == PROJECT:
            self.write("sqlite3.Cursor", "execute", frame)

    def write(self, owner: str, function: str, frame: FrameType) -> Row:
        tape = self.recorder.tape
        event = tape.number("event", owner, "", function)
        return self.recorder.write_whole(event, tape.trace, 0, self.resources.site(frame))

    def write_for_user(self, owner: str, function: str, frame: Frame, *_: object) -> None:
        if user := self.user(frame):
            self.write(owner, function, user)

    def _meet_locks(self, kind: Kind, prefix: str, *owners: type) -> None:
        for owner in owners:
            for method, event in (f"__{prefix}enter__", "acquire"), (f"__{prefix}exit__", "release"):
                replace(owner, method, _Block(getattr(owner, method), self, kind, event))

    def _closing(self, frame: Frame, number: object, *_: object) -> None:
        """A descriptor that is open is in a new use, though an earlier one had its number."""
        if type(number) is not int:
            return
        is_open = catalogue.descriptor_state(number) is not None
        if is_open or number not in self.closings:
            self.closings[number] = next(self.recorder.selection.arguments.fresh)
        if frame := self.resources.maker(frame):
            row = self.write("os", "close", frame)
            row.set(ARGUMENT, self.closings[number])
            if not is_open:
                self.recorder.handovers.raised(row, frame)
