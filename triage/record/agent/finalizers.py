"""Tells the `close` that io's C finalizer makes from one that the program makes."""

import gc
from _io import _IOBase
from types import FrameType

WRAPPERS = 2
"""A text wrapper holds a buffer, which holds the raw stream."""


def is_finalizing(thing: object, frame: FrameType) -> bool:
    if not issubclass(type(thing), _IOBase):
        return False
    streams, caller = [thing], frame.f_back
    # Searching the heap is slow, and needless where the caller names the method or ends a `with` block.
    written = caller and (frame.f_code.co_name in caller.f_code.co_names or "exit" in caller.f_code.co_name)
    for _ in range(0 if written or frame.f_code.co_name != "close" else WRAPPERS):
        outer = [each for each in gc.get_referrers(streams[-1]) if type(each).__module__ == "_io"]
        if not outer:
            break
        streams.append(outer[0])
    return any(map(is_marked, streams))


def is_marked(stream: object) -> bool:
    """The finalizer sets this attribute first. A stream's own `__getattr__` must not hear of the question."""
    try:
        return object.__getattribute__(stream, "_finalizing") is True
    except AttributeError:
        return False
