"""Puts a listener on each method that makes or ends a resource, as the program loads its module."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import FileIO, IOBase
from types import FrameType, FunctionType, ModuleType
from typing import Any

from . import catalogue
from .bytecode import COROUTINE, enters_result, returns_result
from .catalogue import LAYERS, Kind, layers
from .custody import GIVEN, TAKEN, Custody
from .finalizers import is_marked
from .patching import (
    Imports,
    Listener,
    Lookup,
    Then,
    builtin,
    hear,
    hear_constructor,
    heard,
    only_looks,
    replace,
)
from .project import PASSING
from .recorder import Recorder
from .resources import PROJECT, Frame, Resource, Resources, first_word, shows
from .standard_calls import StandardCalls
from .uses import Uses

WRITES_NOTHING = re.compile(r"\s*(begin|select)\b[^;]*;?\s*", re.IGNORECASE)


class Listeners:
    def __init__(self, recorder: Recorder) -> None:
        self.resources = Resources(recorder)
        self.custody = Custody(self.resources)
        self.uses = Uses(self.resources)
        self.wrappers: dict[int, list[Resource]] = {}
        """By the address of the file beneath them."""
        self.descriptors: dict[int, Resource] = {}
        self.transactions: dict[int, Resource] = {}
        """By their connection's number."""
        self.imports = Imports()
        self.calls = StandardCalls(self.resources, self.imports)
        by_module: list[tuple[str, Callable[[Any], object]]] = [
            ("io", self._meet_files),
            ("os", self._meet_descriptors),
            ("os", self._meet_listings),
            ("tempfile", self._meet_paths),
            ("multiprocessing.util", self._meet_finalizers),
            (
                "concurrent.futures.thread",
                lambda module: hear_constructor(module._WorkItem, self._submitting),
            ),
            ("_sqlite3", self._meet_transactions),
            ("_thread", lambda module: self._meet_locks(catalogue.LOCK, module.LockType, module.RLock)),
            ("asyncio.locks", lambda module: self._meet_locks(catalogue.ASYNC_LOCK, module.Lock)),
        ]
        for kind in catalogue.CLASSES:
            home, name = kind.home.split() or kind.name.rsplit(".", 1)
            by_module.append((home, partial(self._meet_class, kind, name)))
        for home, meet in by_module:
            # A module that `--package` names is recorded in full, and not twice.
            if not recorder.project.names(home):
                self.imports.when(home, meet)

    def settle(self, trace: int | None) -> None:
        """As a trace ends, or with None the process, look at the state of what it left open."""
        self.custody.rest()
        for resource in [*self.resources.unended.values()]:
            if trace in (None, resource.trace):
                self.resources.settle(resource)

    def _begin(self, kind: Kind, thing: Any, frame: FrameType, owner: Resource | None = None) -> Resource:
        resource = self.resources.add(kind, thing, frame, owner)
        if resource.value is None:
            self.resources.live[id(thing)] = resource
        if not kind.starts:
            self._start(resource, _mark(kind, thing), frame)
        return resource

    def _start(self, resource: Resource, mark: str, frame: Frame) -> None:
        if mark:
            self.resources.excuse(resource, mark, resource.site)
        elif resource.kind.safe_in_with and frame and self._is_entered(frame):
            resource.lasts = True  # Its block may never end.
        else:
            self.custody.follow(resource, frame)

    def _is_entered(self, frame: FrameType) -> bool:
        """Whether a `with` block of the project's takes the call's result, perhaps through helpers."""
        while returns_result(frame) and frame.f_back and self.resources.role(frame.f_back) == PROJECT:
            frame = frame.f_back
        return enters_result(frame)

    def _is_known(self, frame: Frame, thing: object) -> bool:
        return id(thing) in self.resources.live

    def _meet_class(self, kind: Kind, name: str, module: ModuleType) -> None:
        if not isinstance(owner := getattr(module, name, None), type):
            return  # This version or system has none.
        hear_constructor(owner, partial(self._constructing, kind, partial(self._made, kind)))
        for method in kind.ends.split():
            method, _, event = method.partition(":")
            self.uses.hear(kind, owner, method, partial(self._ending, event or method), self._is_known)
        for method in kind.asks.split():
            self.uses.hear(kind, owner, method, self._asking, self._is_known)
        if kind.starts:
            hear(owner, kind.starts, self._starting, self._is_known)
        self.uses.hear_the_rest(kind, owner)
        finalizer = getattr(owner, "__del__", None)
        if kind.over and finalizer and type(finalizer) is not FunctionType:
            replace(owner, "__del__", Lookup(finalizer, self._dying))

    def _constructing(
        self, kind: Kind, made: Callable[..., object], frame: Frame, thing: object, *_: object
    ) -> Then | None:
        if earlier := self.resources.live.get(id(thing)):
            if earlier.ref and earlier.ref() is thing:
                return None
            self.resources.settle(earlier)
            self.resources.drop(earlier)
        self.resources.ended.pop(id(thing), None)
        if maker := self.resources.maker(frame, kind.makers):
            return lambda _: made(thing, maker, frame)
        return (lambda _: self._accepted(kind, thing)) if kind.accepted_by else None

    def _accepted(self, kind: Kind, thing: object) -> None:
        """A connection that a server accepts is the project's to end, once it closes that server."""
        if server := self.resources.find(vars(thing).get(kind.accepted_by)):
            resource = self.resources.live[id(thing)] = self.resources.add(kind, thing, None, server)
            self.resources.excuse(resource, GIVEN, 0)
            server.accepted = [*(each for each in server.accepted if each.heard), resource]

    def _submitting(self, frame: Frame, job: object, *_: object) -> None:
        """What a job makes, as in `await to_thread(open, path)`, goes to the coroutine that waits for it."""
        waiter = self.resources.maker(frame, "asyncio")
        if waiter and waiter.f_code.co_flags & COROUTINE:
            held = self.resources.submitters[job] = [waiter]
            self.resources.recorder.watches.add(waiter, lambda _: held.clear())

    def _made(self, kind: Kind, thing: Any, maker: FrameType, caller: FrameType) -> None:
        if not shows(kind.exists, thing) or (caller is maker and not kind.direct):
            return
        by_method = caller is not maker and caller.f_code.co_varnames[:1] == ("self",)
        owner = self.resources.find(caller.f_locals.get("self")) if by_method else None
        resource = self._begin(kind, thing, maker, owner)
        # The project's own `close` may do all the work, and never call the one that it overrides.
        for name in kind.ends.split():
            base = next((base for base in type(thing).__mro__ if name in vars(base)), None)
            if base and self.resources.is_projects(vars(base)[name]):
                replace(base, name, Lookup(vars(base)[name], partial(self._overridden, name)))
        for name in kind.parts:
            if type(raw := layers(vars(thing).get(name))[-1]) is FileIO:
                self._begin(catalogue.PIPE, raw, maker, resource)

    def _ending(self, event: str, frame: Frame, thing: object, *_: object) -> None:
        resource = self.resources.find(thing)
        if resource and (not issubclass(type(thing), IOBase) or self._closes_known_file(frame, thing)):
            # Closing a connection rolls back, which loses nothing where nothing was written.
            if (begun := self.transactions.get(resource.number)) and begun.empty:
                self.resources.end(begun, "rollback", frame)
            self.resources.end(resource, event, frame)
            for each in resource.accepted if self.resources.maker(frame, "asyncio") else ():
                if each.heard:
                    self.resources.owe(each, TAKEN, each.site)

    def _overridden(self, event: str, frame: Frame, thing: object) -> None:
        if not only_looks(frame):
            self._ending(event, frame, thing)

    def _asking(self, frame: Frame, thing: object, *_: object) -> Then | None:
        resource = self.resources.find(thing)
        return None if resource is None else lambda _: self.resources.settle(resource, thing, frame)

    def _starting(self, frame: Frame, thing: object, *_: object) -> Then | None:
        def started(resource: Resource, mark: str, _: object) -> None:
            self.resources.owe(resource, f"<{resource.kind.starts}>", self.resources.site(frame))
            self._start(resource, mark, self.resources.maker(frame, resource.kind.makers))

        known = self.resources.find(thing)
        return None if known is None else partial(started, known, _mark(known.kind, thing))

    def _dying(self, frame: Frame, thing: object) -> None:
        if resource := self.resources.find(thing):
            self.resources.settle(resource, thing)
            self.resources.drop(resource)

    def _meet_files(self, module: ModuleType) -> None:
        hear_constructor(FileIO, partial(self._constructing, catalogue.FILE, self._opened))
        for layer in LAYERS:
            hear_constructor(layer, partial(self._constructing, catalogue.WRAPPER, self._wrapped))
            hear(layer, "detach", partial(self._ending, "detach"), self._is_known)
        for owner in (FileIO, *LAYERS):
            self.uses.hear(catalogue.FILE, owner, "close", self._closing_file, self._closes_known_file)
        self.uses.hear_the_rest(catalogue.FILE, FileIO, *LAYERS)

    def _opened(self, file: FileIO, maker: FrameType, caller: FrameType) -> None:
        if not file.closed:
            if file.closefd and (descriptor := self.descriptors.pop(file.fileno(), None)):
                self.resources.end(descriptor, "<wrapped>", maker)
            self._begin(catalogue.FILE, file, maker)

    def _wrapped(self, wrapper: Any, maker: FrameType, caller: FrameType) -> None:
        stack = layers(wrapper)
        inner = next(filter(None, map(self.resources.find, stack[1:])), None)
        # `open` makes all the layers at once, and they are one file.
        if stack[-1] is not None and not (inner and inner.step == (id(maker), maker.f_lasti)):
            resource = self._begin(catalogue.LAYER if inner else catalogue.WRAPPER, wrapper, maker, inner)
            if resource.owed:
                self.wrappers.setdefault(id(stack[-1]), []).append(resource)

    def _files_of(self, stream: object) -> list[Resource]:
        stack = layers(stream)
        if id(stack[-1]) not in self.wrappers and self.resources.live.keys().isdisjoint(map(id, stack)):
            return []
        known = (*map(self.resources.find, stack), *self.wrappers.get(id(stack[-1]), ()))
        return [each for each in known if each and each.heard]

    def _closes_known_file(self, frame: Frame, stream: object) -> bool:
        """Whether the program, and no finalizer, closes a stream that is followed."""
        if not self.resources.live or not (files := self._files_of(stream)):
            return False
        step = (id(frame), -frame.f_lasti) if frame else (0, 0)
        if not is_marked(stream):
            return all(each.step != step for each in files)
        # Its finalizer goes on to close the layers beneath it, which mends nothing.
        for each in files:
            each.step = step
        if dead := self.resources.find(stream):
            self.resources.drop(dead)
        return False

    def _closing_file(self, frame: Frame, stream: object, *_: object) -> None:
        for resource in self._files_of(stream):
            self.resources.end(resource, "close", frame)
        self.wrappers.pop(id(layers(stream)[-1]), None)

    def _factory(self, kind: Kind, made: Callable[[Any, FrameType], object]) -> Listener:
        def listen(frame: Frame, *_: object) -> Then | None:
            maker = self.resources.maker(frame, kind.makers)
            return None if maker is None else lambda result: made(result, maker)

        return listen

    def _meet_descriptors(self, module: Any) -> None:
        def made(numbers: Any, maker: FrameType) -> None:
            for number in numbers if type(numbers) is tuple else [numbers]:
                if earlier := self.descriptors.get(number):
                    self.resources.end(earlier, "close")
                self.descriptors[number] = self._begin(catalogue.DESCRIPTOR, (number, state(number)), maker)

        def known(number: object) -> Resource | None:
            resource = self.descriptors.get(number) if type(number) is int else None
            # The number of one that has ended may be another's by now.
            return resource if resource and (resource.heard or not state(resource.value[0])) else None

        def using(name: str, frame: Frame, number: object, *_: object) -> None:
            if name in asked:
                self.uses.write(known(number), name, frame and frame.f_back)  # past the stand-in
            if name == "close" and type(number) is int and (resource := self.descriptors.get(number)):
                self.resources.end(resource, "close", frame)

        def failed(number: object) -> None:
            self.uses.failed(known(number), sys._getframe(2))

        asked, state = self.resources.asked(catalogue.DESCRIPTOR), catalogue.descriptor_state
        for name in {"open", "pipe", "pipe2", "dup", "openpty"} & vars(module).keys():
            setattr(module, name, builtin(getattr(module, name), self._factory(catalogue.DESCRIPTOR, made)))
        for name in {"close", *asked} & vars(module).keys():
            setattr(module, name, builtin(getattr(module, name), partial(using, name), failed))

    def _meet_listings(self, module: Any) -> None:
        closing = partial(self._ending, "close")

        def made(entries: object, maker: FrameType) -> None:
            if enters_result(maker):
                return  # It cannot leak, and a walk through a large tree should not pay.
            # Its class has no name to import, and most projects never need it changed.
            if type(vars(owner := type(entries))["close"]) is not Lookup:
                for name in ("close", "__exit__"):
                    hear(owner, name, closing, self._is_known)
                # It closes itself when it has no more to give.
                replace(owner, "__next__", heard(vars(owner)["__next__"], failed=partial(closing, None)))
                replace(owner, "__del__", Lookup(vars(owner)["__del__"], self._dying))
            self._begin(catalogue.LISTING, entries, maker)

        module.scandir = builtin(module.scandir, self._factory(catalogue.LISTING, made))

    def _meet_paths(self, module: Any) -> None:
        def made(result: Any, maker: FrameType) -> None:
            if type(path := result[1] if type(result) is tuple else result) is str:
                self._begin(catalogue.PATH, path, maker)

        for name in {"mkdtemp", "_mkstemp_inner"} & vars(module).keys():
            setattr(module, name, heard(getattr(module, name), self._factory(catalogue.PATH, made)))

    def _meet_finalizers(self, module: Any) -> None:
        """A manager's `shutdown` is no method, but the very object that the collector would call."""

        def calling(frame: Frame, finalizer: Any, *_: object) -> None:
            watched = getattr(finalizer, "_weakref", None)
            resource = self.resources.find(watched and watched())
            if resource and resource.kind is catalogue.MANAGER:
                self.resources.end(resource, "shutdown", frame)

        hear(module.Finalize, "__call__", calling, self._is_known)

    def _meet_transactions(self, module: Any) -> None:
        resources = self.resources

        def connection_of(thing: Any) -> Any:
            is_cursor = issubclass(type(thing), module.Cursor)
            return module.Cursor.connection.__get__(thing) if is_cursor else thing

        def executing(frame: Frame, thing: object, statement: object = "", *_: object) -> Then | None:
            self.calls.write_statement(frame)
            connection = connection_of(thing)
            with suppress(module.Error):
                before = connection.in_transaction, connection.total_changes
                return lambda _: executed(frame, connection, before, statement)
            return None

        def executed(frame: Frame, connection: Any, before: object, statement: object) -> None:
            if not (known := resources.find(connection)) or not frame or frame.f_code.co_filename == PASSING:
                return
            if not connection.in_transaction:
                ending("commit", frame, connection)
            elif known.number not in self.transactions and before != (True, connection.total_changes):
                begun = self.transactions[known.number] = resources.add(
                    catalogue.TRANSACTION, connection, frame, known
                )
                begun.statement = first_word(statement)
                self.custody.follow(begun, resources.maker(frame))
            if (current := self.transactions.get(known.number)) and current.empty:
                current.empty = type(statement) is str and bool(WRITES_NOTHING.fullmatch(statement))

        def ending(event: str, frame: Frame, connection: object, *_: object) -> None:
            if (known := resources.find(connection)) and (begun := self.transactions.pop(known.number, None)):
                resources.end(begun, event, frame)

        for owner in (module.Connection, module.Cursor):
            for name in ("execute", "executemany", "executescript"):
                self.uses.hear(
                    catalogue.CONNECTION,
                    owner,
                    name,
                    executing,
                    lambda _, thing: id(connection_of(thing)) in resources.live,
                )
        for name in ("commit", "rollback", "__exit__"):
            self.uses.hear(
                catalogue.CONNECTION, module.Connection, name, partial(ending, name), self._is_known
            )

    def _meet_locks(self, kind: Kind, *owners: type) -> None:
        """A `with` block cannot forget to release, so only `acquire` is listened to."""
        resources = self.resources

        def by_project(frame: Frame, lock: object) -> bool:
            # A condition takes its lock's methods for its own.
            if frame and frame.f_code.co_qualname == "Condition.__init__":
                frame = frame.f_back
            return frame is not None and resources.role(frame) == PROJECT

        def acquiring(frame: Frame, lock: object, *_: object) -> Then:
            def acquired(result: object) -> None:
                held = resources.find(lock)
                again = held and held.ref and held.ref() is lock
                if result and frame and by_project(frame, lock) and not again:
                    self._begin(kind, lock, frame)
                elif result and frame and self.calls.is_tests(frame, kind):
                    self.calls.write(kind.name, "acquire", frame)

            return acquired

        def releasing(frame: Frame, lock: object, *_: object) -> Then | None:
            if frame and id(lock) not in resources.live and self.calls.is_tests(frame, kind):
                self.calls.write(kind.name, "release", frame)
            return self._asking(frame, lock)

        def is_heard(frame: Frame, lock: object) -> bool:
            return by_project(frame, lock) or self.calls.is_tests(frame, kind)

        for owner in owners:
            hear(owner, "acquire", acquiring, is_heard)
            self.uses.hear(
                kind, owner, "release", releasing, lambda at, it: id(it) in resources.live or is_heard(at, it)
            )


def _mark(kind: Kind, thing: object) -> str:
    for event, probe in kind.marks.items():
        if shows(probe, thing):
            return event
    return ""
