"""A large input as shares, each a file or a few small ones, and what a worker does with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from triage.errors import TriageError
from triage.mining.counts import Counts, count
from triage.mining.plan import Plan
from triage.mining.propose import Proposal, propose
from triage.mining.sample import sample
from triage.mining.units import batches, scopes
from triage.rules.rule import Scope
from triage.traces import edit
from triage.traces.log import Log
from triage.traces.read import read_part
from triage.traces.reading import Reading
from triage.traces.summary import Summary

SHARE = 16 << 20
"""Small files are read together, up to about this many bytes."""
PACKING = 10
"""About how much gzip shrinks a log."""


@dataclass(frozen=True)
class Share:
    groups: Sequence[list[Path]]
    size: int
    reading: Reading
    folder: Path
    """What relative paths start from, since a worker may run anywhere."""

    def read(self, name_files: bool = False) -> tuple[Log, Summary]:
        # Where it can be, a file is named in messages as the user named it.
        folder = Path() if Path.cwd() == self.folder else self.folder
        logs, summaries = [], []
        for group in self.groups:
            log, summary = read_part([folder / path for path in group], self.reading)
            logs.append(edit.labelled(log, group[0]) if name_files else log)
            summaries.append(summary)
        return edit.join(logs), sum(summaries, Summary())


@dataclass(frozen=True)
class Survey:
    """What the first reading of a share found."""

    summary: Summary
    scopes: tuple[Scope, ...]
    proposal: Proposal | None


def shares(groups: Sequence[list[Path]], reading: Reading) -> list[Share]:
    """They depend on the files alone, so that neither the number of cores nor a cluster changes a result."""
    sizes = np.array([sum(map(_size, group)) for group in groups])
    return [
        Share(groups[span], int(sizes[span].sum()), reading, Path.cwd()) for span in batches(sizes, SHARE)
    ]


def _size(path: Path) -> int:
    return path.stat().st_size * (PACKING if path.suffix.lower() == ".gz" else 1)


def survey(share: Share, *, proposing: bool, min_confidence: float | None) -> Survey:
    log, summary = share.read()
    return Survey(summary, scopes(log), propose(log, min_confidence) if proposing else None)


def count_share(
    task: tuple[Share, Summary], *, plan: Plan, scopes: Sequence[Scope], sampled: float, name_files: bool
) -> tuple[dict[Scope, Counts], Log]:
    """The share's counts, and a sample of that fraction of its events."""
    share, surveyed = task
    log, summary = share.read(name_files)
    if (summary.events, summary.names) != (surveyed.events, surveyed.names):
        nearby = " or a file read with it" if summary.files > 1 else ""
        raise TriageError(f"{share.groups[0][0]}{nearby} changed while it was being read; mine a copy")
    log = plan.recoded(log)
    counts = {scope: count(log, scope, plan.first, plan.then) for scope in scopes}
    return counts, sample(log, int(sampled * len(log)))
