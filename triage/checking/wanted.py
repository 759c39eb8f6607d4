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
from triage.errors import TriageError
from triage.record import recording
from triage.rules.values import condition_of

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)+")
_NO_EVENTS = ("of", "note", "scope", "kind", "class", "result", "within", "with")
_ABOUT_NAMED_EVENTS = {"every", "followed-by", "preceded-by", "alternates-with", "balanced-by", "matched-by"}
_ABOUT_NAMED_EVENTS |= {"after", "never", "only", "once", "until", "inside"}
"""The keys of the kinds whose verdicts depend on no other class's events."""


def tape_folder_for(
    rules: Path | None, packages: list[str], *, all_packs: bool = False, everything: bool = False
) -> AbstractContextManager[Path]:
    """Return a folder for the tapes of a run to check against these rules, or against packs alone.

    With `everything`, the run is recorded in full, for a review or for any later check.
    """
    text = rules.read_text(encoding="utf-8-sig", errors="replace") if rules and rules.is_file() else ""
    names_packs = everything or not text or re.search(r"(?m)^[^#\n]*packs", text)
    libraries = packs.to_record(strict=all_packs) if all_packs or names_packs else {}
    root, named = recording.project_root(Path.cwd()), [*events_named(text), *_arguments_named(text, rules)]
    classes = _classes_in_full(text) if named else []
    calls = everything or classes is None
    return recording.tape_folder(root, packages, libraries, calls, [*named, *(classes or ())])


def _classes_in_full(text: str) -> list[str] | None:
    """Return `Class.*` for each class of which every call matters, or None if every call at all may."""
    found = []
    with suppress(ValueError, RecursionError, TypeError, AttributeError, KeyError):
        for table in tomllib.loads(text).get("rule", ()):
            if not table.keys() <= {*_NO_EVENTS, *_ABOUT_NAMED_EVENTS}:
                return None
            if "only" in table:
                owners = {
                    f"{table.get('of', '')}.{name}".rpartition(".")[0] for name in _names(table["after"])
                }
                if table.get("scope", "object") != "object" or any(map(str.islower, owners)):
                    return None
                found += [f"{owner.lstrip('.')}.*" for owner in owners]
        return found
    return None


def events_named(text: str) -> list[str]:
    """Return the names of the rules' events. Outside TOML, any name with a dot is taken for one."""
    with suppress(ValueError, RecursionError, TypeError, AttributeError):
        tables = tomllib.loads(text).get("rule", ())
        return sorted(
            {f"{table.get('of', '')}.{name}".lstrip(".") for table in tables for name in _names(table)}
        )
    return sorted({*_DOTTED_NAME.findall(text)})


def _arguments_named(text: str, rules: Path | None) -> set[str]:
    """Return `name()` for each event whose argument needs a number, and `name(mode="w")` for a condition."""
    found = set()
    with suppress(ValueError, RecursionError, TypeError, AttributeError, KeyError, TriageError):
        for table in _tables(text, rules):
            calls = [one for side in table.values() for one in (side if isinstance(side, list) else [side])]
            given = (one for one in calls if isinstance(one, dict) and "with" in one)
            found |= {f"{one['event']}({condition_of(one['with'])})" for one in given}
            if str(table.get("scope")).strip().lower() == "argument":
                found |= {f"{name}()" for name in _names(table)}
    return found


def _tables(text: str, rules: Path | None) -> Any:
    with suppress(ValueError):
        return tomllib.loads(text).get("rule", ())
    if not rules or not re.search(r"argument|\|=\w+=|\"with\"", text):
        return ()
    from triage.rules.files import read_rule_file
    from triage.rules.listed import rule_fields

    file = read_rule_file(rules)
    return [rule_fields(one.rule) | {"scope": one.scope} for one in file.listed] if file else ()


def _names(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in _NO_EVENTS]
    if isinstance(data, list):
        yield from (name for item in data for name in _names(item))
    elif isinstance(data, str):
        yield data
