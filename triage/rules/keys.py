"""Scopes. Each gives every call a key, and a rule relates only calls of one trace that have the same key."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias, get_args

if TYPE_CHECKING:  # `triage --help` names the scopes, and must not wait for numpy.
    from triage.arrays import Ints
    from triage.traces.log import Log

Scope: TypeAlias = Literal["trace", "object", "owner", "thread", "argument"]
"""A scope's name, as files and the API spell it."""
SCOPES: tuple[Scope, ...] = get_args(Scope)


class ByTrace:
    """All the calls of a trace belong together."""

    unit: ClassVar[str] = "trace"
    counts_calls: ClassVar[bool] = False
    """Whether a rule's triggers are counted one by one, and not by that unit."""
    preposition: ClassVar[str] = "in"
    column: ClassVar[str] = ""
    """The column of the log that holds the keys."""
    by_object: ClassVar[bool] = False
    """Whether a key stands for one object, so that its class and its whole life can be asked for."""
    reaches_owner: ClassVar[bool] = False
    """Whether a call is also related to those whose key is its object's owner."""
    by_argument: ClassVar[bool] = False
    """Whether a key stands for one argument of an object's calls. A call without one stands for all."""
    is_portable: ClassVar[bool] = True
    """Whether a tool that reads Declare or LTL could tell the calls apart like this."""

    @property
    def is_one_object(self) -> bool:
        return self.by_object and not self.reaches_owner

    def keys(self, log: Log, positions: Ints) -> Ints:
        """Return each call's key, or NONE for a call that takes no part."""
        import numpy as np

        from triage.traces.log import NONE

        if self.column and (keys := getattr(log, self.column)) is not None:
            return np.asarray(keys[positions], np.int64)
        return np.full(len(positions), NONE if self.by_object else 0, np.int64)

    def ending(self, of_class: str) -> str:
        """Return the end of a rule's sentence."""
        return f", in the same {self.unit}" + (of_class and f", for calls on a {of_class}")


class ByObject(ByTrace):
    unit, preposition, column, by_object = "object", "on", "object", True

    def ending(self, of_class: str) -> str:
        return f", on the same {of_class or self.unit}"


class ByOwner(ByObject):
    reaches_owner, is_portable = True, False

    def ending(self, of_class: str) -> str:
        return f"{super().ending(of_class)} or its owner"


class ByThread(ByTrace):
    """A task or a greenlet counts as a thread. One careless call says little of all the others on it."""

    unit, column, counts_calls, is_portable = "thread", "thread", True, False


class ByArgument(ByObject):
    """The recorder gives one argument another number on each object, so no key spans two objects."""

    unit, preposition, column, by_argument, is_portable = "argument", "for", "argument", True, False

    def ending(self, of_class: str) -> str:
        return ", with the same argument" + (of_class and f", for calls on a {of_class}")


SCOPE: dict[Scope, ByTrace] = dict(
    zip(SCOPES, (ByTrace(), ByObject(), ByOwner(), ByThread(), ByArgument()), strict=True)
)
