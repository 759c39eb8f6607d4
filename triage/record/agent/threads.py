"""The calls that are under way, apart for each thread and each greenlet."""

from collections.abc import Callable, Iterator
from functools import partial
from threading import local
from typing import Any
from weakref import WeakKeyDictionary


class Stack:
    def __init__(self, numbers: Iterator[int], green: bool = False) -> None:
        self.number, self.green = next(numbers), green
        self.calls: list[Any] = []
        self.phase = 0
        """IN_FIXTURE while it sets a test up or tears it down."""
        self.young: set[int] | None = None
        self.closed: tuple[int, int] | None = None
        """The address and the class of the closed object that a C call is running on."""


class _Thread(local):
    def __init__(self, numbers: Iterator[int]) -> None:
        # The hook may hear of the calls in this method, and then asks for the stack.
        self.stack = _UNUSED
        self.stack = Stack(numbers)


_UNUSED = Stack(iter([0]))


def by_thread(numbers: Iterator[int]) -> Callable[[], Stack]:
    """Return a function that gives the running thread's stack."""
    return partial(getattr, _Thread(numbers), "stack")


def by_greenlet(
    of_thread: Callable[[], Stack], numbers: Iterator[int], current: Callable[[], Any]
) -> Callable[[], Stack]:
    """Return a function that gives the running greenlet's stack, which takes longer."""
    stacks: WeakKeyDictionary[object, Stack] = WeakKeyDictionary()

    def stack() -> Stack:
        if (running := current()).parent is None:
            return of_thread()
        return stacks.get(running) or stacks.setdefault(running, Stack(numbers, green=True))

    return stack
