"""Packs: rules that come with a library, or with us for the standard library.

The pytest plugin reads this before any test runs, so the heavier imports wait until there is a log.
"""

import tomllib
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.rules.listed import Listed

GROUP = "rule_triage.packs"


class Pack(NamedTuple):
    name: str
    place: str
    """Its package and its file there, as in `shop:rules.toml`."""

    @property
    def library(self) -> str:
        """The package that it is about, as `import` names it."""
        return self.name if self is STDLIB else self.place.partition(":")[0].partition(".")[0].strip()

    @property
    def path(self) -> Path:
        package, _, file = (part.strip() for part in self.place.partition(":"))
        top, *below = package.split(".")
        # For a top-level name this runs none of the package's code.
        spec = find_spec(top) if all(map(str.isidentifier, (top, *below))) else None
        folders = spec and (spec.submodule_search_locations or [str(Path(spec.origin or "").parent)])
        if not folders or not file.endswith(".toml") or Path(file).name != file:
            raise TriageError(
                f"the pack {self.name!r} is {self.place!r}, which is not an installed package and a file "
                "in it, as in 'shop:rules.toml'"
            )
        paths = [Path(folder, *below, file) for folder in folders]
        return next(filter(Path.is_file, paths), paths[0])

    def text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise TriageError(f"{self.path}: cannot read the pack {self.name!r}: {cause}") from None

    def rules(self) -> list["Listed"]:
        """Without known violations, which were those of the library's own tests."""
        from triage.rules import toml_file

        listed = toml_file.read(self.text(), str(self.path)).listed
        return [replace(one, known=frozenset(), pack=self.library) for one in listed]

    def names(self) -> list[str]:
        """Every word of its events' names and classes, among which are those of the classes to record."""
        try:
            entries = tomllib.loads(self.text()).get("rule")
        except tomllib.TOMLDecodeError:
            entries = self.rules()  # which names the line
        return sorted(_words(entries))


STDLIB = Pack("stdlib", "triage.checking:stdlib.toml")


@cache
def installed() -> dict[str, Pack]:
    """By name. No library is imported to find them."""
    shipped = sorted(Pack(point.name, point.value) for point in entry_points(group=GROUP))
    return {pack.name: pack for pack in (*shipped, STDLIB)}


def installed_rules() -> list["Listed"]:
    """A broken pack has none. It stops only a check that asks for it."""
    rules = []
    for pack in installed().values():
        with suppress(TriageError):
            rules += pack.rules()
    return rules


def is_of_library(path: str, pack: str) -> bool:
    """Whether the file belongs to the library that the pack is about, which the pack never blames."""
    return path.removesuffix(".py").partition("/")[0] == pack


def to_record(*, strict: bool = False) -> dict[str, list[str]]:
    """For each library, the names that its pack has rules on. With `strict`, a broken pack is an error."""
    wanted: dict[str, list[str]] = {}
    for pack in installed().values():
        with nullcontext() if strict else suppress(TriageError):
            if pack is not STDLIB:
                wanted[pack.library] = wanted.get(pack.library, []) + pack.names()
    return wanted


def _words(data: object) -> set[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in ("note", "scope")]
    if isinstance(data, list):
        return {word for item in data for word in _words(item)}
    return set(data.split(".")) if isinstance(data, str) else set()
