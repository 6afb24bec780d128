"""Fitted trees as node arrays, with one evaluator for every tree family."""

import re
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from msgspec import Struct, structs

from ensemble_core.base.compiling import compiled
from ensemble_core.base.validation import require, require_array

SMALL_TREE_NODES = 160
LANES = 128
PURE = 1e-12  # The variance of standardised targets that are all equal.
BLOCK = 64  # Rows that walk a tree together, which hides the wait for each node.


class Trees(Struct, frozen=True):
    """Every node of every tree, end to end.

    A row moves to `left`, or to the node after it when its input is above the threshold.
    `test` is twice the input's position, plus one where blanks go right. A leaf is its own
    `left`, with an infinite threshold.
    """

    roots: np.ndarray
    first_output: np.ndarray  # For each tree, the output that its values start at.
    left: np.ndarray
    test: np.ndarray
    threshold: np.ndarray
    values: np.ndarray  # (nodes, outputs of one tree)
    counts: np.ndarray  # Training rows at each node.

    def __post_init__(self) -> None:
        nodes = len(self.left)
        require_array(self.roots, np.uint32, (None,))
        require_array(self.first_output, np.uint32, self.roots.shape)
        for array in (self.left, self.test, self.counts):
            require_array(array, np.uint32, (nodes,))
        require_array(self.threshold, np.float32, (nodes,))
        require_array(self.values, np.float32, (nodes, None))
        starts = np.append(self.roots, nodes).astype(int)
        require(len(self.roots) and starts[0] == 0 and (np.diff(starts) > 0).all())
        # Children come after their parent and inside its tree, so every walk ends.
        own, last = np.arange(nodes), np.repeat(starts[1:] - 1, np.diff(starts))
        is_leaf = (self.left == own) & (self.threshold == np.inf)
        require((is_leaf | ((self.left > own) & (self.left < last))).all())
        require(np.isfinite(self.values).all())

    def __len__(self) -> int:
        return len(self.roots)

    @property
    def inputs(self) -> int:
        return int(self.test.max()) // 2 + 1

    @property
    def outputs(self) -> int:
        return int(self.first_output.max()) + self.values.shape[1]

    @property
    def is_leaf(self) -> np.ndarray:
        return np.asarray(self.left == np.arange(len(self.left)))

    def without_lone_leaves(self) -> "Trees":
        """Pool each leaf of one row with its sibling."""
        parents = np.flatnonzero(~self.is_leaf)
        children = self.left[parents, None] + np.arange(2)
        if (self.counts[children].sum(axis=1) != self.counts[parents]).any():
            return self  # Earlier releases counted row weights, which say nothing of rows.
        values = pooled_leaves(self.values, parents, children, self.counts == 1)
        return structs.replace(self, values=values)

    def total(self, encoded: np.ndarray, which: slice = slice(None)) -> np.ndarray:
        """The sum of the chosen trees' values, shaped (rows, outputs)."""
        sums = np.zeros((len(encoded), self.outputs))
        roots, firsts = self.roots[which].copy(), self.first_output[which].copy()
        ends = np.append(self.roots[1:], np.uint32(len(self.left)))[which].copy()
        nodes = (self.left, self.test, self.threshold, self.values)
        is_small = self.values.shape[1] == 1 and (ends - roots).max(initial=0) <= SMALL_TREE_NODES
        if is_small and len(encoded) > 2 * LANES:
            _add_by_selecting(encoded, roots, ends, firsts, *nodes, sums)
        else:
            _add_by_walking(encoded, roots, firsts, *nodes, sums)
        return sums

    def path(self, tree: int, encoded: np.ndarray) -> list[int]:
        """The nodes that one encoded row passes through."""
        nodes = [int(self.roots[tree])]
        while self.left[node := nodes[-1]] != node:
            at, blanks_go_right = divmod(self.test[node], 2)
            goes_right = (
                blanks_go_right if np.isnan(encoded[at]) else encoded[at] > self.threshold[node]
            )
            nodes.append(int(self.left[node] + goes_right))
        return nodes


