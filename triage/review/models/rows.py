"""A review of a list: it learns from the rows' words and numbers, and stops when the finds dry up."""

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.lists.table import Table
from triage.ranking import choose
from triage.review.models.model import Forecast, Model, on_one_thread
from triage.session.settings import Settings
from triage.stopping import published, screening
from triage.stopping.state import State


class RowsModel(Model):
    @on_one_thread()
    def __init__(self, table: Table, settings: Settings) -> None:
        documents, seed = table.documents, settings.seed
        prior = np.array(table.chances) if table.chances else None
        self.learner = choose.learner(
            settings.learner, documents=documents, numbers=table.evidence, prior=prior, seed=seed
        )
        order = settings.strategy, settings.start, settings.keywords
        self._strategy = choose.strategy(*order, documents=documents, seed=seed, learner=self.learner)
        self._stop = published.stop_rule(settings.stop_rule, default=screening.enough)
        self._target = settings.target

    def _forecast(
        self, rows: Ints, accepted: Bools, undecided: Bools, probability: Floats, scope: Ints | None
    ) -> Forecast:
        left = screening.estimate(rows, accepted, undecided, probability)
        state = State(rows, accepted, int(accepted.sum()), undecided, probability, left, self._target)
        return Forecast.of_candidates(state, self._strategy(state), self._stop)
