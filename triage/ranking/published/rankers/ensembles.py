"""The learners that make a sum of trees: random forest, MART, LambdaMART and RankBoost.

They are smaller than RankLib's, which the paper ran. Its forest has 300 regression trees of 100 leaves, with
30% of the measures at each split. Its MART and LambdaMART have 1,000 trees, every measure at each split, and
leaves as small as one rule.
"""

from typing import Any

import numpy as np

from triage.arrays import Arrays, Floats
from triage.errors import TriageError
from triage.ranking import trees
from triage.ranking.published.rankers.lists import Lists

TREES = 100
LEAVES = 10
SHRINKAGE = 0.1
STUMPS = 300
THRESHOLDS = 10
_LONGEST_LIGHTGBM_LIST = 10_000


def random_forest(lists: Lists, random: np.random.Generator) -> Arrays:
    """Breiman (2001). The model also holds each feature's share of the mean decrease in Gini impurity."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(TREES, max_depth=trees.MAX_DEPTH, random_state=_seed(random))
    forest.fit(lists.features, lists.labels)
    grown = [estimator.tree_ for estimator in forest.estimators_]
    decrease = np.sum([tree.compute_feature_importances(normalize=False) for tree in grown], axis=0)
    model = trees.joined([_from_sklearn(tree, 1 / TREES) for tree in grown])
    return {**model, "importance": decrease / (decrease.sum() or 1)}


def mart(lists: Lists, random: np.random.Generator) -> Arrays:
    """Friedman (2001): small regression trees, each fitted to the errors that the earlier ones leave."""
    from sklearn.ensemble import GradientBoostingRegressor

    boosted = GradientBoostingRegressor(
        n_estimators=TREES,
        learning_rate=SHRINKAGE,
        max_leaf_nodes=LEAVES,
        max_depth=None,
        max_features=0.3,
        random_state=_seed(random),
    ).fit(lists.features, lists.labels)
    return trees.joined([_from_sklearn(stage.tree_, SHRINKAGE) for stage in boosted.estimators_[:, 0]])


def lambdamart(lists: Lists, random: np.random.Generator) -> Arrays:
    """Wu et al. (2010): MART on the gradients of pairs, each weighted by what its swap does to NDCG."""
    try:
        import lightgbm
    except ImportError:
        raise TriageError("lambdamart needs LightGBM: pip install 'rule-triage[papers]'") from None

    # The rows are shuffled, so a list that is too long splits into random parts.
    place = np.arange(len(lists.task)) - lists.starts[lists.task]
    sizes = np.diff(np.flatnonzero(place % _LONGEST_LIGHTGBM_LIST == 0), append=len(place))
    settings = {
        "objective": "lambdarank",
        "num_leaves": LEAVES,
        "learning_rate": SHRINKAGE,
        "min_data_in_leaf": 5,
        "num_threads": 1,
        "force_col_wise": True,
        "seed": _seed(random),
        "verbosity": -1,
    }
    data = lightgbm.Dataset(lists.features, lists.labels.astype(int), group=sizes)
    dump = lightgbm.train(settings, data, num_boost_round=TREES).dump_model()
    return trees.joined([_from_lightgbm(tree["tree_structure"]) for tree in dump["tree_info"]])


def rankboost(lists: Lists, random: np.random.Generator) -> Arrays:
    """Freund et al. (2003): boosts one-threshold rankers over the pairs of a true and a false candidate.

    A pair's weight is the product of a weight of each member, so the pairs are never listed.
    """
    cuts = np.quantile(lists.features, np.arange(THRESHOLDS) / THRESHOLDS, axis=0, method="lower")
    above = (lists.features[:, None, :] > cuts).reshape(len(lists.labels), -1).T.astype(np.float32)
    sign = np.where(lists.labels, 1.0, -1.0)
    weight = np.ones(len(sign))
    stumps: list[trees.Tree] = []
    for _ in range(STUMPS):
        partners = np.where(
            lists.labels, lists.totals(weight * (sign < 0)), lists.totals(weight * (sign > 0))
        )
        paired = weight * partners
        edges = above @ (sign * paired / paired[lists.labels].sum()).astype(np.float32)
        best = int(np.abs(edges).argmax())
        vote = float(np.arctanh(np.clip(edges[best], -0.999, 0.999)))
        weight *= np.exp(-sign * vote * above[best])
        weight /= weight.max()
        stumps.append(
            ([best % cuts.shape[1], 0, 0], [cuts.flat[best], 0, 0], [1, -1, -1], [2, -1, -1], [0, 0, vote])
        )
        if abs(edges[best]) > 0.999:
            break
    return trees.joined(stumps)


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**31))


def _from_sklearn(tree: Any, weight: float) -> trees.Tree:
    value: Floats = tree.value[:, 0, -1] * weight
    return tree.feature, tree.threshold, tree.children_left, tree.children_right, value


def _from_lightgbm(root: dict[str, Any]) -> trees.Tree:
    nodes, rows = [root], []
    for node in nodes:
        if "leaf_value" in node:
            rows.append((0, 0.0, -1, -1, float(node["leaf_value"])))
        else:
            rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0.0))
            nodes += [node["left_child"], node["right_child"]]
    feature, threshold, left, right, value = zip(*rows, strict=True)
    return feature, threshold, left, right, value
