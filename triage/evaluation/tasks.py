"""A labelled task: a folder with traces and `labels.csv`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from triage.arrays import Bools
from triage.errors import TriageError
from triage.io.delimited import read_table
from triage.io.spreadsheet import unguard
from triage.mining.candidates import listed, mined
from triage.mining.rule_list import RuleList
from triage.mining.tally import tally_log
from triage.rules.listed import from_fields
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
        """Tasks named `X-a` and `X-b` are recordings of one API; a list is a project of its own."""
        return self.name if self.listed else self.name.split("-")[0]


def read_labels(path: Path) -> dict[Rule, bool]:
    labels: dict[Rule, bool] = {}
    for number, row in enumerate(read_table(path, (), (*Rule._fields, "label")).to_pylist(), 1):
        where = f"{path}, rule {number}"
        rule = from_fields({column: unguard(row[column]) for column in Rule._fields}, where).rule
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
    if not traces or not (folder / "labels.csv").is_file():
        raise TriageError(f"{folder}: not a labelled task, which holds labels.csv and a traces file")
    return labelled(folder.resolve().name, read_log(traces)[0], read_labels(folder / "labels.csv"))


def labelled(name: str, log: Log, labels: Mapping[Rule, bool]) -> Task:
    is_list = not all(labels.values())
    if is_list:
        tally = tally_log(log, pairs=[rule[1:] for rule in labels])
        rules = listed(tally, list(labels))
    else:
        tally = tally_log(log)
        rules = mined(tally, {"response", "precedence", *(rule.kind for rule in labels)})
    truth = np.array([labels.get(rules.rule(row), False) for row in range(len(rules))], bool)
    return Task(name, tally.sample, rules, truth, is_list)


def task_folders(folder: Path) -> list[Path]:
    """The labelled tasks in a folder, at any depth."""
    return sorted(labels.parent for labels in folder.rglob("labels.csv"))
