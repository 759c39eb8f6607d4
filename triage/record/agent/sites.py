"""Where in the user's code a call came from."""

from collections.abc import Callable
from itertools import takewhile
from operator import attrgetter
from types import CodeType, FrameType
from typing import NamedTuple

from ...verbs import ENDS, ENTERS, EXITS
from .bytecode import VARARGS, Body, argument
from .project import PASSING, Project, Source


class Place(NamedTuple):
    """An instruction that makes a call."""

    text: str
    is_projects: bool
    passes_on: bool


class Sites:
    def __init__(self, project: Project, number: Callable[..., int]) -> None:
        self.project = project
        self.number = number
        self.known: set[int] = set()
        """The instructions that are sites, by address: a code object's, plus the offset in it."""
        self.numbers: dict[object, int] = {}
        """By the address of a test's instruction, or those of the project's instruction and its callers."""
        self.places: dict[int, Place] = {}
        self.codes: dict[int, CodeType] = {}
        """Held so that their addresses stay theirs."""
        self.blocks: dict[int, list[range]] = {}
        self.bodies: dict[int, Body] = {}
        self.called_through: dict[tuple[int, str], list[str]] = {}
        self.stored: dict[int, tuple[str, ...]] = {}
        """The attributes that a test's code assigns to, which is one way to replace a method."""

    def source(self, frame: FrameType) -> Source:
        filename = frame.f_code.co_filename
        return self.project.sources.get(filename) or self.project.source(filename, frame.f_globals)

    def caller(self, frame: FrameType | None, constructs: bool = False) -> FrameType | None:
        """The nearest one that can be mended: past decorators, `with` methods and other libraries."""
        while frame is not None and id(frame.f_code) + frame.f_lasti not in self.known:
            source = self.source(frame)
            if source.module.startswith(("pluggy", "_triage_agent")) and frame.f_code.co_filename != PASSING:
                return None  # Only the test runner's own frames lie beyond.
            # A fixture may wrap a constructor or a factory, to close all that it makes.
            wraps = source.recorded or (source.test and constructs)
            if not passes_on(frame.f_code, constructs) if wraps else source.local:
                break
            frame = frame.f_back
        return frame

    def of(self, frame: FrameType | None, constructs: bool = False) -> int:
        """The site of a call that this frame makes, or 0 if none of the user's code is behind it."""
        if (frame := self.caller(frame, constructs)) is None:
            return 0
        self.known.add(id(frame.f_code) + frame.f_lasti)
        return self.at(frame)

    def at(self, frame: FrameType, here: int = 0) -> int:
        """The site for this very frame's line. One of the project's has a number for each way to it."""
        here = here or id(frame.f_code) + frame.f_lasti
        if site := self.numbers.get(here):
            return site
        first = frame.f_back
        second = first and first.f_back
        third = second and second.f_back
        key = (
            here,
            first and id(first.f_code) + first.f_lasti,
            second and id(second.f_code) + second.f_lasti,
            third and id(third.f_code) + third.f_lasti,
        )
        return self.numbers.get(key) or self._add(frame, key, [*filter(None, (first, second, third))])

    def _add(self, frame: FrameType, key: tuple[int | None, ...], callers: list[FrameType]) -> int:
        code, place = frame.f_code, self._place(frame)
        if self.source(frame).test:
            if id(code) not in self.stored:
                self.stored[id(code)] = (*sorted({*Body(code).stored_attributes(ENDS)}),)
            return self.numbers.setdefault(key[0], self.number("site", place.text, self.stored[id(code)]))
        own = takewhile(attrgetter("is_projects"), [*map(self._place, callers)])
        way = [each.text for each in own if not each.passes_on]
        return self.numbers.setdefault(key, self.number("site", place.text, None, (*way,)))

    def _place(self, frame: FrameType) -> Place:
        code = frame.f_code
        if (here := id(code) + frame.f_lasti) not in self.places:
            self.codes[id(code)], source = code, self.source(frame)
            function = code.co_qualname.partition(".<locals>.<")[0].replace(".<locals>", "")
            text = f"{source.path}:{frame.f_lineno} {function}"
            self.places[here] = Place(text, source.own, passes_on(code, True))
        return self.places[here]

    def object_before(self, frame: FrameType | None, method: str) -> object:
        """The `x` of the `x.method()` or `x.a.b.method()` that the frame is running, or None."""
        if frame is None or method not in (code := frame.f_code).co_names:
            return None
        if (key := (id(code) + frame.f_lasti, method)) not in self.called_through:
            loads = self.bodies.setdefault(id(code), Body(code)).attribute_loads
            earlier = [names for offset, name, names in loads if name == method and offset < frame.f_lasti]
            self.called_through[key] = earlier[-1] if earlier else []
        if not (names := self.called_through[key]):
            return None
        thing = argument(frame, names[0])
        for name in names[1:]:
            try:
                thing = object.__getattribute__(thing, "__dict__")[name]
            except (AttributeError, KeyError):
                return None
        return thing

    def serves_runner(self, frame: FrameType | None) -> bool:
        """Whether pytest, coverage or an import made this call for its own ends."""
        while frame is not None:
            source = self.source(frame)
            if source.local:
                return False
            if source.runner or source.module.startswith(("_frozen_importlib", "zipimport")):
                return True
            frame = frame.f_back
        return False

    def in_with(self, frame: FrameType) -> bool:
        code = frame.f_code
        if id(code) not in self.blocks:
            self.codes[id(code)] = code
            self.blocks[id(code)] = Body(code).with_blocks() if code.co_exceptiontable else []
        return any(frame.f_lasti in block for block in self.blocks[id(code)])


def passes_on(code: CodeType, constructs: bool) -> bool:
    wrapper = code.co_qualname.endswith(f"<locals>.{code.co_name}") and code.co_flags & VARARGS
    return bool(wrapper) or (not constructs and (code.co_name in ENTERS or code.co_name in EXITS))
