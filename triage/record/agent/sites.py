"""Where in the user's code a call came from."""

from collections.abc import Callable
from types import CodeType, FrameType

from .bytecode import VARARGS, Body
from .project import Project


class Sites:
    def __init__(self, project: Project, number: Callable[[str, str], int]) -> None:
        self.project = project
        self.number = number
        self.known: dict[int, int] = {}
        """By an instruction's address: a code object holds its instructions, so the sum is theirs alone."""
        self.codes: dict[int, CodeType] = {}
        """Held so that their addresses stay theirs."""
        self.blocks: dict[int, list[range]] = {}

    def of(self, frame: FrameType | None) -> int:
        """The nearest caller that can be mended: past decorators, `with` methods and other libraries."""
        while frame is not None:
            code = frame.f_code
            key = id(code) + frame.f_lasti
            if site := self.known.get(key):
                return site
            source = self.project.source(code.co_filename, frame.f_globals)
            if source.module.startswith(("pluggy", "_triage_agent")):
                break  # Only the test runner's own frames lie beyond.
            if (source.local or source.recorded) and not (source.recorded and _passes_on(code)):
                self.codes[id(code)] = code
                function = code.co_qualname.partition(".<locals>.<")[0].replace(".<locals>", "")
                site = self.known[key] = self.number("site", f"{source.path}:{frame.f_lineno} {function}")
                return site
            frame = frame.f_back
        return 0

    def serves_runner(self, frame: FrameType | None) -> bool:
        """Whether pytest, coverage or an import made this call for its own ends."""
        while frame is not None:
            source = self.project.source(frame.f_code.co_filename, frame.f_globals)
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


def _passes_on(code: CodeType) -> bool:
    wrapper = code.co_qualname.endswith(f"<locals>.{code.co_name}") and code.co_flags & VARARGS
    return bool(wrapper) or code.co_name in ("__enter__", "__exit__", "__aenter__", "__aexit__")
