"""Decides which functions are recorded: always, for some callers or objects, or only as others' callers."""

from types import FrameType, FunctionType

from ...verbs import ENDS, ENTERS
from ..layout import Name
from . import naming
from .arguments import Arguments
from .bytecode import argument, names_in
from .classes import Classes
from .doubles import PATCHERS
from .functions import Function
from .libraries import Libraries
from .named import EVERY
from .project import Source, is_generated
from .sites import Sites

WRITING_OPERATIONS = ("__init__", "__call__", "__await__", "__setitem__", "__delitem__")


class Selection:
    def __init__(self, sites: Sites, classes: Classes, libraries: Libraries) -> None:
        self.sites, self.classes, self.libraries = sites, classes, libraries
        self.project, self.named = sites.project, sites.project.named
        self.arguments = Arguments(sites.number, self.named.arguments)
        self.unnamed: set[int] = set()
        """The addresses of the project's functions that no rule needs, but as the callers of others."""
        self.mentioned = {*ENDS, *ENTERS, *WRITING_OPERATIONS, *self.named.functions}
        """The names in the project's and its tests' code so far. A library's other methods go unheard."""
        self.unmentioned: dict[str, list[int]] = {}
        """By name, the addresses of those other methods."""

    def newly_mentioned(self, frame: FrameType) -> list[int]:
        """The addresses of the library's methods that were passed over, and that this function may call."""
        if not self.project.libraries or not self.sites.source(frame).local:
            return []
        names = {*names_in(frame.f_code)} - self.mentioned
        self.mentioned |= names
        return [address for name in names & self.unmentioned.keys() for address in self.unmentioned.pop(name)]

    def function(self, frame: FrameType) -> Function | None:
        """Look at a function that starts for the first time. None if no call of it need be heard of."""
        code, source = frame.f_code, self.sites.source(frame)
        if code.co_name == "__del__" or (code.co_qualname in PATCHERS and not source.recorded):
            # A finalizer runs when the collector likes, and what it closes was leaked all the same.
            return Function(frame, 0, Name(source.module, "", code.co_name), "")
        generated = code.co_name == "__init__" and is_generated(code.co_filename)
        if not (source.recorded or source.library or generated):
            return None
        if not naming.may_be_event(frame, source, self.named.functions):
            return None
        if source.library and self.project.libraries and code.co_name not in self.mentioned:
            self.unmentioned.setdefault(code.co_name, []).append(id(code))
            return None
        first = argument(frame, code.co_varnames[0]) if code.co_argcount else None
        holder = naming.holder_of(frame, first)
        if generated:
            source = (holder and naming.source_of(holder, self.project)) or source
        if not (source.recorded or (source.library and self._is_followed(frame, holder))):
            return None
        sparse = self.project.sparse and source.recorded and not source.only
        if sparse and self._is_alias(frame, holder):
            sparse = False
        elif sparse and not self._may_be_named(frame, holder):
            self.unnamed.add(id(code))
            return None
        if function := self._event(frame, source, holder):
            by_class = self._is_needed if sparse and function.receiver else None
            function.wanted = self.libraries.wants if source.library else by_class
        return function

    def as_caller(self, frame: FrameType) -> Function | None:
        """Look at one of the `unnamed`, now that a recorded call runs within it."""
        code = frame.f_code
        self.unnamed.discard(id(code))
        holder = naming.holder_of(frame, argument(frame, code.co_varnames[0]) if code.co_argcount else None)
        if function := self._event(frame, self.sites.source(frame), holder):
            function.wanted = lambda *_: False
        return function

    def _event(self, frame: FrameType, source: Source, holder: type | None) -> Function | None:
        if not (found := naming.of_python(frame, source, holder, self.project)):
            return None
        name, first = found
        event = (
            self.classes.event_on(holder, name) if holder and not first else self.sites.number("event", *name)
        )
        function = Function(frame, event, name, first)
        function.reader = self.arguments.reader(frame, holder, bool(function.receiver or function.of_class))
        return function

    def _is_followed(self, frame: FrameType, holder: type | None) -> bool:
        """Whether a rule names this library's function or its class, or its objects hold something."""
        if holder is None:
            return frame.f_code.co_name in self.named.functions
        if self.project.libraries and any(map(naming.is_stateful, naming.family(holder))):
            return True
        return bool(self.named.events and self.named.of(naming.relatives(holder)))

    def _may_be_named(self, frame: FrameType, holder: type | None) -> bool:
        name = frame.f_code.co_name
        if name in self.named.functions or holder is None:
            return name in self.named.functions
        if name in ENDS or name in ENTERS or name == "__init__":
            return True
        return EVERY in self.named.functions and EVERY in self.named.of(naming.relatives(holder))

    def _is_alias(self, frame: FrameType, holder: type | None) -> bool:
        """Whether a rule names it by another name, as after `close = shutdown`."""
        space = frame.f_globals if holder is None else vars(holder)
        others = map(space.get, self.named.functions.intersection(space) - {frame.f_code.co_name})
        return any(type(each) is FunctionType and each.__code__ is frame.f_code for each in others)

    def _is_needed(self, frame: FrameType, function: Function) -> bool:
        needed = self.classes.of(type(function.receiver_in(frame))).needed
        return frame.f_code.co_name in needed or function.name.function in needed
