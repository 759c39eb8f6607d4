"""What the paper's rankers are called."""

from triage.errors import TriageError

_MEASURES = """
    support confidence coverage prevalence recall specificity accuracy lift leverage added-value
    relative-risk jaccard certainty-factor odds-ratio yule-q yule-y klosgen conviction weighted-dependency
    collective-strength laplace gini-index goodman-kruskal mutual-information j-measure one-way-support
    two-way-support two-way-support-variation phi piatetsky-shapiro cosine loevinger information-gain
    sebag-schoenauer least-contradiction odd-multiplier example-rate zhang
"""
MEASURES = tuple(_MEASURES.split())
COLUMNS = tuple(f"M{number}" for number in range(1, len(MEASURES) + 1))
LEARNERS = (
    "random-forest",
    "mart",
    "ranknet",
    "rankboost",
    "coordinate-ascent",
    "adarank",
    "listnet",
    "lambdamart",
)
FUSIONS = ("combsum", "combmnz", "combanz", "corra", "corrb")
NAMES = (*LEARNERS, *FUSIONS, *MEASURES)


def canonical(name: str) -> str:
    """The member of NAMES that is meant, in any letter case; a measure may go by its number, such as M14."""
    spelled = name.strip().lower().replace("_", "-").replace(" ", "-")
    if spelled.upper() in COLUMNS:
        return MEASURES[COLUMNS.index(spelled.upper())]
    if spelled not in NAMES:
        raise TriageError(
            f"no ranker is called {name!r}; choose one of {', '.join(LEARNERS + FUSIONS)}, "
            "or a measure: M1 to M38, or its name, such as odds-ratio"
        )
    return spelled
