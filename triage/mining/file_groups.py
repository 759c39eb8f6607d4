"""A large input as groups, each a file or a few small ones, and what a worker does with one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from triage.errors import TriageError
from triage.mining.counts import Counts, count
from triage.mining.plan import Plan
from triage.mining.propose import Proposal, propose
from triage.mining.sample import sample
from triage.mining.units import batches, scopes
from triage.rules.calls import Scope
from triage.rules.lineage import by_family
from triage.traces import edit
from triage.traces.log import Log
from triage.traces.read import read_part
from triage.traces.reading import Reading
from triage.traces.summary import Summary

GROUP_BYTES = 16 << 20
"""Small files are read together, up to about this many bytes."""
PACKING = 10
"""About how much gzip shrinks a log."""


@dataclass(frozen=True)
class FileGroup:
    parts: Sequence[list[Path]]
    size: int
    reading: Reading
    folder: Path
    """What relative paths start from, since a worker may run anywhere."""

    def read(self, name_files: bool = False) -> tuple[Log, Summary]:
        # Where it can be, a file is named in messages as the user named it.
        folder = Path() if Path.cwd() == self.folder else self.folder
        logs, summaries = [], []
        for part in self.parts:
            log, summary = read_part([folder / path for path in part], self.reading)
            logs.append(edit.labelled(log, part[0]) if name_files else log)
            summaries.append(summary)
        log = by_family(edit.join(logs))
        return log, replace(sum(summaries, Summary()), names=list(log.names))


@dataclass(frozen=True)
class Survey:
    """What the first reading of a group found."""

    summary: Summary
    scopes: tuple[Scope, ...]
    proposal: Proposal | None


def file_groups(parts: Sequence[list[Path]], reading: Reading) -> list[FileGroup]:
    """They depend on the files alone, so that neither the number of cores nor a cluster changes a result."""
    sizes = np.array([sum(map(_size, part)) for part in parts])
    return [
        FileGroup(parts[span], int(sizes[span].sum()), reading, Path.cwd())
        for span in batches(sizes, GROUP_BYTES)
    ]


def _size(path: Path) -> int:
    return path.stat().st_size * (PACKING if path.suffix.lower() == ".gz" else 1)


def survey(group: FileGroup, *, proposing: bool, min_confidence: float | None) -> Survey:
    log, summary = group.read()
    return Survey(summary, scopes(log), propose(log, min_confidence) if proposing else None)


def count_group(
    task: tuple[FileGroup, Summary], *, plan: Plan, scopes: Sequence[Scope], sampled: float, name_files: bool
) -> tuple[dict[Scope, Counts], Log]:
    """The group's counts, and a sample of that fraction of its events."""
    group, surveyed = task
    log, summary = group.read(name_files)
    if (summary.events, summary.names) != (surveyed.events, surveyed.names):
        nearby = " or a file read with it" if summary.files > 1 else ""
        raise TriageError(f"{group.parts[0][0]}{nearby} changed while it was being read; mine a copy")
    log = plan.recoded(log)
    counts = {scope: count(log, scope, plan.first, plan.then) for scope in scopes}
    return counts, sample(log, int(sampled * len(log)))
