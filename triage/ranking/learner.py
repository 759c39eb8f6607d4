"""What every learner does."""

from typing import Protocol

from triage.arrays import Bools, Floats, Ints


def unchanged(rows: Ints, accepted: Bools, earlier_rows: Ints, earlier_accepted: Bools) -> int:
    """How many answers, from the oldest on, are as they were in an earlier call to `learn`."""
    shared = min(len(rows), len(earlier_rows))
    same = (rows[:shared] == earlier_rows[:shared]) & (accepted[:shared] == earlier_accepted[:shared])
    return shared if same.all() else int(same.argmin())


class Learner(Protocol):
    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        """Each candidate's probability, given all answers so far, oldest first and one a row.

        The result depends on these answers alone, whatever earlier calls were given.
        """

    def held_out(self) -> Floats:
        """For each of those answers, its candidate's probability had that answer not been given."""
