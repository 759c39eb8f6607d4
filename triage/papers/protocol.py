"""The ranking paper's experiment: repeated K-fold cross-validation by task, and its variations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from triage import progress
from triage.arrays import Floats
from triage.errors import TriageError
from triage.evaluation import training
from triage.evaluation.corpus import Corpus
from triage.evaluation.metrics import METRICS, metrics
from triage.ranking.published.rankers import scoring
from triage.ranking.published.rankers.lists import best_first

FOREST = "random-forest"
FOLDS = (2, 3, 5, 7, 10)
"""A spread over the paper's 2 to 10. All nine would take most of the experiment's time."""
TOP_MEASURES = (5, 10, 15, 20, 25)


class Trial(NamedTuple):
    ranker: str
    folds: int
    normalised: bool = True
    top: int | None = None
    """Use only so many measures: those most important to a forest on the same training folds."""


@dataclass(frozen=True)
class Results:
    folds: int
    trials: dict[Trial, Floats]
    """For each trial, an array of [repeat, task, metric]."""
    importance: Floats
    """[forest, measure], for the forests of the main trial."""


def plan(corpus: Corpus, rankers: Sequence[str], folds: int, *, variations: bool) -> list[Trial]:
    if folds > corpus.most_folds:
        raise TriageError(f"{folds} folds need as many unrelated tasks, and there are {corpus.most_folds}")
    trials = [Trial(ranker, folds) for ranker in rankers]
    if variations and FOREST in rankers:
        trials.append(Trial(FOREST, folds, normalised=False))
        trials += [Trial(FOREST, folds, top=top) for top in TOP_MEASURES]
        trials += [Trial(FOREST, k) for k in FOLDS if k <= corpus.most_folds]
    return list(dict.fromkeys(trials))


def run(corpus: Corpus, trials: Sequence[Trial], repeats: int, *, seed: int = 0, jobs: int = -1) -> Results:
    """Run the trials. The results depend on the seed, and not on the number of jobs."""
    by_folds = defaultdict(list)
    for trial in trials:
        by_folds[trial.folds].append(trial)
    rounds = [(group, (seed, repeat)) for group in by_folds.values() for repeat in range(repeats)]
    progress.report("Cross-validating", 0)
    outcomes = Parallel(jobs, return_as="generator")(delayed(_round)(corpus, *one) for one in rounds)
    figures, importance = defaultdict(list), []
    for done, ((group, _), (values, forests)) in enumerate(zip(rounds, outcomes, strict=True), 1):
        progress.report("Cross-validating", done / len(rounds))
        for trial, value in zip(group, values, strict=True):
            figures[trial].append(value)
        if group[0].folds == trials[0].folds:
            importance += forests
    return Results(
        trials[0].folds, {trial: np.array(figures[trial]) for trial in trials}, np.array(importance)
    )


def _round(corpus: Corpus, trials: Sequence[Trial], seed: tuple[int, int]) -> tuple[Floats, list[Floats]]:
    """One deal of the folds, the same for all trials: [trial, task, metric], and the forests' importances."""
    random = np.random.default_rng(seed)
    fold_of = (random.permutation(corpus.most_folds) % trials[0].folds)[corpus.families]
    # Ties fall in a random order, so that the order of the input flatters no ranker.
    orders = [random.permutation(len(task.labels)) for task in corpus.tasks]
    values = np.zeros((len(trials), len(corpus.tasks), len(METRICS)))
    importance: list[Floats] = []
    for fold in range(trials[0].folds):
        seen, held = np.flatnonzero(fold_of != fold).tolist(), np.flatnonzero(fold_of == fold).tolist()
        fit_seed = int(random.integers(2**31))
        for number, trial in enumerate(trials):
            scored = _scores(corpus, trial, seen, held, fit_seed, importance)
            for task, scores in zip(held, scored, strict=True):
                labels, order = corpus.tasks[task].labels, orders[task]
                values[number, task] = metrics(labels[order][best_first(scores[order])])
    return values, importance


def _scores(
    corpus: Corpus, trial: Trial, seen: list[int], held: list[int], seed: int, importance: list[Floats]
) -> Iterator[Floats]:
    """The scores of each held task. A plain forest adds to `importance`, for the `top` trials after it."""
    if trial.ranker == "default":
        prior = training.train([corpus.tasks[task] for task in seen])
        return (prior.probability(corpus.tasks[task].rules.evidence) for task in held)
    columns = best_first(importance[-1])[: trial.top] if trial.top else slice(None)
    examples = [(corpus.measures[task][:, columns], corpus.tasks[task].labels) for task in seen]
    model = scoring.learn(trial.ranker, examples, seed, normalised=trial.normalised)
    if trial == Trial(FOREST, trial.folds):
        importance.append(model["importance"])
    unseen = (corpus.measures[task][:, columns] for task in held)
    return (scoring.scores(trial.ranker, model, raw, normalised=trial.normalised) for raw in unseen)
