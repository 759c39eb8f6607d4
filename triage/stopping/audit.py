"""An exact bound on recall, from a random sample of the candidates that were never asked."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from triage.arrays import Ints

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Bound:
    """What a finished audit shows, with CONFIDENCE."""

    missed: int
    """At most this many true candidates lie outside the sample."""
    recall: float
    """Recall, the sample's finds included, is at least this."""


def fewest_fatal_misses(found: int, target: float) -> int:
    """How many missed candidates put recall below the target."""
    return math.floor(found / target + 1e-9) + 1 - found


def sample_size(found: int, rest: int, target: float) -> int:
    """The smallest sample that proves the target if it holds nothing true; 0 if nothing needs proof."""
    fatal = fewest_fatal_misses(found, target)
    if fatal > rest:
        return 0
    return bisect_left(range(rest + 1), True, key=lambda size: _refuted(fatal, rest, size, 0))


def draw(rest: Ints, size: int, seed: int) -> Ints:
    """A uniform sample of the rows `rest`, in random order."""
    return np.random.default_rng(seed).choice(rest, size, replace=False)


def bound(found: int, rest: int, sampled: int, hits: int) -> Bound:
    """Return the bound on recall. `found` and `rest` are as at the draw, and `hits` were accepted.

    The sample's size must be fixed before its answers are seen: stopping once the bound looks good voids it.
    """
    possible = range(hits, rest - (sampled - hits) + 1)
    missed = bisect_left(possible, True, key=lambda true: _refuted(true, rest, sampled, hits)) - 1
    known = found + hits
    return Bound(missed, known / (known + missed) if missed else 1.0)


def _refuted(true: int, rest: int, sampled: int, hits: int) -> bool:
    """Whether a sample would rarely have so few hits, if `true` candidates of the rest were true."""
    from scipy.stats import hypergeom

    return bool(sampled and hypergeom.cdf(hits, rest, true, sampled) <= 1 - CONFIDENCE)
