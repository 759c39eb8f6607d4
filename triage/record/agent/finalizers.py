"""Tells a `close` that is itself a finalizer, or that io's C finalizer makes, from the program's own."""

import gc
from _io import _IOBase
from types import FrameType, MethodType

from .project import PASSING

WRAPPERS = 2
"""A text wrapper holds a buffer, which holds the raw stream."""


def is_finalizing(thing: object, frame: FrameType) -> bool:
    if gc.is_finalized(thing):
        return True  # Its finalizer has left the work to a task.
    code, caller = frame.f_code, frame.f_back
    while caller and caller.f_code.co_filename == PASSING:
        caller = caller.f_back
    stream = issubclass(type(thing), _IOBase)
    if not stream and getattr(getattr(type(thing), "__del__", None), "__code__", None) is not code:
        return False
    # Searching the heap is slow, and needless where the caller names the method or ends a `with` block.
    written = caller and (
        {code.co_name, "getattr"} & {*caller.f_code.co_names} or "exit" in caller.f_code.co_name
    )
    if not stream:
        return not written and MethodType not in map(type, gc.get_referrers(thing))
    streams = [thing]
    for _ in range(0 if written or code.co_name != "close" else WRAPPERS):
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
