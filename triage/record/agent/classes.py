"""What is worked out once about the class of a receiver."""

from collections.abc import Callable
from typing import NamedTuple
from weakref import ref

from ...verbs import ENDS
from ..layout import Class, Name
from .named import EVERY
from .naming import is_stateful, recorded_module, short, source_of
from .project import Project, is_standard


class Known(NamedTuple):
    number: int
    described: Class
    is_followed: bool
    """Whether the project's calls of its methods are recorded where a library defines them."""
    needed: set[str]
    """The methods that are recorded where only what the rules name is."""
    events: dict[Name, int]
    """Those of its static and class methods."""
    watch: object
    """Forgets the rest when the class is gone."""


class Classes:
    def __init__(self, project: Project, number: Callable[..., int]) -> None:
        self.project, self.number = project, number
        self.known: dict[int, Known] = {}

    def of(self, kind: type) -> Known:
        address, known = id(kind), self.known
        if address not in known:
            described, named = self._describe(kind), self.project.named
            asked = named.of(base.__name__ for base in kind.__mro__)
            needed = asked | named.of_lookalikes({name for base in kind.__mro__ for name in vars(base)})
            # Blame goes to whoever made an object, or left open the object that keeps it.
            needed |= {"__init__", *ENDS} if needed or described.closable else set()
            needed |= {name for base in kind.__mro__ for name in vars(base)} if EVERY in asked else set()
            is_followed = bool(asked) or (self.project.libraries and is_stateful(kind))
            watch = ref(kind, lambda _: known.pop(address, 0))
            known[address] = Known(
                self.number("class", *described), described, is_followed, needed, {}, watch
            )
        return known[address]

    def event_on(self, kind: type, name: Name) -> int:
        """Return the event for a static or class method that is called on this class, and note the class."""
        known = self.of(kind)
        if name not in known.events:
            owner, lineage, _ = known.described.deriving(f"{name.module}.{name.owner}") or ("", (), ())
            home = (lineage[0].removesuffix(f".{owner}"), owner) if owner else name[:2]
            known.events[name] = self.number("event", *home, name.function)
            self.number("on class", known.events[name], known.number)
        return known.events[name]

    def _describe(self, kind: type) -> Class:
        bases = kind.__mro__[:-1]
        recorded = [base for base in bases if recorded_module(base, self.project)]
        doubles = [base for base in bases if base not in recorded and self._is_from(base, "test")]
        recorded = recorded or [base for base in bases if self._is_from(base, "library")]
        names = {name for base in bases if base not in doubles for name in vars(base) if type(name) is str}
        public = (name for name in names if not name.startswith("_") or name in self.project.named.functions)
        methods = sorted({*public, *ENDS & names})
        return Class(
            self._lineage(kind),
            tuple((short(base), self._lineage(base), (*map(str, vars(base)),)) for base in recorded),
            any(hasattr(vars(base).get("__init__"), "__code__") for base in recorded),
            not ENDS.isdisjoint(names),
            tuple(methods),
            tuple(name for name in methods if any(name in vars(double) for double in doubles)),
        )

    def _lineage(self, kind: type) -> tuple[str, ...]:
        return tuple(self.qualified(base) for base in kind.__mro__[:-1])

    def qualified(self, kind: type) -> str:
        module = recorded_module(kind, self.project) or str(kind.__module__)
        module = module.lstrip("_") if is_standard(module) and module != "__main__" else module
        return f"{module}.{short(kind)}".replace(" ", "_")

    def _is_from(self, kind: type, sort: str) -> bool:
        """`sort` is a field of `Source`."""
        return getattr(source_of(kind, self.project), sort, False)
