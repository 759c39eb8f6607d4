"""Write example.triage beside this script, and the tests' fixtures with --fixture.

All are reviews of the demo, with model-labelled answers. The fixtures stand for files that users already
have: only a new format version gets new ones, and the old stay.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import triage
from triage.cli.demo import SOURCE, TRACES
from triage.ranking.prior import FORMAT as PRIOR_FORMAT
from triage.rules.listed import VERSION as RULES_FORMAT
from triage.session.file import FORMAT as SESSION_FORMAT

ROOT = Path(__file__).resolve().parents[1]
REAL = (
    "response|Store.begin|Store.commit||Store.rollback",
    "never|Store.commit|Store.put|until Store.begin",
    "never|Store.close|Store.get",
)


def half_finished(path: Path, **options: object) -> triage.Review:
    path.unlink(missing_ok=True)
    review = triage.create(path, traces=[TRACES], source=SOURCE, reviewer="model", **options)
    for id in REAL:
        review.answer(review.candidate(id), "accept")
    return review


def fixture(path: Path, prior: Path) -> None:
    """With a prior of its own and every kind of step, and beside it what a reader must find."""
    with half_finished(path, prior=prior) as review:
        owed = triage.Rule("response", triage.Call("Store.begin", "raised"), "Store.close", of_class="Store")
        review.answer(review.add_rule(owed), "accept", "model-labelled")
        put, get = (review.candidate(f"precedence|Store.begin|Store.{use}") for use in ("put", "get"))
        review.answer([put], "accept", rejecting=[get])
        review.note(review.set_scope(review.next(), "trace"), "=1+1")
        review.answer(review.next(), "skip")
        review.answer(review.next(), "reject")
        review.undo()
        review.dismiss("Store.__init__")
        review.configure(target=0.9, experts=["model"])
        review.start_recheck()
        review.start_audit(3)
        every = [review.candidate(row) for row in range(len(review))]
        facts = {one.id: [one.verdict, one.scope, one.note, one.support, one.held] for one in every}
        probability = review.contents.prior.probability(review.contents.rules.evidence)
    lines = ",\n".join(f"{json.dumps(id)}: {json.dumps(values)}" for id, values in facts.items())
    path.with_suffix(".json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    prior.with_suffix(".json").write_text(json.dumps(probability.round(6).tolist()) + "\n", encoding="utf-8")


def fixtures() -> None:
    session = ROOT / f"tests/review/version-{SESSION_FORMAT}.triage"
    if not (prior := ROOT / f"tests/ranking/version-{PRIOR_FORMAT}.prior").exists():
        triage.train([ROOT / "sample_traces/ZipFile", ROOT / "benchmarks/tasks/protocols/janus"]).save(prior)
    if not session.exists():
        fixture(session, prior)
    if not (rules := ROOT / f"tests/rules/version-{RULES_FORMAT}").exists():
        rules.mkdir()
        for form in ("toml", "json", "csv"):
            export = ["export", session, "-o", rules / f"rules.{form}"]
            subprocess.run([sys.executable, "-m", "triage", *export], cwd=ROOT, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixture", action="store_true")
    if parser.parse_args().fixture:
        fixtures()
    half_finished(ROOT / "sessions/example.triage").close()
