"""Which methods a test has replaced through unittest.mock or pytest's monkeypatch."""

from types import FrameType, ModuleType

from ..layout import REPLACED
from .objects import Objects
from .tape import Tape

PATCHERS = {"_patch.__enter__", "MonkeyPatch.setattr"}


class Doubles:
    def __init__(self, tape: Tape, objects: Objects) -> None:
        self.tape, self.objects = tape, objects
        self.patches: dict[int, dict[str, int]] = {}
        """By a class's address and the name of a method: the address of what took its place."""

    def replaced(self, number: int, name: str) -> None:
        self.tape.fact(REPLACED, number, self.tape.number("name", name))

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
            self.patches.setdefault(id(target), {})[name] = id(vars(target).get(name))
            alive = (watch() for watch in [*self.objects.watches.values()])
            things = [thing for thing in alive if target in type(thing).__mro__]
        for number in filter(None, map(self.objects.find, things)):
            self.replaced(number, name)

    def met(self, thing: object, number: int) -> None:
        for base in type(thing).__mro__:
            for name, replacement in [*self.patches[id(base)].items()] if id(base) in self.patches else ():
                if id(vars(base).get(name)) == replacement:
                    self.replaced(number, name)
                else:
                    self.patches[id(base)].pop(name, None)
