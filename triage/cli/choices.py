"""The options that shape a review, shared by the commands that start or simulate one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from triage.cli.options import Decorator, bundled
from triage.ranking.choose import LEARNERS, STARTS, STRATEGIES
from triage.rules.calls import SCOPES
from triage.rules.rule import EVERYTHING

if TYPE_CHECKING:
    from triage.ranking.prior import Prior


@dataclass(frozen=True)
class Choices:
    settings: dict[str, Any]
    """The fields of `Settings` that were given."""
    prior_file: str | None = None
    ranker: str | None = None

    def prior(self) -> "Prior | None":
        """The prior that was chosen, or None for the shipped one."""
        from triage.ranking import prior

        if self.ranker:
            return prior.named(self.ranker)
        return prior.resolve(self.prior_file) if self.prior_file else None


def _words(context: click.Context, option: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(word.strip().lower() for word in text.split(",") if word.strip())


# The papers' methods are hidden: docs/papers.md and docs/total-recall.md are their help.
_SETTINGS: dict[str, dict[str, Any]] = {
    "target": {
        "type": float,
        "metavar": "X",
        "help": "The share of the real rules to find; 0.95 by default.",
    },
    "kinds": {
        "callback": _words,
        "metavar": "K,K",
        "help": f"Offer every rule of these kinds and forms: {', '.join(EVERYTHING)}.",
    },
    "scopes": {
        "callback": _words,
        "metavar": "S,S",
        "help": f"Offer only these scopes: {', '.join(SCOPES)}.",
    },
    "min_confidence": {
        "type": float,
        "metavar": "X",
        "help": "Offer just the rules that hold this often, from 0 to 1.",
    },
    "learner": {"type": click.Choice(LEARNERS), "hidden": True},
    "strategy": {"type": click.Choice(STRATEGIES), "hidden": True},
    "start": {"type": click.Choice(STARTS), "hidden": True},
    "keywords": {
        "callback": _words,
        "metavar": "WORDS",
        "help": "Start with the rows that have these words.",
    },
    "stop_rule": {"hidden": True},
    "seed": {"type": int, "hidden": True},
}


def _choices(names: Sequence[str]) -> Decorator:
    """Adds the options of these settings and of the prior, and hands them over as one `choices`."""

    def take(given: dict[str, Any]) -> Choices:
        prior, ranker = given.pop("prior"), given.pop("ranker")
        if prior and ranker:
            raise click.UsageError("give --prior or --ranker, not both: a prior names its own ranker")
        settings = {name: value for name in names if (value := given.pop(name)) is not None}
        return Choices(settings, prior, ranker)

    options = [click.option(f"--{name.replace('_', '-')}", **_SETTINGS[name]) for name in names]
    prior = click.option(
        "--prior", metavar="FILE", help="Rank with this result of `triage train`, or `flat` for none."
    )
    return bundled("choices", [*options, prior, click.option("--ranker", hidden=True)], take)


review_choices = _choices(tuple(_SETTINGS))
mining_choices = _choices(("kinds", "scopes", "min_confidence"))
