"""From files or a log to the pairs worth judging, with their exact counts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from triage.arrays import Ints
from triage.mining.counts import Counts, count
from triage.mining.propose import together
from triage.mining.units import scopes, units
from triage.rules.rule import Scope
from triage.traces.log import Log
from triage.traces.read import Summary, read_log
from triage.traces.reading import Reading


@dataclass(frozen=True)
class Tally:
    names: Sequence[str]
    first: Ints
    then: Ints
    """The pairs are sorted, and each one's reverse is among them."""
    counts: Mapping[Scope, Counts]
    sample: Log
    summary: Summary
    left_out: str = ""


def tally(
    paths: Sequence[Path],
    reading: Reading,
    *,
    pairs: Iterable[tuple[str, str]] | None = None,
    min_confidence: float | None = None,
    scheduler: str | None = None,
) -> Tally:
    log, summary = read_log(paths, reading)
    return replace(tally_log(log, pairs=pairs, min_confidence=min_confidence), summary=summary)


def tally_log(
    log: Log, *, pairs: Iterable[tuple[str, str]] | None = None, min_confidence: float | None = None
) -> Tally:
    if pairs is None:
        keys = together(units(log, "trace"))
    else:
        pairs = list(pairs)
        names = sorted({*log.names, *(name for pair in pairs for name in pair)})
        code = {name: number for number, name in enumerate(names)}
        log = replace(
            log, names=names, event=np.array([code[name] for name in log.names], np.int32)[log.event]
        )
        keys = np.unique(
            np.array(
                [code[a] * len(names) + code[b] for pair in pairs for a, b in (pair, pair[::-1])], np.int64
            )
        )
    first, then = np.divmod(keys, len(log.names))
    counts = {scope: count(log, scope, first, then) for scope in scopes(log)}
    return Tally(log.names, first, then, counts, log, Summary(0, log.traces, len(log), len(log.names)))
