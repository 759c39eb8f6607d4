import json
import subprocess
import sys

from tests.conftest import ROOT


def test_peoples_verdicts_take_half_the_answers_and_the_stop_is_right(shared):
    command = [
        sys.executable,
        ROOT / "benchmarks/scorers/score.py",
        "inspected/*",
        "--corpus",
        shared / "corpus",
    ]
    suite = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert suite["advantage"] >= 2
    assert (suite["met_at_stop"], suite["wrongly_accepted"]) == (1, 0)
    assert suite["answers_at_stop"] <= 520
    assert suite["interval_coverage"] >= 0.85
