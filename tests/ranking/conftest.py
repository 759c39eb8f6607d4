import numpy as np
import pytest

from triage import Rule


@pytest.fixture
def services(tmp_path):
    """Write a log of interleaved open-use-close protocols, and give it with its true rules."""

    def write(count=4, noise=0, spell="S{}.{}".format, verbs=("open", "read", "write", "close"), seed=0):
        random, lines = np.random.default_rng(seed), ["trace,event"]
        for trace in range(40 * count):
            events = [(random.random(), f"noise{n}") for n in random.integers(noise or 1, size=8) if noise]
            for service in random.choice(count, min(3, count), replace=False):
                steps = [verbs[0], *random.choice(verbs[1:-1], random.integers(4)), verbs[-1]]
                times = np.sort(random.random(len(steps)))
                events += [(time, spell(service, verb)) for time, verb in zip(times, steps, strict=True)]
            lines += [f"{trace},{name}" for _, name in sorted(events)]
        path = tmp_path / f"services-{len(list(tmp_path.iterdir()))}.csv"
        path.write_text("\n".join(lines))
        true = {("precedence", spell(s, verbs[0]), spell(s, v)) for s in range(count) for v in verbs[1:]}
        true |= {("response", spell(s, v), spell(s, verbs[-1])) for s in range(count) for v in verbs[:-1]}
        true |= {("alternation", spell(s, verbs[0]), spell(s, verbs[-1])) for s in range(count)}
        return path, {Rule(*rule) for rule in true}

    return write


@pytest.fixture
def play():
    """Answer by the true rules until the review says stop, and give the number of answers."""

    def play(review, true):
        while not review.progress().stop:
            rule = review.next()
            review.answer(rule, "accept" if rule.rule in true else "reject")
        return review.progress().answered

    return play
