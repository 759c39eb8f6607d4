"""A condition on one argument of a call, such as `mode="w"`. A log says only whether each call met it."""

import json
import re
from typing import Any
from urllib.parse import unquote

import numpy as np

from triage.arrays import Bools, Ints
from triage.errors import TriageError
from triage.rules.index import per_log
from triage.traces.log import Log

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


@per_log
def _outcomes(log: Log) -> list[dict[str, bool]]:
    """Return what each of `log.conditions` says, and then nothing, for NONE."""
    return [
        {unquote(word.removeprefix("!")): not word.startswith("!") for word in text.split()}
        for text in (*log.conditions, "")
    ]


def meets(log: Log, calls: Ints, condition: str) -> Bools:
    """Return for each call whether it is known to have met the condition."""
    if log.condition is None:
        return np.zeros(len(calls), bool)
    return np.array([said.get(condition, False) for said in _outcomes(log)])[log.condition[calls]]


def tested(log: Log, calls: Ints) -> list[str]:
    """Return the conditions that the recorder tested at any of these calls."""
    codes = () if log.condition is None else np.unique(log.condition[calls]).tolist()
    return sorted({condition for code in codes for condition in _outcomes(log)[code]})
