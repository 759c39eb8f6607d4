"""The total recall paper's methods on the screening tasks, each through the review loop.

`python -m benchmarks.total_recall [SEEDS]` prints the table that docs/total-recall.md sums up.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import triage
from benchmarks.harness import SHARED, Row
from triage.evaluation.replay import Replay, replay
from triage.lists.read import read_labelled

# Each list's subject in the words of its study's title. Warnings have none, and start at random.
KEYWORDS = {
    "Bannach-Brown": "animal model of depression",
    "Cohen-ADHD": "attention deficit hyperactivity disorder",
    "Kitchenham": "systematic literature review",
    "warnings-derby": "",
    "warnings-tomcat": "",
}
METHODS = [
    ("default", "certainty", "prior"),
    ("default", "certainty", "random"),
    ("default", "certainty", "keywords"),
    ("default", "uncertainty", "prior"),
    ("default", "switch", "prior"),
    ("default", "s-cal", "prior"),
    ("svm", "certainty", "random"),
    ("svm", "switch", "keywords"),
    ("svm-undersample", "certainty", "random"),
    ("svm-undersample", "uncertainty", "random"),
]


def played(task: str, learner: str, strategy: str, start: str, seed: int = 0) -> Replay:
    table, truth = read_labelled(SHARED / "corpus/screening" / task / "candidates.csv.gz")
    keywords = tuple(KEYWORDS[task].split()) if start == "keywords" else ()
    start = "random" if start == "keywords" and not keywords else start
    settings = {"learner": learner, "strategy": strategy, "start": start, "keywords": keywords, "seed": seed}
    with triage.create(None, candidates=table, **settings) as review:
        return replay(review, truth)


def measure(scratch: Path, quick: bool) -> Iterator[Row]:
    for method in METHODS[:: 3 if quick else 1]:
        answers = played("Cohen-ADHD", *method).answers_for(0.95)
        yield Row(f"{', '.join(method)}: 95% of Cohen-ADHD", answers, "answers")


def main(seeds: int) -> None:
    print(f"| learner | strategy | start | {' | '.join(KEYWORDS)} | all | at the stop | target met |")
    print("|---|---|---|" + "--:|" * (len(KEYWORDS) + 3))
    for method in METHODS:
        tasks = [[played(task, *method, seed) for seed in range(seeds)] for task in KEYWORDS]
        needed = [mean(run.answers_for(0.95) for run in runs) for runs in tasks]
        runs = [run for runs in tasks for run in runs]
        stop = sum(run.stops["default"] for run in runs) / seeds
        met = sum(run.met(run.stops["default"]) for run in runs)
        figures = [f"{number:,.0f}" for number in (*needed, sum(needed), stop)]
        print(f"| {' | '.join([*method, *figures])} | {met} of {len(runs)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
