"""Which code is recorded, which only calls it, and how its files are named."""

import os
import sys
from os import stat
from os.path import basename, join, normpath, split
from typing import Any, NamedTuple

RUNNERS = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "unittest", "coverage", "_triage_agent"}
TEST_FOLDERS = {"test", "tests"}
TEST_FILES = {"conftest.py", "test.py", "tests.py", "setup.py", "noxfile.py"}


class Source(NamedTuple):
    module: str
    path: str
    """Relative to the project, or else to the folder that it was imported from."""
    recorded: bool
    local: bool
    """The project's own code, or anyone's tests."""
    runner: bool


def is_test(parts: list[str]) -> bool:
    name = parts[-1]
    named = name in TEST_FILES or name.startswith("test_") or name.endswith("_test.py")
    return named or not TEST_FOLDERS.isdisjoint(parts)


def is_generated(filename: str) -> bool:
    return filename.startswith("<") and not filename.startswith("<frozen")


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


class Project:
    def __init__(self, root: str, own: dict[str, str], packages: list[str]) -> None:
        self.root = _identity(root)
        self.standard_library = _identity(split(os.__file__)[0]) or ()
        self.own = own
        """Each top-level package of the project, and the folder that holds it."""
        self.packages = packages
        self.sources: dict[str, Source] = {}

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

    def _source(self, filename: str, namespace: dict[str, Any]) -> Source:
        module = str(getattr(namespace.get("__spec__"), "name", None) or namespace.get("__name__"))
        top = module.partition(".")[0]
        if is_generated(filename):
            return Source(module, "", False, False, top in RUNNERS)
        name = basename(str(namespace.get("__file__")) if filename.startswith("<") else filename)
        if module in ("__main__", "__mp_main__"):
            module = name.removesuffix(".py")
        parts = None if filename.startswith("<") else self._inside(filename)
        local = parts is not None or top in self.own
        if parts is None:
            # An installed copy of the project is named like its source.
            folders = module.split(".")[: None if name == "__init__.py" else -1]
            parts = [*filter(None, [self.own.get(top)]), *folders, name]
        recorded = (self.names(module) if self.packages else local) and not is_test(parts)
        return Source(
            module, "/".join(parts), recorded, local or is_test(parts), top in RUNNERS and not local
        )

    def _inside(self, filename: str) -> list[str] | None:
        """The path from the project's root, unless an environment lies on the way."""
        parts: list[str] = []
        folder = normpath(filename)
        while (identity := _identity(folder or ".")) != self.root:
            folder, name = split(folder)
            installed = name in ("site-packages", "dist-packages") or identity == self.standard_library
            if not name or installed or _identity(join(folder, name, "pyvenv.cfg")):
                return None
            parts.insert(0, name)
        return parts or None


def _identity(path: str) -> tuple[int, int] | None:
    """The same through any link."""
    try:
        found = stat(path)
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino
