"""People's verdicts in a file of rules, which outlast a new baseline."""

from collections.abc import Collection, Iterable

from triage.checking.known import Locator, Spot
from triage.rules.listed import Known, RuleFile, counted_known, singly
from triage.text import counted


def without_verdicts(entries: Collection[Known]) -> frozenset[Known]:
    return counted_known(one.unjudged for one in singly(entries)) | {one for one in entries if not one.times}


class Verdicts:
    """Hands each verdict of a file on to the entry that takes the place of its own."""

    def __init__(self, book: RuleFile) -> None:
        owned = {entry for one in book.listed for entry in one.known}
        self._judged = {entry for entry in owned.union(*book.known.values()) if entry.is_judged}
        # A rule that is edited gets another id, and its entries are left without a rule.
        self._orphans = {entry.statement: entry for entry in sorted(self._judged - owned)}
        self._passed_on = set[tuple[object, ...]]()

    @property
    def unclaimed(self) -> list[Known]:
        """The entries whose verdict no fresh entry has taken."""
        return [one for one in self._judged if (one.statement, one.verdict) not in self._passed_on]

    def passed_on(
        self, earlier: Collection[Known], fresh: Collection[Known], seen: Iterable[Spot], locator: Locator
    ) -> Collection[Known]:
        """Return one rule's fresh entries with the verdicts of its earlier ones. `seen` has a run's calls."""
        if not self._orphans and not any(entry.is_judged for entry in earlier):
            return fresh
        keys, spots = singly(fresh), {spot.key: spot for spot in seen}
        matched = locator.match([spots.get(key, Spot(key, 0, [])) for key in keys], earlier)
        for at, key in enumerate(keys):
            if entry := matched.get(at) or self._orphans.get(key.statement):
                keys[at] = key._replace(reason=entry.reason, to_fix=entry.to_fix)
                self._passed_on.add((entry.statement, entry.verdict))
        return counted_known(keys) | {one for one in fresh if not one.times}


def dropped(entries: Iterable[Known], cause: str) -> list[str]:
    """Return lines that quote every verdict among entries that leave a file, so that none goes unseen."""
    lines = [f"  {one.file} {one.function}: {one.verdict}" for one in sorted({*entries}) if one.is_judged]
    return [f"Removed {counted(len(lines), 'verdict')} {cause}:", *lines] if lines else []
