import csv
import random
from itertools import product

import pytest

import triage

SERVICES = ("File", "Lock", "Pool")


@pytest.fixture
def write_log(tmp_path):
    """Objects that are made, opened, used and closed, among logging calls."""

    def write_log(name="calls.csv", services=SERVICES, seed=0, leaks=False):
        chance, path = random.Random(seed), tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            out = csv.writer(file)
            out.writerow(["trace", "event", "object", "site"])
            for trace in range(30):
                for number, service in enumerate(chance.choices(services, k=3)):
                    uses = chance.choices(["read", "write"], k=chance.randint(1, 3))
                    for line, call in enumerate(
                        ["__init__", "open", *uses, "close"][: -1 if leaks else None]
                    ):
                        out.writerow([f"t{seed}-{trace}", f"{service}.{call}", number, f"app.py:{line + 1}"])
                        if chance.random() < 0.2:
                            out.writerow([f"t{seed}-{trace}", "log", "", "app.py:99"])
        return path

    return write_log


@pytest.fixture
def calls(write_log):
    return write_log()


@pytest.fixture
def session(tmp_path, calls):
    """A session with no answers yet."""
    triage.create(tmp_path / "calls.triage", traces=[calls]).close()
    return tmp_path / "calls.triage"


@pytest.fixture
def review(session):
    with triage.open(session, reviewer="ada") as review:
        yield review


@pytest.fixture(scope="session")
def is_real(tmp_path_factory):
    """A rule is real if it is on one service, and every legal use of that keeps it."""
    uses = [
        ("__init__", "open", *use, "close") for n in range(3) for use in product(["read", "write"], repeat=n)
    ]
    calls = [
        f"{service}{n},{service}.{call},1"
        for service in SERVICES
        for n, use in enumerate(uses)
        for call in use
    ]
    path = tmp_path_factory.mktemp("legal") / "legal.csv"
    path.write_text("\n".join(["trace,event,object", *calls]))
    legal, _ = triage.read_log([path])

    def is_real(candidate):
        if (
            len({name.partition(".")[0] for name in candidate.rule.events}) > 1
            or "log" in candidate.rule.events
        ):
            return False
        return not triage.check([candidate], legal).violations

    return is_real


@pytest.fixture
def play(is_real):
    """Answer truthfully, so many times or until the stop, and return the ids that were asked."""

    def play(review, answers=None, mode="review"):
        asked = []
        while len(asked) != answers and (candidate := review.next(mode)):
            if answers is None and mode == "review" and review.progress().stop:
                break
            review.answer(candidate, "accept" if is_real(candidate) else "reject")
            asked.append(candidate.id)
        return asked

    return play
