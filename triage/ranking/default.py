"""The default prior."""

from collections.abc import Sequence

import numpy as np

from triage.arrays import Arrays, Bools, Evidence, Floats
from triage.ranking.odds import sigmoid


def _matrix(evidence: Evidence, columns: Sequence[str]) -> Floats:
    return np.nan_to_num(np.column_stack([evidence.get(name, 0 * evidence["kind"]) for name in columns]))


def fit(tasks: Sequence[tuple[Evidence, Bools]]) -> Arrays:
    from sklearn.linear_model import LogisticRegression

    columns = list(tasks[0][0])
    rows = np.vstack([_matrix(evidence, columns) for evidence, _ in tasks])
    model = LogisticRegression(solver="newton-cholesky").fit(rows, np.concatenate([t[1] for t in tasks]))
    return {"columns": np.array(columns), "weights": model.coef_[0], "bias": model.intercept_}


def probability(arrays: Arrays, evidence: Evidence) -> Floats:
    return sigmoid(_matrix(evidence, arrays["columns"].tolist()) @ arrays["weights"] + arrays["bias"])
