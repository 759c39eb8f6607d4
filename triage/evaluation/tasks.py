"""A labelled task: a folder with traces and `labels.csv`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from triage.arrays import Bools
from triage.errors import TriageError
from triage.evaluation import protocols
from triage.evidence.gather import with_evidence
from triage.io.input_file import InputFile
from triage.mining.candidates import listed, mined, pairs_of
from triage.mining.rule_list import RuleList
from triage.mining.tally import tally_log
from triage.rules.files import COLUMNS, table_rows
from triage.rules.listed import Listed, from_fields
from triage.rules.rule import Rule
from triage.traces.log import Log
from triage.traces.read import read_log

_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


@dataclass(frozen=True)
class Task:
    name: str
    log: Log
    rules: RuleList
    labels: Bools
    listed: bool
    """Whether the labels file is the candidate list. If not, it has the true rules only."""

    @property
    def family(self) -> str:
        """The name that related tasks share: `X` for `X-a` and `X-b`. A list is a family of its own."""
        return self.name if self.listed else self.name.split("-")[0]


def read_labels(path: Path) -> dict[Rule, bool]:
    labels: dict[Rule, bool] = {}
    for row, where in table_rows(InputFile(Path(path)), ("until", "class", "id"), (*COLUMNS, "label")):
        rule = from_fields(row, where).rule
        label = _LABELS.get(row["label"].lower())
        if label is None:
            raise TriageError(f"{where}: the label {row['label']!r} is neither 1 nor 0")
        if labels.setdefault(rule, label) != label:
            raise TriageError(f"{where}: is labelled both 1 and 0")
    if not labels:
        raise TriageError(f"{path}: labels no rule")
    return labels


def read_task(folder: Path) -> Task:
    traces = sorted(folder.glob("traces*"))
    if traces and (folder / protocols.LEGAL).is_file():
        return Task(folder.resolve().name, *protocols.labelled(read_log(traces)[0], folder), listed=True)
    if not traces or not (folder / "labels.csv").is_file():
        raise TriageError(f"{folder}: not a labelled task, which holds labels.csv and a traces file")
    return labelled(folder.resolve().name, read_log(traces)[0], read_labels(folder / "labels.csv"))


def labelled(name: str, log: Log, labels: Mapping[Rule, bool]) -> Task:
    is_list = not all(labels.values())
    if is_list:
        # Published lists of verdicts give pairs as alternations, and mean only that the order matters.
        listing = [Listed(rule, asks_order=rule.kind == "alternation") for rule in labels]
        tally = tally_log(log, pairs=pairs_of(listing))
        rules = with_evidence(listed(tally, listing), tally, [one.asks_order for one in listing])
    else:
        tally = tally_log(log)
        kinds = {"response", "precedence", *(word for rule in labels for word in (rule.kind, *rule.forms))}
        rules = with_evidence(mined(tally, kinds), tally)
    truth = np.array([labels.get(rules.rule(row), False) for row in range(len(rules))], bool)
    return Task(name, tally.sample, rules, truth, is_list)


def task_folders(folder: Path, *marks: str) -> list[Path]:
    """The labelled tasks in a folder, at any depth. A file named in `marks` also makes a folder one."""
    return sorted({labels.parent for mark in ("labels.csv", *marks) for labels in folder.rglob(mark)})
