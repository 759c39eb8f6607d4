"""Tells the calls that the project makes on a library from the library's own inner calls."""

from collections.abc import Callable
from functools import partial
from types import FrameType

from ...verbs import ENDS
from .classes import Classes
from .following import RETURNED, Ending, Watches
from .functions import Function
from .objects import Objects
from .sites import Sites, passes_on

PROJECT, TEST, PASSES_ON, INNER = range(4)
"""Whose code makes a call. A decorator's wrapper and the methods behind `with` only pass one on."""


class Libraries:
    def __init__(
        self,
        sites: Sites,
        objects: Objects,
        classes: Classes,
        watches: Watches,
        made: Callable[[FrameType, Function, object], object],
    ) -> None:
        """`made` is told of each new object that a library's frame returns to the project."""
        self.sites, self.objects, self.classes, self.watches, self.made = (
            sites,
            objects,
            classes,
            watches,
            made,
        )
        self.roles: dict[int, int] = {}
        """By the address of the code."""

    def role(self, frame: FrameType) -> int:
        code = frame.f_code
        if (role := self.roles.get(id(code))) is None:
            source = self.sites.source(frame)
            self.sites.codes[id(code)] = code
            if source.local:
                role = TEST if source.test else PROJECT
            else:
                role = PASSES_ON if source.module == "contextlib" or passes_on(code, False) else INNER
            self.roles[id(code)] = role
        return role

    def caller(self, frame: FrameType | None) -> int:
        while frame is not None:
            if (role := self.role(frame)) != PASSES_ON:
                return role
            frame = frame.f_back
        return INNER

    def counts(self, caller: int, method: str, thing: object) -> bool:
        """Once the project has used an object, a test's calls on it count too, and so does any closing."""
        if caller == PROJECT:
            return thing is None or bool(self.classes.of(type(thing)).is_followed)
        return (caller == TEST or method in ENDS) and bool(self.objects.find(thing))

    def wants(self, frame: FrameType, function: Function) -> bool:
        """Whether to record this call of a library's function."""
        caller, method = self.caller(frame.f_back), function.name.function
        if caller == INNER and method not in ENDS and not function.constructs:
            return False
        thing = function.receiver_in(frame) if function.receiver else None
        if caller == INNER and function.constructs and self.classes.of(type(thing)).is_followed:
            while (back := frame.f_back) and self.role(back) in (PASSES_ON, INNER):
                frame = back
            if back and self.role(back) == PROJECT:
                self.watches.add(frame, partial(self._left_library, function, id(thing), id(type(thing))))
        return self.counts(caller, method, thing)

    def _left_library(self, constructor: Function, address: int, kind: int, ending: Ending) -> None:
        """An object that a factory makes for the project, as `engine.connect()` does, is the project's."""
        frame, how, value = ending
        for thing in (value if type(value) is tuple else [value]) if how == RETURNED else ():
            if (id(thing), id(type(thing))) == (address, kind) and not self.objects.find(thing):
                self.made(frame, constructor, thing)
