"""How long work says where it is, without knowing who is watching."""

from collections.abc import Callable
from contextvars import ContextVar

Watcher = Callable[[str, float | None], None]
watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(step: str, share: float | None = None) -> None:
    """Name the current step, and the share of it that is done where that is known."""
    if watch := watcher.get():
        watch(step, share)
