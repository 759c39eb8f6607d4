"""Which methods a test has replaced through unittest.mock or pytest's monkeypatch."""

from collections.abc import Callable
from types import FrameType, ModuleType
from weakref import ref

from .objects import Objects

PATCHERS = {"_patch.__enter__", "MonkeyPatch.setattr"}


class Doubles:
    def __init__(self, objects: Objects, replaced: Callable[[int, str], None]) -> None:
        self.objects, self.replaced = objects, replaced
        self.patches: list[tuple[ref[type], str, int]] = []
        """A class, the name of a method, and the address of what took its place."""

    def patched(self, frame: FrameType) -> None:
        """One of the PATCHERS is about to return."""
        variables = frame.f_locals
        if frame.f_code.co_name == "setattr":
            target, name = variables.get("target"), variables.get("name")
        else:
            target, name = (getattr(variables.get("self"), each, None) for each in ("target", "attribute"))
        if type(name) is not str:
            return
        things = [target]
        if type(target) is ModuleType and callable(vars(target).get(name)):
            self.replaced(0, name)
        if target is not None and issubclass(type(target), type):
            self.patches.append((ref(target), name, id(vars(target).get(name))))
            alive = (watch() for watch in [*self.objects.watches.values()])
            things = [thing for thing in alive if target in type(thing).__mro__]
        for number in filter(None, map(self.objects.find, things)):
            self.replaced(number, name)

    def met(self, thing: object, number: int) -> None:
        for patch in self.patches:
            kind, name, replacement = patch[0](), patch[1], patch[2]
            if kind is None or id(vars(kind).get(name)) != replacement:
                self.patches = [each for each in self.patches if each is not patch]
            elif kind in type(thing).__mro__:
                self.replaced(number, name)
