"""Write example.triage beside this script, and the tests' fixtures with --fixture.

All come from the samples' model-labelled rules. The fixtures stand for files that users already
have: only a new format version gets new ones, and the old stay.
"""

import argparse
import json
from pathlib import Path

import triage
from triage.evaluation.tasks import read_labels
from triage.ranking.prior import FORMAT as PRIOR_FORMAT
from triage.rules.rule import Rule
from triage.session.file import FORMAT as SESSION_FORMAT

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "sample_traces/ZipOutputStream"


def half_finished(path: Path, **options: object) -> triage.Review:
    labels = read_labels(SAMPLE / "labels.csv")
    path.unlink(missing_ok=True)
    kinds = ("response", "precedence")
    review = triage.create(path, traces=[SAMPLE / "traces.csv.gz"], kinds=kinds, reviewer="model", **options)
    for _ in range(8):
        candidate = review.next()
        review.answer(candidate, "accept" if candidate.rule in labels else "reject")
    return review


def fixture(path: Path) -> None:
    """With a prior of its own and every kind of step, and beside it what a reader must find."""
    with half_finished(path, prior="flat") as review:
        review.answer(review.add_rule(Rule("never", "close", "write")), "accept", "model-labelled")
        review.note(review.set_scope(review.next(), "trace"), "=1+1")
        review.answer(review.next(), "skip")
        review.answer(review.next(), "reject")
        review.undo()
        review.dismiss("flush")
        review.configure(target=0.9, experts=["model"])
        review.start_recheck()
        review.start_audit(3)
        every = [review.candidate(row) for row in range(len(review))]
        facts = {one.id: [one.verdict, one.scope, one.note, one.support, one.held] for one in every}
    lines = ",\n".join(f"{json.dumps(id)}: {json.dumps(values)}" for id, values in facts.items())
    path.with_suffix(".json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def prior_fixture(path: Path, session: Path) -> None:
    """A small prior, and beside it the probabilities that it must give to the session's candidates."""
    prior = triage.train([ROOT / "sample_traces/ZipFile"])
    prior.save(path)
    with triage.open(session) as review:
        probability = prior.probability(review.contents.rules.evidence)
    path.with_suffix(".json").write_text(json.dumps(probability.round(6).tolist()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixture", action="store_true")
    if parser.parse_args().fixture:
        if not (session := ROOT / f"tests/review/version-{SESSION_FORMAT}.triage").exists():
            fixture(session)
        if not (prior := ROOT / f"tests/ranking/version-{PRIOR_FORMAT}.prior").exists():
            prior_fixture(prior, session)
    half_finished(ROOT / "sessions/example.triage").close()
