"""Which code is recorded, which only calls it, and how its files are named."""

import os
import sys
from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from ..suite_files import TEST_FOLDERS, identity_of, is_test
from ..unmocked import real
from .named import Named

RUNNERS = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "unittest", "coverage", "_triage_agent"}
PASSING = "<triage: importlib._bootstrap>"
"""The file of our frames between a caller and its callee. `warnings` passes over a name with these words."""
AGENT_FILES = ("<triage>", PASSING)


class Source(NamedTuple):
    module: str
    path: str
    """Relative to the project, or else to the folder that it was imported from."""
    recorded: bool
    local: bool
    """The project's own code, or anyone's tests."""
    runner: bool
    test: bool = False
    library: bool = False
    """Whether it is an installed library's, of which only the calls that the project makes can be events."""
    only: frozenset[str] | None = None
    """If it is recorded only for a pack, the names that the pack has rules on."""

    @property
    def own(self) -> bool:
        """Whether it is the project's own code, and no test."""
        return self.local and not self.test


_NO_SOURCE = Source("", "", False, False, False)


def is_generated(filename: str) -> bool:
    return filename.startswith("<") and not filename.startswith("<frozen")


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


class Project:
    def __init__(
        self,
        root: str,
        own: dict[str, str],
        packages: list[str],
        packs: dict[str, list[str]],
        calls: bool,
        named: Sequence[str] = (),
    ) -> None:
        self.root = identity_of(root)
        self.standard_library = identity_of(real.split(os.__file__)[0]) or ()
        self.own = own
        """Each top-level package of the project, and the folder that holds it."""
        self.packages = packages
        self.packs = packs
        """For each library with a pack, the names of its classes and functions that the pack has rules on."""
        self.calls = calls
        """Whether all the project's calls are recorded, and not only what the rules and the packs name."""
        self.named = Named(named)
        self.sparse = not calls and bool(named)
        self.libraries = calls and not packages
        """Whether the project's calls on libraries' objects are recorded, though no rule names them."""
        self.sources: dict[str, Source] = {}
        self.ways: dict[str, list[str] | None] = {}
        """By a folder, its path from the project's root, if it lies there."""

    def names(self, module: object) -> bool:
        """Whether the user asked for this module. `_sqlite3` is the C half of `sqlite3`."""
        if not isinstance(module, str):
            return False
        spellings = (f"{module}.", f"{module.lstrip('_')}.")
        return any(name.startswith(f"{package}.") for package in self.packages for name in spellings)

    def source(self, filename: str, namespace: dict[str, Any]) -> Source:
        if filename not in self.sources:
            self.sources[filename] = self._source(filename, namespace)
        return self.sources[filename]

    def source_of_function(self, function: Any) -> Source:
        """Anything that is no Python function or method has an empty one."""
        plain = function.__func__ if type(function) is MethodType else function
        if type(plain) is not FunctionType:
            return _NO_SOURCE
        return self.source(plain.__code__.co_filename, plain.__globals__)

    def _source(self, filename: str, namespace: dict[str, Any]) -> Source:
        module = str(getattr(namespace.get("__spec__"), "name", None) or namespace.get("__name__"))
        top = module.partition(".")[0]
        if is_generated(filename):
            return Source(module, "", False, False, top in RUNNERS)
        name = real.split(str(namespace.get("__file__")) if filename.startswith("<") else filename)[1]
        if module in ("__main__", "__mp_main__"):
            module = name.removesuffix(".py")
        parts = None if filename.startswith("<") else self._inside(filename)
        local = parts is not None or top in self.own
        if parts is None:
            # An installed copy of the project is named like its source.
            folders = module.split(".")[: None if name == "__init__.py" else -1]
            parts = [*filter(None, [self.own.get(top)]), *folders, name]
        test = (local or top not in RUNNERS) and is_test(parts, filename)
        recorded = self.names(module) if self.packages else local
        if test:
            # A test double is recorded for a name that lies within the tests, and not for one above them.
            named = (each.split(".") for each in self.packages if f"{module}.".startswith(f"{each}."))
            recorded = any(TEST_FOLDERS & {*each} or each == module.split(".") for each in named)
        recorded &= self.calls or self.sparse
        only = frozenset(self.packs[top]) if top in self.packs and not (recorded or local or test) else None
        runner = top in RUNNERS and not local
        recorded, local = recorded or bool(only), local or test
        foreign = not (recorded or local or runner or is_standard(module) or top.startswith("pytest_"))
        library = foreign and (self.libraries or bool(self.named.events))
        return Source(module, "/".join(parts), recorded, local, runner, test, library, only)

    def _inside(self, filename: str) -> list[str] | None:
        """The path from the project's root, unless an environment lies on the way."""
        folder, name = real.split(real.normpath(filename))
        above = self._way_to(folder)
        return None if above is None else [*above, name]

    def _way_to(self, folder: str) -> list[str] | None:
        if folder in self.ways:
            return self.ways[folder]
        name, identity = real.split(folder)[1], identity_of(folder or ".")
        installed = name in ("site-packages", "dist-packages") or identity == self.standard_library
        if identity == self.root:
            way: list[str] | None = []
        elif not name or installed or identity_of(real.join(folder, "pyvenv.cfg")):
            way = None
        else:
            way = self._inside(folder)
        if real.isabs(folder):  # A relative one is another after `chdir`.
            self.ways[folder] = way
        return way
