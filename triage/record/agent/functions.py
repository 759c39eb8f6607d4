"""What is worked out once about a recorded function."""

import sys
from collections.abc import Callable
from types import FrameType

from ...verbs import ENDS, ENTERS, OPENING
from .. import layout
from ..layout import Name
from .arguments import Reader
from .bytecode import ASYNC_GENERATOR, COROUTINE, GENERATOR, Body, argument
from .doubles import PATCHERS
from .naming import First
from .project import is_standard


class Function:
    """A finalizer or a patcher has no event."""

    def __init__(self, frame: FrameType, event: int, name: Name, first: First) -> None:
        code, body = frame.f_code, Body(frame.f_code)
        self.event, self.name = event, name
        self.receiver = code.co_varnames[0] if first == "receiver" and code.co_argcount else ""
        self.of_class = code.co_varnames[0] if first == "class" and code.co_argcount else ""
        self.constructs = code.co_name == "__init__"
        self.method: object = event if self.constructs else name.function
        """The same for an override."""
        self.flags = layout.CONSTRUCTS if self.constructs else 0
        self.opens = name.function in (*OPENING, *ENTERS)
        self.patches = code.co_qualname in PATCHERS and not event
        self.may_finalize = code.co_name in ENDS or code.co_name == "flush"
        self.standard = bool(event) and is_standard(name.module)
        self.start = body.start()
        generator = code.co_flags & (GENERATOR | ASYNC_GENERATOR)
        self.none = layout.VALUE if generator else layout.VOID if body.is_void() else layout.NULL
        self.awaits = bool(code.co_flags & (COROUTINE | ASYNC_GENERATOR)) or code.co_name == "__await__"
        self.snapshot_lingers = sys.version_info < (3, 13) and body.drops_argument()
        self.wanted: Callable[[FrameType, Function], bool] | None = None
        """Says whether to record a call, if not all are."""
        self.reader: Reader | None = None
        self.block_end: Function | None = None
        """The end of a `with` block, if this generator is under `@contextmanager`."""

    def receiver_in(self, frame: FrameType) -> object:
        return argument(frame, self.receiver) if self.snapshot_lingers else frame.f_locals.get(self.receiver)
