"""The words that the recorder adds to a call, for a check. docs/recording.md lists them."""

from collections import defaultdict
from urllib.parse import unquote

import numpy as np

from triage.arrays import Bools
from triage.rules.index import per_log
from triage.traces.log import Log


@per_log
def _codes(log: Log) -> dict[str, dict[str, list[int]]]:
    codes: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for code, text in enumerate(log.marks):
        for word in text.split():
            key, _, value = word.partition("=")
            codes[key][unquote(value)].append(code)
    return codes


def values(log: Log, key: str) -> dict[str, list[int]]:
    """Each `value` of a mark `key=value`, with the indexes in `log.marks` that have it."""
    return _codes(log).get(key, {})


def marked(log: Log, key: str, value: str = "") -> Bools:
    codes = values(log, key).get(value)
    return np.zeros(len(log), bool) if log.mark is None or not codes else np.isin(log.mark, codes)
