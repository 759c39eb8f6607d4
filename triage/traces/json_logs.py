"""The message and the level of a record that a logging library wrote as JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from triage.io.delimited import key
from triage.traces.columns import USUAL

# Keys are in lower case. Serilog's templates need no mining, so they come before its rendered messages.
_MESSAGES = ("@mt", "messagetemplate", "@m", "@message", "renderedmessage", "short_message", "textpayload")
_PERHAPS_MESSAGES = ("body", "m", "log", "text", "line", "_raw")
_LEVEL = re.compile(r"(?:log\.?|record\.|@)?(?:level|lvl|severity)(?:[_.]?(?:name|text|no|number))?|@l")
_PERHAPS_LEVELS = {"priority": r"\d", "l": "[A-Za-z]+", "s": "[A-Z]"}
"""Other programs use these keys for other things, so they count only with such a text."""
_NAMES_CODE = {"method", "function", "name", "taskname", "activityid"}
"""Beside a message, these fields are about the code that logged it, or the request, and name no event."""
_BESIDE_A_LEVEL = {"action", "operation", "operationname", "task", "step"}
_BETWEEN_RECORDS = re.compile(r"[\s,\[]*")
_SAMPLE = 50
_DECODER = json.JSONDecoder(strict=False)


def flat(record: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """Return the fields by their paths in lower case, such as `log.level`, with the outer ones first."""
    fields = {name.lower(): value for name, value in record.items() if not isinstance(value, dict)}
    for name, value in record.items():
        if isinstance(value, dict) and depth > 1:
            fields |= {f"{name.lower()}.{path}": inner for path, inner in flat(value, depth - 1).items()}
    return fields


def fields_of(line: str) -> dict[str, Any]:
    """Return the fields of the record that starts a line, which may have a comma too many."""
    return flat(_DECODER.raw_decode(line[:-2] + "}" if line.endswith(",}") else line)[0])


def message(fields: dict[str, Any]) -> str | None:
    texts = [name for name, value in fields.items() if isinstance(value, str)]
    names = [name for name in texts if name in ("msg", "message")]
    names += [name for name in _MESSAGES if name in texts]
    if not names and not _event_keys(fields):
        names = [name for name in texts if name.endswith((".msg", ".message"))]
        names += [name for name in _PERHAPS_MESSAGES if name in texts]
    return fields[names[0]] if names else None


def level(fields: dict[str, Any]) -> tuple[str, str]:
    """Return the key and the value of the level. GELF counts its `level` as syslog counts a `priority`."""
    texts = ((name, text, fields.get(name)) for name, text in _PERHAPS_LEVELS.items())
    perhaps = (name for name, text, value in texts if isinstance(value, str) and re.fullmatch(text, value))
    name = next(chain(filter(_LEVEL.fullmatch, fields), perhaps), "")
    return "priority" if "short_message" in fields else name, str(fields.get(name, ""))


def _event_keys(fields: dict[str, Any]) -> set[str]:
    return {key(name) for name, value in fields.items() if value not in (None, "")} & {*USUAL["event"]}


def is_log(head: str) -> bool:
    """Whether most of the first records have a message, and no field that names their event."""

    def is_message(fields: dict[str, Any]) -> bool:
        events = _event_keys(fields) - _NAMES_CODE - (_BESIDE_A_LEVEL if level(fields)[0] else set())
        return message(fields) is not None and not events

    found = [is_message(flat(record)) for record in _first_records(head)]
    return 2 * sum(found) >= len(found) > 0


def _first_records(head: str) -> Iterator[dict[str, Any]]:
    at = 0
    with suppress(ValueError, RecursionError):
        for _ in range(_SAMPLE):
            record, at = _DECODER.raw_decode(head, _BETWEEN_RECORDS.match(head, at).end())  # type: ignore[union-attr]
            if isinstance(record, dict):
                yield record
