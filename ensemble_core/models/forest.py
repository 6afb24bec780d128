"""One decision tree, and forests that average many."""

from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec.structs import replace

from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics.scores import usual_loss
from ensemble_core.metrics.targets import Targets
from ensemble_core.models import inputs
from ensemble_core.models.encoding import Encoder
from ensemble_core.models.family import Family, Link, link_for
from ensemble_core.models.settings import setting
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.models.trees import Trees, from_scikit_learn

LeafRows = Annotated[int, setting("Fewest rows in a leaf", 1, 1000, "More rows, smoother fit.")]
Depth = Annotated[int, setting("Depth", 1, 20, "The most questions asked of a row.")]
MOST_ROWS = 100_000
MOST_LEAVES = 2048
OUT_OF_BAG_ROWS = 3000
RARE_TARGET_ROWS = 25


class DecisionTree(Family, frozen=True, tag="tree"):
    """A single tree that a person can read.

    Parameters
    ----------
    depth : int, default 3
        The most questions asked of a row.
    leaf_rows : int, default 5
        The fewest rows in a leaf.
    name : str, optional
    """

    title = "Decision tree"
    uses_scikit_learn = True
    follows_level = True
    cost = 0.1
    can_be_monotone = True
    depth: Depth = 3
    leaf_rows: LeafRows = 5

    def fit(self, training: TrainingSet, seed: int) -> TreeModel:
        library = late_imports.scikit_learn("tree")
        encoder, encoded = inputs.for_trees(training, seed)
        kind = library.DecisionTreeClassifier if training.classes else library.DecisionTreeRegressor
        tree = kind(
            max_depth=self.depth,
            min_samples_leaf=self.leaf_rows,
            random_state=seed,
            **_shape(training, encoder, 2 * MOST_LEAVES),
        )
        link = link_for(training)
        tree.fit(encoded, link.targets(training.y), training.weights)
        trees = _plain_trees([tree], training, link)
        return TreeModel("tree", encoder, trees, _averaging_link(link, training, 1)).bias_corrected(
            training
        )


class RandomForest(Family, frozen=True, tag="forest"):
    """Trees grown on resampled rows, each choosing from a few columns at every split.

    Parameters
    ----------
    trees : int, default 20
        In each fold's forest.
    leaf_rows : int, optional
        The fewest rows in a leaf.
    column_share : float, optional
        The share of columns offered at each split; 1 is all of them.
    depth : int, optional
        The most questions asked of a row.
    name : str, optional
    """

    title = "Random forest"
    uses_scikit_learn = True
    follows_level = True
    can_be_monotone = True
    random_cuts: ClassVar[bool] = False
    trees: Annotated[int, setting("Trees", 1, 500, "In each fold's forest.")] | None = None
    leaf_rows: LeafRows | None = None
    column_share: (
        Annotated[float, setting("Share of columns", 0.01, 1, "Offered at each split.")] | None
    ) = None
    depth: Depth | None = None

    def fit(self, training: TrainingSet, seed: int) -> TreeModel:
        training = training.at_most(MOST_ROWS, seed)
        encoder, encoded = inputs.for_trees(training, seed)
        rows, width = encoded.shape
        kind = "ExtraTrees" if self.random_cuts else "RandomForest"
        kind += "Classifier" if training.classes else "Regressor"
        tried = width**0.5 if training.classes else min(width / 3, 2 * width**0.5)
        forest = getattr(late_imports.scikit_learn("ensemble"), kind)(
            n_estimators=self.trees or 20,
            max_depth=self.depth,
            min_samples_leaf=self.leaf_rows or (5 if training.classes == 2 else 2),
            # A float, since to scikit-learn the integer 1 is one column.
            max_features=float(self.column_share or min(1, (1 + self.random_cuts) * tried / width)),
            **_shape(training, encoder, MOST_LEAVES // (1 + training.classes // 16)),
            bootstrap=True,
            max_samples=min(rows, max(6000, rows // 5)),
            random_state=seed,
        )
        link = link_for(training)
        forest.fit(encoded, link.targets(training.y), training.weights)
        trees = _plain_trees(forest.estimators_, training, link)
        curve = _out_of_bag(trees, link, encoded, training, forest.estimators_samples_)
        link = _averaging_link(link, training, len(trees))
        return TreeModel("forest", encoder, trees, link, {"out of bag": curve}).bias_corrected(
            training
        )


class ExtraTrees(RandomForest, frozen=True, tag="extra_trees"):
    """A forest whose trees also choose their cut points at random.

    Parameters
    ----------
    trees, leaf_rows, column_share, depth, name : optional
        As for `RandomForest`.
    """

    title = "Extra trees"
    cost = 0.5
    random_cuts = True


def _shape(training: TrainingSet, encoder: Encoder, most_leaves: int) -> dict[str, Any]:
    is_one_class = training.classes and len(np.unique(training.y)) < 2
    directions = (
        encoder.directions(training.monotone) if training.monotone and not is_one_class else None
    )
    return {"max_leaf_nodes": most_leaves, "monotonic_cst": directions}


def _plain_trees(estimators: list[Any], training: TrainingSet, link: Link) -> Trees:
    rare_targets = None
    if not (training.classes or training.may_memorise):
        # A leaf of one person's several rows would hold their target, as a leaf of one row does.
        targets, counts = np.unique(link.targets(training.y), return_counts=True)
        rare_targets = targets[counts <= min(RARE_TARGET_ROWS, len(training) / 10)]
    trees = from_scikit_learn(estimators, rare_targets)
    trees = trees if training.may_memorise else trees.without_lone_leaves()
    if not training.classes:
        return trees
    values = np.zeros((len(trees.values), training.classes), np.float32)
    values[:, np.unique(training.y)] = trees.values  # A rare class may be missing from a fold.
    return replace(trees, values=values)


def _averaging_link(link: Link, training: TrainingSet, count: int) -> Link:
    if not training.classes:
        return replace(link, scale=link.scale / count)
    # A sliver of the class shares keeps unanimous trees from claiming certainty.
    return Link("shares", training.typical() * 0.005, 1 / count)


def _out_of_bag(
    trees: Trees, link: Link, encoded: np.ndarray, training: TrainingSet, bags: list[np.ndarray]
) -> np.ndarray:
    """After each tree, the error on rows predicted only by trees that never drew them."""
    watched = np.arange(len(training))[:: len(training) // OUT_OF_BAG_ROWS + 1]
    encoded, targets = encoded[watched], Targets.of(training[watched])
    sums, votes = np.zeros((len(watched), trees.outputs)), np.zeros((len(watched), 1))
    single, errors = _averaging_link(link, training, 1), []
    for tree, bag in enumerate(bags):
        unseen = (np.bincount(bag, minlength=len(training))[watched] == 0)[:, None]
        sums += unseen * trees.total(encoded, slice(tree, tree + 1))
        votes += unseen
        voted = votes[:, 0] > 0
        errors.append(
            usual_loss(targets[voted], single(sums[voted] / votes[voted]))
            if voted.any()
            else np.nan
        )
    return np.array(errors)
