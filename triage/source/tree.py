"""Finding call sites and methods in the source folder, and nowhere else."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from triage.source.definitions import Definition, java_definitions, java_types, parsed, python_definitions
from triage.source.site import Site

MAX_FILES = 100_000
MAX_BYTES = 2_000_000
_SKIPPED = {"__pycache__", "node_modules"}
_PYTHON_NAME = re.compile(r"^(?:[ \t]*class|def|async def) (\w+)(?:\(([\w., \[\]]*))?", re.MULTILINE)
_JVM_SUFFIXES = (".java", ".kt", ".scala", ".groovy")


class Place(NamedTuple):
    path: Path
    line: int


class SourceTree:
    """The files under one folder. A search by name finds only what `scan` has reached."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._named: dict[str, list[Path]] = defaultdict(list)
        self._defining: dict[str, list[Path]] = defaultdict(list)
        self._subclasses: dict[str, list[str]] = defaultdict(list)
        self._definitions: dict[Path, list[Definition]] = {}
        self.module = lru_cache(256)(lambda path: parsed(self.text(path)) or ast.Module([], []))
        self.lines = lru_cache(64)(self._read)

    def scan(self) -> Iterator[None]:
        """Index the folder, yielding after each file so that the screen can take keys meanwhile."""
        for path in islice(self._walk(), MAX_FILES):
            self._named[path.name].append(path)
            if path.suffix == ".java":
                self._defining[path.stem].append(path)
            elif path.suffix == ".py":
                for name, bases in dict(_PYTHON_NAME.findall("\n".join(self._read(path)))).items():
                    self._defining[name].append(path)
                    for base in re.findall(r"\w+", bases) if name.lstrip("_")[:1].isupper() else ():
                        self._subclasses[base].append(name)
            yield

    def text(self, path: Path) -> str:
        return "\n".join(self.lines(path))

    def defining(self, name: str) -> list[Path]:
        """The Python files that may define a class or a function of this name."""
        return [path for path in self._defining.get(name, ()) if path.suffix == ".py"]

    def application_files(self, first: Collection[str]) -> list[str]:
        """The Python files that are no tests, by their paths from the root. Those in `first` lead."""
        files = (path for name, paths in self._named.items() if name.endswith(".py") for path in paths)
        names = (path.relative_to(self.root).as_posix() for path in files)
        return sorted(
            (name for name in names if not Site.parse(name).in_tests), key=lambda name: name not in first
        )

    def subclasses(self, name: str) -> list[str]:
        """The classes that may derive from one of this name."""
        return list(dict.fromkeys(self._subclasses.get(name, ())))

    def distance(self, path: Path, packages: list[str]) -> tuple[int, bool, int]:
        """Sorts first the files that lie in these packages, and then the project's code before its tests."""
        parts = (*path.relative_to(self.root).parent.parts, path.stem)
        return -len({*parts} & {*packages}), any("test" in part for part in parts), len(parts)

    def forget(self) -> None:
        """Read files anew, since an editor may have changed them."""
        self.lines.cache_clear()
        self.module.cache_clear()
        self._definitions.clear()

    def place(self, site: str) -> Place | None:
        """Where `Foo.java:41`, `org.x.Foo:41` or `src/db.py:41 Pool.close` is, if exactly one file fits."""
        parsed = Site.parse(site)
        name, line = parsed.path.replace("\\", "/"), parsed.line or 1
        if len(self.lines(self.root / name)) >= line:
            return Place(self.root / name, line)
        as_class = name.partition("$")[0].replace(".", "/")
        for spelling in (name, *(as_class + suffix for suffix in _JVM_SUFFIXES)):
            parts = tuple(spelling.split("/"))
            fitting = [path for path in self._named.get(parts[-1], ()) if self._fits(path, parts)]
            if len(fitting) == 1 and len(self.lines(fitting[0])) >= line:
                return Place(fitting[0], line)
        return None

    def definition(self, event: str) -> tuple[Path, Definition] | None:
        """The method that an event such as `db.Pool.close` or `Pool.take(int)` names."""
        qualified, _, parameters = event.partition("(")
        *outer, name = re.split(r"[.$#:]+", qualified.strip())
        if not outer:
            return None  # A bare `close` could be anybody's.
        owner = outer[-1]
        modules = [path for path in self._defining.get(name, ()) if owner in (path.stem, path.parent.name)]
        classes = [path for word in outer for path in self._defining.get(word, ())]
        found = [
            (path, definition)
            for path in dict.fromkeys(modules + classes)
            for definition in self._defined_in(path)
            if definition.name == name
            and (definition.owner == owner or (not definition.owner and path in modules))
        ]
        types = java_types(parameters.partition(")")[0])

        def fit(pair: tuple[Path, Definition]) -> tuple[int, bool, bool]:
            path, definition = pair
            shared = len({*path.relative_to(self.root).parts, path.stem}.intersection(outer))
            return shared, definition.parameters == types, len(definition.parameters) == len(types)

        return max(found, key=fit, default=None)

    def _walk(self) -> Iterator[Path]:
        for folder, folders, files in os.walk(self.root):
            is_environment = "pyvenv.cfg" in files and Path(folder) != self.root
            folders[:] = sorted(
                name for name in folders if not (is_environment or name[0] == "." or name in _SKIPPED)
            )
            yield from (Path(folder, name) for name in sorted(files))

    def _fits(self, path: Path, parts: tuple[str, ...]) -> bool:
        """Whether one path ends with the other, as when the traces were recorded in another folder."""
        mine = path.relative_to(self.root).parts
        shorter = min(len(mine), len(parts))
        return ".." not in parts and mine[-shorter:] == parts[-shorter:]

    def _defined_in(self, path: Path) -> list[Definition]:
        if path not in self._definitions:
            parse = java_definitions if path.suffix == ".java" else python_definitions
            self._definitions[path] = parse(self.text(path))
        return self._definitions[path]

    def _read(self, path: Path) -> list[str]:
        """Every read passes here. What is outside the folder, huge or no regular file has no lines."""
        try:
            # The first test keeps `resolve` away from other machines' paths, such as \\host\share.
            inside = path.is_relative_to(self.root) and path.resolve().is_relative_to(self.root)
            if inside and path.is_file() and path.stat().st_size <= MAX_BYTES:
                return path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n").split("\n")
        except (OSError, ValueError, RuntimeError):
            pass
        return []
