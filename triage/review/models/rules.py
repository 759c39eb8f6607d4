"""A review of single rules: it is after every true one, and stops when few are likely to be left."""

from dataclasses import replace

from triage.arrays import Bools, Floats, Ints
from triage.evidence.names import word_bags
from triage.ranking import choose
from triage.ranking.default import plausible
from triage.ranking.gaussian import GaussianLearner
from triage.ranking.kernel import Kernel
from triage.ranking.worth import WORTH_SHOWING
from triage.review.models.logic import Logic
from triage.review.models.model import Forecast, Model, on_one_thread
from triage.session.ranked import Ranked
from triage.session.settings import Settings
from triage.stopping import estimate, published, screening
from triage.stopping.state import State


class RulesModel(Model):
    @on_one_thread()
    def __init__(self, ranked: Ranked, settings: Settings, *, mined: bool) -> None:
        rules, prior, seed = ranked.rules, ranked.probability, settings.seed
        self._logic, self._target = Logic(rules, mined=mined), settings.target
        order = settings.strategy, settings.start, settings.keywords
        self._likeliest_first = order == ("certainty", "prior", ())
        documents = [] if self._likeliest_first and settings.learner == "default" else rules.documents
        self._gaussian: GaussianLearner | None = None
        if settings.learner == "default":
            kernel = Kernel(rules.evidence, rules.kind, rules.first, rules.then, word_bags(rules.names))
            self.learner = self._gaussian = GaussianLearner(prior, plausible(rules.evidence), kernel)
        else:
            self.learner = choose.learner(
                settings.learner, documents=documents, numbers=rules.evidence, prior=prior, seed=seed
            )
        self._strategy = choose.strategy(*order, documents=documents, seed=seed, learner=self.learner)
        enough = estimate.enough if self._gaussian else screening.enough
        self._stop = published.stop_rule(settings.stop_rule, default=enough)

    def _forecast(
        self, rows: Ints, accepted: Bools, undecided: Bools, probability: Floats, scope: Ints | None
    ) -> Forecast:
        true, implied, contradicted = self._logic.follow(rows, accepted, undecided, scope)
        # Only the default learner's probabilities are calibrated well enough to be summed.
        if self._gaussian:
            self._logic.doubt_refuted(probability, true, rows[~accepted])
            left = estimate.estimate(probability[undecided])
        else:
            left = screening.estimate(rows, accepted, undecided, probability)
        state = State(rows, accepted, len(true), undecided, probability, left, self._target)
        # A review opens on the most probable rule, and from then on weighs what an answer would imply.
        if self._likeliest_first and len(rows):
            certain = probability * undecided
            certain[true] = 1
            priority = self._logic.entailment.priority(certain)
        else:
            priority = self._strategy(state)
        forecast = Forecast.of_candidates(state, priority, self._stop)
        return replace(forecast, fact=self._logic.fact, implied=implied, contradicted=contradicted)

    def asked_with(self, forecast: Forecast, row: int) -> Bools:
        likely = forecast.probability >= WORTH_SHOWING * forecast.probability[row]
        shown: Bools = super().asked_with(forecast, row) & likely
        return shown

    @on_one_thread()
    def alike(self, row: int) -> list[int]:
        return self._gaussian.raised_by(row) if self._gaussian else []
