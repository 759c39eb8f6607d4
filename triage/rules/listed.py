"""A rule as a file lists it, with what a check needs beside it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from triage.errors import TriageError
from triage.rules.rule import KINDS, SCOPES, Rule, Scope


class Known(NamedTuple):
    """Where a rule was already broken when it was exported. No line, so that edits do not move it."""

    test: str
    function: str


@dataclass(frozen=True)
class Listed:
    rule: Rule
    scope: Scope | None = None
    known: frozenset[Known] = frozenset()
    conditional: bool = False
    """Its source limits it by conditions on data, which a log does not have."""


class RuleFile(NamedTuple):
    listed: list[Listed]
    left_out: list[str]
    """The file's templates that are none of the four kinds."""


def from_fields(fields: Mapping[str, Any], where: str) -> Listed:
    """From a rule as the JSON export spells it."""
    for field in Rule._fields:
        if not fields.get(field) or not isinstance(fields[field], str):
            raise TriageError(f"{where}: the rule has no `{field}`")
    kind, scope = fields["kind"].strip().lower(), str(fields.get("scope") or "").strip().lower()
    if kind not in KINDS:
        raise TriageError(f"{where}: the kind is {fields['kind']!r}; use one of {', '.join(KINDS)}")
    if scope and scope not in SCOPES:
        raise TriageError(f"{where}: the scope is {scope!r}; use {' or '.join(SCOPES)}, or leave it empty")
    try:
        known = frozenset(Known(str(one["test"]), str(one["function"])) for one in fields.get("known", ()))
    except (TypeError, KeyError):
        raise TriageError(f"{where}: `known` must be a list, each item with a test and a function") from None
    return Listed(Rule(kind, fields["first"], fields["then"]), cast(Scope, scope) or None, known)


def parse_json(text: str | bytes, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TriageError(f"{where}: not valid JSON: {error}") from None
