"""Which code is recorded, which only calls it, and how its files are named."""

import os
import re
import sys
from io import FileIO
from os import listdir, stat
from os.path import basename, join, normpath, split
from typing import Any, NamedTuple

RUNNERS = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "unittest", "coverage", "_triage_agent"}
PASSING = "<triage: importlib._bootstrap>"
"""The file of our frames between a caller and its callee. `warnings` passes over a name with these words."""
AGENT_FILES = ("<triage>", PASSING)
TEST_FOLDERS = {"test", "tests"}
TEST_FILES = {"test.py", "tests.py", "setup.py", "noxfile.py"}
_SOUNDS_OF_TESTS = re.compile(r"^test|tests?(\.py)?$")


class Source(NamedTuple):
    module: str
    path: str
    """Relative to the project, or else to the folder that it was imported from."""
    recorded: bool
    local: bool
    """The project's own code, or anyone's tests."""
    runner: bool
    test: bool = False
    only: frozenset[str] | None = None
    """If it is recorded only for a pack, the names that the pack has rules on."""


def is_test(parts: list[str], filename: str) -> bool:
    """By its name. Within a package, only if there are tests in it: `werkzeug.test` has none."""
    if parts[-1] == "conftest.py" or any(f"_{name}".endswith("_tests") for name in parts):
        return True
    for name in reversed(parts):
        holder = split(filename)[0]
        named = name in TEST_FILES or name == "test" or _names_tests(name)
        if named and (not _identity(join(holder, "__init__.py")) or _holds_tests(filename)):
            return True
        if _SOUNDS_OF_TESTS.search(name) and "site-packages" not in filename and _defines_tests(filename):
            return True
        filename = holder
    return False


def _names_tests(name: str) -> bool:
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))


def _holds_tests(path: str) -> bool:
    try:
        if not path.endswith(".py"):
            return any(name == "conftest.py" or _names_tests(name) for name in listdir(path))
        with FileIO(path) as file:
            return b"def test" in file.readall()
    except OSError:
        return True


def _defines_tests(path: str) -> bool:
    """For a looser name, such as `shoptest/` or `testing/`, which a library's helpers may have too."""
    try:
        if not path.endswith(".py"):
            names = (name for name in listdir(path) if "test" in name and name.endswith(".py"))
            return any(_defines_tests(join(path, name)) for name in names)
        with FileIO(path) as file:
            text = file.readall()
        return bool(
            re.search(rb"def test[_A-Z]", text) and re.search(rb"(?m)^\s*(assert |self\.assert)", text)
        )
    except OSError:
        return False


def is_generated(filename: str) -> bool:
    return filename.startswith("<") and not filename.startswith("<frozen")


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


class Project:
    def __init__(
        self, root: str, own: dict[str, str], packages: list[str], packs: dict[str, list[str]], calls: bool
    ) -> None:
        self.root = _identity(root)
        self.standard_library = _identity(split(os.__file__)[0]) or ()
        self.own = own
        """Each top-level package of the project, and the folder that holds it."""
        self.packages = packages
        self.packs = packs
        """For each library with a pack, the names of its classes and functions that the pack has rules on."""
        self.calls = calls
        """False where only packs are to be checked."""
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
        test = (local or top not in RUNNERS) and is_test(parts, filename)
        recorded = self.names(module) if self.packages else local
        if test:
            # A test double is recorded for a name that lies within the tests, and not for one above them.
            named = (each.split(".") for each in self.packages if f"{module}.".startswith(f"{each}."))
            recorded = any(TEST_FOLDERS & {*each} or each == module.split(".") for each in named)
        recorded &= self.calls
        only = frozenset(self.packs[top]) if top in self.packs and not (recorded or local or test) else None
        runner = top in RUNNERS and not local
        return Source(module, "/".join(parts), recorded or bool(only), local or test, runner, test, only)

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
