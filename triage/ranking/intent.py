"""Whether a maintainer would enforce a rule on calls: log-odds to add to what the trained weights say.

Training tasks are libraries, and say only which rules are true. In an application most rules that hold are
accidents of its code, so a rule needs a sign that somebody thought of it. None of this is trained.
"""

import numpy as np

from triage.arrays import Bools, Evidence, Floats, Ints, column

_VERBS = {
    "owed": "pivot_closes pivot_saves",
    "needed": "pivot_opens pivot_prepares",
    "forbidden": "pivot_closes",
}
_SIGNS = {
    "owed": "undoes pivot_in_exit frees_resource code_finalizer protected",
    "needed": "undoes refused code_refuses",
    "forbidden": "frees_resource refused refused_nearby code_refuses",
    "repeated": "undoes frees_resource refused code_refuses",
    "paired": "undoes protected refused",
}
"""For each shape of rule, the columns of which any one shows that it is meant."""
SURE = 2.0
MANY_PLACES = 6
"""Calls that so many functions make in the same order are no accident of one of them."""


def corrected(odds: Floats, evidence: Evidence, rows: Ints) -> Floats:
    """Correct the trained log-odds of these rows. They stay as they are where the log has no call sites."""

    def value(name: str) -> Floats:
        return np.nan_to_num(column(evidence, name)[rows])

    def has(names: str) -> Bools:
        found: Bools = np.logical_or.reduce([value(name) > 0.3 for name in names.split()])
        return found

    def any_for_its_shape(columns: dict[str, str]) -> Bools:
        found: Bools = np.logical_or.reduce([has(shape) & has(names) for shape, names in columns.items()])
        return found

    # `close` speaks of the object, and `close_table` perhaps only of an argument.
    meant = np.maximum(any_for_its_shape(_SIGNS), any_for_its_shape(_VERBS) / value("pivot_words").clip(1, 2))
    few_places = 1 - np.log(value("places").clip(1, MANY_PLACES)) / np.log(MANY_PLACES)
    inside, owed, opened = (
        value("by_application") ** 2,
        has("owed"),
        has("other_constructs other_opens undoes"),
    )
    terms = [
        (-3.0, inside * (1 - meant) * few_places),
        (-2.0, np.maximum(inside, has("other_constructs")) * (has("width") & ~has("named_alike"))),
        (-1.0, inside * has("two_sided")),
        (-1.5, has("repeated forbidden") * (1 - meant)),
        # What mostly breaks, and no function of the application does, was a test's doing where it held.
        (-1.5, owed & ~opened & has("code_found") & ~has("together") & (value("held") < 0.5)),
        (-1.0, inside * (owed & ~opened & ~has("pivot_saves protected frees_resource"))),
        # The end of a `@contextmanager` block is no end of its object.
        (-6.0, has("pivot_ends_block other_ends_block") & ~(owed & has("undoes"))),
        (2.0, owed & has("protected")),
        (1.0, owed & opened & has("in_cleanup")),
        (1.0, owed & has("undoes")),
        (1.0, owed & has("other_constructs") & has("pivot_ends")),
        (1.0, owed & opened & has("pivot_special") & has("pivot_stops")),
        (2.0, owed & has("pivot_saves") & (value("pivot_outside") > 0) & ~has("other_reads other_asks")),
        (1.0, meant * (has("needed") & has("pivot_prepares pivot_special"))),
        (1.0, has("owed needed") * value("habit")),
        (-1.5, has("repeats_base")),
        (-10.0, has("of_test_helper then_constructs out_of_reach")),
    ]
    total = odds + np.sum([weight * term for weight, term in terms], axis=0)
    # Signs overlap, and a maintainer may always know better, so many of them do not make a rule certain.
    total = np.minimum(total, SURE + (total - SURE) / 5)
    total = np.where(np.isnan(column(evidence, "places")[rows]), odds, total)
    # No training task has a rule on a hold or an argument, so those go by the lines that keep them.
    kept, broken = (column(evidence, name)[rows] for name in ("kept_lines", "broken_lines"))
    own = 0.5 + 0.5 * np.log1p(kept) - 2 * (broken + 0.1) / (kept + broken + 0.1) - 10 * has("of_test_helper")
    own -= 3 * (1 - value("confidence")) * ~owed
    # Nor has any a rule that only the source suggests.
    unrun = -0.5 + has("together") + has("protected") - 10 * has("of_test_helper")
    return np.where(has("unrun"), unrun, np.where(np.isnan(kept), total, own))
