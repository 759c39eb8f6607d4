"""The calls that are under way, apart for each thread and each greenlet."""

from collections.abc import Callable, Iterator
from threading import local
from typing import Any
from weakref import WeakKeyDictionary


class Stack:
    def __init__(self, numbers: Iterator[int], green: bool = False) -> None:
        self.calls: list[Any] = []
        self.phase = 0
        """IN_FIXTURE while it sets a test up or tears it down."""
        self.young: set[int] | None = None
        self.closed: tuple[int, int] | None = None
        """The address and the class of the closed object that a C call is running on."""
        # Last, since the hook may hear of this call, and then looks at the others.
        self.number, self.green = next(numbers), green


class Thread(Stack, local):
    pass


class Greenlets:
    """Stands in for a Thread once the program has loaded greenlet, since each look-up costs more."""

    def __init__(self, thread: Thread, numbers: Iterator[int], current: Callable[[], Any]) -> None:
        stacks: WeakKeyDictionary[object, Stack] = WeakKeyDictionary()

        def stack() -> Stack:
            if (running := current()).parent is None:
                return thread
            return stacks.get(running) or stacks.setdefault(running, Stack(numbers, green=True))

        vars(self)["stack"] = stack

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stack(), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.stack(), name, value)
