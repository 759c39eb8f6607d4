"""The pairs that every part of a log is to count, under one numbering of the names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from triage.arrays import Ints, distinct
from triage.mining.propose import Proposal, affordable, codes
from triage.text import counted
from triage.traces.edit import with_names
from triage.traces.log import Log

Pairs: TypeAlias = Iterable[tuple[str, str]]


@dataclass(frozen=True)
class Plan:
    names: Sequence[str]
    first: Ints
    then: Ints
    left_out: str

    @classmethod
    def proposed(cls, proposal: Proposal, min_confidence: float | None) -> "Plan":
        if min_confidence is None:
            proposal = affordable(proposal)
        left_out = (
            f"The log is large, so only the most promising {counted(len(proposal.one), 'pair')} of events "
            "became candidates. --min-confidence X brings back every rule that reaches X (0 for all)."
        )
        return cls._both_ways(
            proposal.names, proposal.one, proposal.other, "" if proposal.whole else left_out
        )

    @classmethod
    def given(cls, occurring: Sequence[str], pairs: Pairs) -> "Plan":
        named = [name for pair in pairs for name in pair]
        names = sorted({*occurring, *named})
        both = codes(named, names)
        return cls._both_ways(names, both[::2], both[1::2], "")

    @classmethod
    def _both_ways(cls, names: Sequence[str], one: Ints, other: Ints, left_out: str) -> "Plan":
        keys = distinct(np.append(one * len(names) + other, other * len(names) + one))
        first, then = np.divmod(keys, len(names))
        return cls(names, first, then, left_out)

    def recoded(self, log: Log) -> Log:
        """The log under this plan's names, which include its own."""
        return log if len(log.names) == len(self.names) else with_names(log, self.names)
