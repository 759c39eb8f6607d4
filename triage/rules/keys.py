"""Scopes. Each gives every call a key, and a rule relates only calls of one trace that have the same key."""

from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np

from triage.arrays import Ints
from triage.traces.log import NONE, Log

Scope: TypeAlias = Literal["trace", "object", "owner"]
"""A scope's name, as files and the API spell it."""
SCOPES: tuple[Scope, ...] = get_args(Scope)


class ByTrace:
    """All the calls of a trace belong together."""

    unit: ClassVar[str] = "trace"
    """What a rule's triggers are counted by."""
    preposition: ClassVar[str] = "in"
    by_object: ClassVar[bool] = False
    """Whether a key stands for one object, so that its class and its whole life can be asked for."""
    reaches_owner: ClassVar[bool] = False
    """Whether a call is also related to those whose key is its object's owner."""

    @property
    def is_one_object(self) -> bool:
        return self.by_object and not self.reaches_owner

    def keys(self, log: Log, positions: Ints) -> Ints:
        """Return each call's key, or NONE for a call that takes no part."""
        return np.zeros(len(positions), np.int64)

    def ending(self, of_class: str) -> str:
        """Return the end of a rule's sentence."""
        return f", in the same {self.unit}" + (of_class and f", for calls on a {of_class}")


class ByObject(ByTrace):
    unit, preposition, by_object = "object", "on", True

    def keys(self, log: Log, positions: Ints) -> Ints:
        if log.object is None:
            return np.full(len(positions), NONE, np.int64)
        return log.object[positions].astype(np.int64)

    def ending(self, of_class: str) -> str:
        return f", on the same {of_class or self.unit}"


class ByOwner(ByObject):
    reaches_owner = True

    def ending(self, of_class: str) -> str:
        return f"{super().ending(of_class)} or its owner"


SCOPE: dict[Scope, ByTrace] = {"trace": ByTrace(), "object": ByObject(), "owner": ByOwner()}
