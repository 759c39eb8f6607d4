"""The kinds of review. Each is a `Model`, with its own learner, order of questions and stop."""

from triage.review.models.facts import FactsModel
from triage.review.models.model import Forecast, Model
from triage.review.models.rows import RowsModel
from triage.review.models.rules import RulesModel
from triage.review.models.sessions import SessionsModel
from triage.session.contents import Contents
from triage.session.ranked import Ranked
from triage.session.settings import Settings

__all__ = ["Forecast", "Model", "model_for"]


def model_for(contents: Contents, settings: Settings) -> Model:
    """Choose the kind of review that suits a session's candidates."""
    if not isinstance(held := contents.held, Ranked):
        return RowsModel(held, settings)
    if held.slips is not None:
        return (SessionsModel if contents.about.of_sessions else FactsModel)(held, held.slips, settings)
    return RulesModel(held, settings, mined=not contents.about.listing)
