"""One decision tree, and forests that average many."""

from typing import Annotated, ClassVar

import numpy as np
from msgspec.structs import replace

from ensemble_core import scoring
from ensemble_core.base import late_imports
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs
from ensemble_core.models.family import Family, Link, link_for, setting
from ensemble_core.models.tree_model import TreeModel
from ensemble_core.models.trees import Trees, from_scikit_learn

LeafRows = Annotated[int, setting("Fewest rows in a leaf", 1, 1000, "More rows, smoother fit.")]
MOST_ROWS = 100_000
MOST_LEAVES = 2048
OUT_OF_BAG_ROWS = 3000


class DecisionTree(Family, frozen=True, tag="tree"):
    """A single tree that a person can read."""

    title = "Decision tree"
    cost = 0.1
    depth: Annotated[int, setting("Depth", 1, 20, "The most questions asked of a row.")] = 3
    leaf_rows: LeafRows = 5

    def fit(self, examples: TrainingSet, seed: int) -> TreeModel:
        library = late_imports.scikit_learn("tree")
        encoder, encoded = inputs.for_trees(examples, seed)
        kind = library.DecisionTreeClassifier if examples.classes else library.DecisionTreeRegressor
        tree = kind(
            max_depth=self.depth,
            min_samples_leaf=self.leaf_rows,
            max_leaf_nodes=2 * MOST_LEAVES,
            random_state=seed,
        )
        link = link_for(examples)
        trees = _plain_trees([tree.fit(encoded, link.aims(examples.y))], examples)
        return TreeModel(encoder, trees, _averaging_link(link, examples, 1))


class RandomForest(Family, frozen=True, tag="forest"):
    """Trees grown on resampled rows, each choosing from a few columns at every split."""

    title = "Random forest"
    random_cuts: ClassVar[bool] = False
    trees: Annotated[int, setting("Trees", 1, 500, "In each fold's forest.")] | None = None
    leaf_rows: LeafRows | None = None
    column_share: (
        Annotated[float, setting("Share of columns", 0.01, 1, "Offered at each split.")] | None
    ) = None

    def fit(self, examples: TrainingSet, seed: int) -> TreeModel:
        examples = examples.at_most(MOST_ROWS, seed)
        encoder, encoded = inputs.for_trees(examples, seed)
        rows, width = encoded.shape
        kind = "ExtraTrees" if self.random_cuts else "RandomForest"
        kind += "Classifier" if examples.classes else "Regressor"
        tried = width**0.5 if examples.classes else min(width / 3, 2 * width**0.5)
        forest = getattr(late_imports.scikit_learn("ensemble"), kind)(
            n_estimators=self.trees or 20,
            min_samples_leaf=self.leaf_rows or (5 if examples.classes == 2 else 2),
            max_features=self.column_share
            or min(1, (2 if self.random_cuts else 1) * tried / width),
            max_leaf_nodes=MOST_LEAVES // (1 + examples.classes // 16),
            bootstrap=True,
            max_samples=min(rows, max(6000, rows // 5)),
            random_state=seed,
        )
        link = link_for(examples)
        trees = _plain_trees(forest.fit(encoded, link.aims(examples.y)).estimators_, examples)
        curve = _out_of_bag(trees, link, encoded, examples, forest.estimators_samples_)
        link = _averaging_link(link, examples, len(trees))
        return TreeModel(encoder, trees, link, {"out of bag": curve})


class ExtraTrees(RandomForest, frozen=True, tag="extra_trees"):
    """A forest whose trees also choose their cut points at random."""

    title = "Extra trees"
    cost = 0.5
    random_cuts = True


def _plain_trees(estimators: list[object], examples: TrainingSet) -> Trees:
    trees = from_scikit_learn(estimators)
    if not examples.classes:
        return trees
    values = np.zeros((len(trees.values), examples.classes), np.float32)
    values[:, np.unique(examples.y)] = trees.values  # A rare class may be missing from a fold.
    return replace(trees, values=values)


def _averaging_link(link: Link, examples: TrainingSet, count: int) -> Link:
    if not examples.classes:
        return replace(link, scale=link.scale / count)
    # A sliver of the class shares keeps unanimous trees from claiming certainty.
    return Link("shares", examples.typical() * 0.005, 1 / count)


def _out_of_bag(
    trees: Trees, link: Link, encoded: np.ndarray, examples: TrainingSet, bags: list[np.ndarray]
) -> np.ndarray:
    """After each tree, the error on rows predicted only by trees that never drew them."""
    watched = np.arange(len(examples))[:: len(examples) // OUT_OF_BAG_ROWS + 1]
    encoded, y = encoded[watched], examples.y[watched]
    sums, votes = np.zeros((len(watched), trees.outputs)), np.zeros((len(watched), 1))
    single, errors = _averaging_link(link, examples, 1), []
    for tree, bag in enumerate(bags):
        unseen = (np.bincount(bag, minlength=len(examples))[watched] == 0)[:, None]
        sums += unseen * trees.total(encoded, slice(tree, tree + 1))
        votes += unseen
        voted = votes[:, 0] > 0
        errors.append(
            scoring.loss(y[voted], single(sums[voted] / votes[voted])) if voted.any() else np.nan
        )
    return np.array(errors)
