"""A condition on one argument of a call, such as `mode="w"`. A log says only whether each call met it."""

import json
import re
from typing import Any

from triage.errors import TriageError

_CONDITION = re.compile(r'([^\W\d]\w*)=(True|False|0|-?[1-9][0-9]{0,18}|".*")')
ADVICE = 'an event\'s `with` names one parameter and its text, whole number or truth value: { mode = "w" }'


def condition_of(table: Any) -> str:
    """Spell the condition that a file gives as `{ mode = "w" }`."""
    if isinstance(table, dict) and len(table) == 1:
        ((parameter, value),) = table.items()
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
        if _CONDITION.fullmatch(condition := f"{parameter}={text}"):
            return condition
    raise TriageError(ADVICE)


def table_of(condition: str) -> dict[str, Any]:
    """Return the inverse of `condition_of`."""
    parameter, _, text = condition.partition("=")
    return {parameter: json.loads(text if text.startswith('"') else text.lower())}


def is_condition(text: str) -> bool:
    try:
        return bool(_CONDITION.fullmatch(text)) and condition_of(table_of(text)) == text
    except ValueError:
        return False
