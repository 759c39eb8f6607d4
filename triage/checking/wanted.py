"""What the agent has to record for a file of rules.

The pytest plugin asks before any test runs, when nothing heavy may be imported, so the file is only skimmed.
Whatever is wrong with it is said when it is read for the check.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from triage.checking import packs
from triage.record import recording

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)+")
_NO_EVENTS = ("of", "note", "scope", "kind", "class", "result", "within")


def tape_folder_for(
    rules: Path | None, packages: list[str], *, all_packs: bool = False, everything: bool = False
) -> AbstractContextManager[Path]:
    """Return a folder for the tapes of a run to check against these rules, or against packs alone.

    With `everything`, the run is recorded in full, for a review or for any later check.
    """
    text = rules.read_text(encoding="utf-8-sig", errors="replace") if rules and rules.is_file() else ""
    names_packs = everything or not text or re.search(r"(?m)^[^#\n]*packs", text)
    libraries = packs.to_record(strict=all_packs) if all_packs or names_packs else {}
    root, named = recording.project_root(Path.cwd()), events_named(text)
    return recording.tape_folder(root, packages, libraries, calls=everything or bool(named), named=named)


def events_named(text: str) -> list[str]:
    """Return the names of the rules' events. Outside TOML, any name with a dot is taken for one."""
    with suppress(ValueError, RecursionError, TypeError, AttributeError):
        tables = tomllib.loads(text).get("rule", ())
        return sorted(
            {f"{table.get('of', '')}.{name}".lstrip(".") for table in tables for name in _names(table)}
        )
    return sorted({*_DOTTED_NAME.findall(text)})


def _names(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in _NO_EVENTS]
    if isinstance(data, list):
        yield from (name for item in data for name in _names(item))
    elif isinstance(data, str):
        yield data
