"""Where in the user's code a call came from."""

from collections.abc import Callable
from types import CodeType, FrameType

from ...verbs import ENTERS, EXITS
from .bytecode import VARARGS, Body
from .classes import ENDS
from .project import PASSING, Project, Source


class Sites:
    def __init__(self, project: Project, number: Callable[..., int]) -> None:
        self.project = project
        self.number = number
        self.known: dict[int, int] = {}
        """By an instruction's address: a code object holds its instructions, so the sum is theirs alone."""
        self.lines: dict[int, int] = {}
        """The same for any line of the project's, even one that `caller` passes over."""
        self.codes: dict[int, CodeType] = {}
        """Held so that their addresses stay theirs."""
        self.blocks: dict[int, list[range]] = {}
        self.stored: dict[int, tuple[str, ...]] = {}
        """The attributes that a test's code assigns to, which is one way to replace a method."""

    def source(self, frame: FrameType) -> Source:
        return self.project.source(frame.f_code.co_filename, frame.f_globals)

    def caller(self, frame: FrameType | None, constructs: bool = False) -> FrameType | None:
        """The nearest one that can be mended: past decorators, `with` methods and other libraries."""
        while frame is not None and id(frame.f_code) + frame.f_lasti not in self.known:
            source = self.source(frame)
            if source.module.startswith(("pluggy", "_triage_agent")) and frame.f_code.co_filename != PASSING:
                return None  # Only the test runner's own frames lie beyond.
            # A fixture may wrap a constructor or a factory, to close all that it makes.
            wraps = source.recorded or (source.test and constructs)
            if not _passes_on(frame.f_code, constructs) if wraps else source.local:
                break
            frame = frame.f_back
        return frame

    def of(self, frame: FrameType | None, constructs: bool = False) -> int:
        if (frame := self.caller(frame, constructs)) is None:
            return 0
        code = frame.f_code
        key = id(code) + frame.f_lasti
        if key not in self.known:
            self.known[key] = self.at(frame)
        return self.known[key]

    def at(self, frame: FrameType) -> int:
        """This very frame's line."""
        code = frame.f_code
        if site := self.lines.get(key := id(code) + frame.f_lasti):
            return site
        source = self.source(frame)
        self.codes[id(code)] = code
        if source.test and id(code) not in self.stored:
            self.stored[id(code)] = (*sorted({*Body(code).stored_attributes(ENDS)}),)
        function = code.co_qualname.partition(".<locals>.<")[0].replace(".<locals>", "")
        place = f"{source.path}:{frame.f_lineno} {function}"
        return self.lines.setdefault(key, self.number("site", place, self.stored.get(id(code))))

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


def _passes_on(code: CodeType, constructs: bool) -> bool:
    wrapper = code.co_qualname.endswith(f"<locals>.{code.co_name}") and code.co_flags & VARARGS
    return bool(wrapper) or (not constructs and (code.co_name in ENTERS or code.co_name in EXITS))
