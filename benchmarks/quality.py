"""Answers and recall when things go wrong, each task reviewed without its family's labels.

Run it as `python -m benchmarks.quality`. docs/stopping.md sums it up.
"""

import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import triage
from benchmarks.harness import SHARED, made_log
from triage.arrays import Bools, Evidence, Floats
from triage.evaluation.cases import RuleCase
from triage.evaluation.replay import Replay, replay
from triage.evaluation.tasks import Task, labelled, read_labels, read_task, task_folders
from triage.ranking.prior import Prior
from triage.rules.rule import Rule
from triage.rules.words import parse

SUITES = ("inspected", "jdk", "process", "automata")
FOLDS = 5


class Reversed(Prior):
    def probability(self, evidence: Evidence) -> Floats:
        right = super().probability(evidence)
        return np.sort(right)[::-1][np.argsort(np.argsort(right, kind="stable"))]


@cache
def corpus() -> dict[Path, Task]:
    return {folder: read_task(folder) for folder in task_folders(SHARED / "corpus")}


@cache
def trained(without: frozenset[Path]) -> Prior:
    return triage.train([task for folder, task in corpus().items() if folder not in without])


def fold(folder: Path) -> int:
    families = list(dict.fromkeys(task.family for task in corpus().values()))
    return families.index(corpus()[folder].family) % FOLDS


def held_out(folder: Path) -> Prior:
    return trained(frozenset(place for place in corpus() if fold(place) == fold(folder)))


def other_suites(folder: Path) -> Prior:
    return trained(frozenset(place for place in corpus() if place.parent == folder.parent))


def respelled(folder: Path) -> Task:
    """Python's spelling: snake case, a module in front, and `__init__`."""

    def spell(name: str) -> str:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])| ", "_", name).lower()
        return "app." + name.replace("<init>", "__init__").replace("$", ".")

    log = corpus()[folder].log
    names, code = np.unique([spell(name) for name in log.names], return_inverse=True)
    labels = {
        Rule(rule.kind, spell(rule.first), spell(rule.then)): label
        for rule, label in read_labels(folder / "labels.csv").items()
    }
    return labelled(folder.name, replace(log, names=names.tolist(), event=code[log.event]), labels)


def without(*columns: str) -> Callable[[Path], Task]:
    def stripped(folder: Path) -> Task:
        log = replace(corpus()[folder].log, **dict.fromkeys(columns))
        return labelled(folder.name, log, read_labels(folder / "labels.csv"))

    return stripped


def revealed(task: Task) -> Bools:
    """Where a log has objects its labels are per object, so a pair that shares none shows no rule."""
    return task.labels & (task.listed | (task.rules.evidence["same_object"] != 0))


def row(
    title: str,
    prior: Callable[[Path], Any] = held_out,
    task_of: Callable[[Path], Task] | None = None,
    flip: float = 0,
    target: float = 0.95,
) -> str:
    runs: list[tuple[str, Replay]] = []
    for folder, task in corpus().items():
        task = task_of(folder) if task_of else task
        truth = {task.rules.rule(at): bool(true) for at, true in enumerate(revealed(task))}
        review, true = RuleCase(task.name, task, truth).begin(prior=prior(folder), target=target)
        with review:
            runs.append((folder.parent.name, replay(review, true, flip=flip)))
    needs = [sum(run.answers_for(0.95) or 0 for own, run in runs if own == suite) for suite in SUITES]
    stops = [(run, run.stops["default"]) for _, run in runs]
    met, worst = sum(run.met(at) for run, at in stops), min(run.recall(at) for run, at in stops)
    return cells(title, *needs, sum(at for _, at in stops), f"{met} of {len(runs)}", f"{worst:.2f}")


def cells(*values: object) -> str:
    return (
        "| " + " | ".join(f"{value:,}" if isinstance(value, int) else str(value) for value in values) + " |"
    )


def conditions() -> Iterator[str]:
    yield cells("condition", *SUITES, "answers at the stop", "target met", "worst recall")
    yield row("default")
    yield row("names respelled", task_of=respelled)
    yield row("no depths, results or objects", task_of=without("depth", "result", "returned", "object"))
    yield row("prior from the other suites", other_suites)
    yield row("no prior", lambda _: "flat")
    yield row("prior reversed", lambda folder: Reversed("default", held_out(folder).arrays))
    yield row("5% of answers flipped", flip=0.05)
    yield row("target 80%", target=0.8)


def services() -> str:
    def real(rule: Rule) -> bool:
        first, then = parse(rule.first), parse(rule.then)
        role = {"precedence": first.role == "opens", "response": then.role == "closes"}
        return first.owner == then.owner and role.get(rule.kind, False)

    with tempfile.TemporaryDirectory() as scratch:
        log = made_log(Path(scratch), 1_000_000, 200, 20_000, seed=7)
        review = triage.create(None, traces=[log], kinds=("response", "precedence"))
    with review:
        rules = review.contents.rules
        assert rules is not None
        run = replay(review, np.array([real(rules.rule(at)) for at in range(len(rules))]))
    at = run.stops["default"]
    return f"200 names: {run.candidates:,} candidates; stops after {at} with {run.found[at]} of {run.true}"


if __name__ == "__main__":
    for line in conditions():
        print(line, flush=True)
    print(services())
