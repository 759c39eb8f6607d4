"""What every learner does."""

from typing import Protocol

from triage.arrays import Bools, Floats, Ints


class Learner(Protocol):
    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        """Each candidate's probability, given all answers so far, oldest first and one a row.

        The result depends on these answers alone, whatever earlier calls were given.
        """

    def held_out(self) -> Floats:
        """For each of those answers, its candidate's probability had that answer not been given."""