def pooled_leaves(
    values: np.ndarray, parents: np.ndarray, children: np.ndarray, is_pooled: np.ndarray
) -> np.ndarray:
    """Two sibling leaves take their parent's value. A leaf beside a split goes halfway to it,
    which is the bound that a monotone tree keeps between them."""
    is_leaf = np.ones(len(values), bool)
    is_leaf[parents] = False
    is_moved = (is_pooled & is_leaf)[children]
    are_leaves = is_leaf[children].all(axis=1)
    is_moved[are_leaves] = is_moved[are_leaves].any(axis=1, keepdims=True)
    shared = np.where(are_leaves[:, None], values[parents], values[children].mean(axis=1))
    pooled = values.copy()
    pooled[children[is_moved]] = shared[np.nonzero(is_moved)[0]]
    return pooled


@numba.njit(inline="always")
def _lay_out(rows: np.ndarray, block: np.ndarray) -> int:
    """Write each input twice, with blanks low and high, so that a test needs no branch."""
    for row in range(len(rows)):
        for at in range(rows.shape[1]):
            value = rows[row, at]
            block[row, 2 * at] = -np.inf if np.isnan(value) else value
            block[row, 2 * at + 1] = np.inf if np.isnan(value) else value
    return len(rows)


@compiled
def _add_by_walking(
    encoded: np.ndarray,
    roots: np.ndarray,
    first_output: np.ndarray,
    left: np.ndarray,
    test: np.ndarray,
    threshold: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    block = np.empty((BLOCK, 2 * encoded.shape[1]), np.float32)
    nodes, walking = np.empty(BLOCK, np.uint32), np.empty(BLOCK + 1, np.uint32)
    for start in range(0, len(encoded), BLOCK):
        size = _lay_out(encoded[start : start + BLOCK], block)
        for tree in range(len(roots)):
            for row in range(size):
                nodes[row], walking[row] = roots[tree], row
            remaining = np.uint32(size)
            while remaining:
                still = np.uint32(0)
                for place in range(remaining):
                    walker = walking[place]
                    node = nodes[walker]
                    node = np.uint32(left[node] + (block[walker, test[node]] > threshold[node]))
                    node = np.uint32(left[node] + (block[walker, test[node]] > threshold[node]))
                    nodes[walker], walking[still] = node, walker
                    still = np.uint32(still + (left[node] != node))
                remaining = still
            for output in range(values.shape[1]):
                column = first_output[tree] + output
                for row in range(size):
                    sums[start + row, column] += values[nodes[row], output]


@compiled
def _add_by_selecting(
    encoded: np.ndarray,
    roots: np.ndarray,
    ends: np.ndarray,
    first_output: np.ndarray,
    left: np.ndarray,
    test: np.ndarray,
    threshold: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    # For small trees, asking every question of many rows at once beats walking each row.
    block = np.zeros((2 * encoded.shape[1], LANES), np.float32)
    reached, totals = (
        np.zeros((SMALL_TREE_NODES, LANES), np.float32),
        np.zeros((sums.shape[1], LANES)),
    )
    for start in range(0, len(encoded), LANES):
        size = _lay_out(encoded[start : start + LANES], block.T)
        for tree in range(len(roots)):
            root = roots[tree]
            for back in range(ends[tree] - root):
                node = ends[tree] - 1 - back
                place, child = np.uint32(node - root), np.uint32(left[node] - root)
                if child == place:
                    leaf = values[node, 0]
                    for row in range(LANES):
                        reached[place, row] = leaf
                    continue
                column, cut, sibling = test[node], threshold[node], np.uint32(child + 1)
                for row in range(LANES):
                    low, high = reached[child, row], reached[sibling, row]
                    reached[place, row] = high if block[column, row] > cut else low
            output = first_output[tree]
            for row in range(LANES):
                totals[output, row] += reached[0, row]
        for output in range(sums.shape[1]):
            for row in range(size):
                sums[start + row, output], totals[output, row] = totals[output, row], 0


def _pack(
    roots: np.ndarray,
    first_output: np.ndarray,
    parents: np.ndarray,
    children: np.ndarray,
    test: np.ndarray,
    threshold: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> Trees:
    """Renumber a library's nodes so that siblings are neighbours and a tree stays together.

    `parents` lists the splitting nodes, tree by tree, each before its children. `children`,
    `test` and `threshold` follow that list; `values` and `counts` cover every node.
    """
    tree_of = np.searchsorted(roots, parents, side="right") - 1
    new = np.empty(len(values), np.uint32)
    new[roots] = np.arange(len(roots)) + 2 * np.searchsorted(tree_of, np.arange(len(roots)))
    lefts = tree_of + 2 * np.arange(len(parents)) + 1
    new[children[:, 0]], new[children[:, 1]] = lefts, lefts + 1

    left, tests = np.arange(len(values), dtype=np.uint32), np.zeros(len(values), np.uint32)
    thresholds = np.full(len(values), np.inf, np.float32)
    # The largest single-precision number that is not above the threshold splits rows alike.
    limit = np.finfo(np.float32).max
    single = np.clip(threshold, -limit, limit).astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, -limit), single)
    left[new[parents]], tests[new[parents]], thresholds[new[parents]] = lefts, test, single
    old = np.argsort(new)
    return Trees(
        new[roots],
        first_output.astype(np.uint32),
        left,
        tests,
        thresholds,
        values[old].astype(np.float32),
        counts[old].astype(np.uint32),
    )


def from_scikit_learn(estimators: Sequence[Any], rare_targets: np.ndarray | None = None) -> Trees:
    """A leaf whose rows all have one of the `rare_targets` is pooled with its sibling."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = np.array([tree.node_count for tree in trees])
    roots = sizes.cumsum() - sizes

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    children = np.column_stack([joined("children_left"), joined("children_right")])
    parents = np.flatnonzero(children[:, 0] >= 0)
    children = (children + np.repeat(roots, sizes)[:, None])[parents]
    values = joined("value").reshape(sizes.sum(), -1)
    if rare_targets is not None:
        is_own = joined("impurity") < PURE
        is_own[is_own] = np.isin(np.float32(values[is_own, 0]), np.float32(rare_targets))
        values = pooled_leaves(values, parents, children, is_own)
    return _pack(
        roots,
        np.zeros(len(trees)),
        parents,
        children,
        (2 * joined("feature") + (joined("missing_go_to_left") == 0))[parents],
        joined("threshold")[parents],
        values,
        joined("n_node_samples"),
    )


def from_lightgbm(model_text: str, trees_a_round: int) -> Trees:
    def field(name: str) -> np.ndarray:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", model_text)).split(), float)

    leaves = field("num_leaves").astype(int)
    splits = leaves - 1
    roots = (leaves + splits).cumsum() - leaves - splits
    # Within a tree, number the splits first and then the leaves, which LightGBM writes as ~n.
    is_split = np.arange((leaves + splits).sum()) < np.repeat(roots + splits, leaves + splits)
    children = np.column_stack([field("left_child"), field("right_child")]).astype(int)
    children = np.where(children < 0, np.repeat(splits, splits)[:, None] + ~children, children)
    decision, threshold = field("decision_type").astype(int), field("threshold")
    # An input that had no blanks in training reads a blank as zero.
    blanks_go_right = np.where(decision >> 2, ~decision >> 1 & 1, threshold < 0)
    values, counts = np.empty(len(is_split)), np.zeros(len(is_split))
    values[is_split], values[~is_split] = field("internal_value"), field("leaf_value")
    counts[is_split], counts[~is_split] = field("internal_count"), field("leaf_count")
    return _pack(
        roots,
        np.arange(len(leaves)) % trees_a_round,
        np.flatnonzero(is_split),
        children + np.repeat(roots, splits)[:, None],
        2 * field("split_feature").astype(int) + blanks_go_right,
        threshold,
        values[:, None],
        counts,
    )
