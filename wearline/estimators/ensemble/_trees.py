"""Fitted decision trees as plain arrays, which can be stored without pickle and are walked in Numba."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from wearline.arrays import Floats, Mask

_LANES = 8
_BLOCK_ROWS = 16 * _LANES
# The bits of LightGBM's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


@dataclass(eq=False, repr=False)
class Trees:
    """An ensemble of binary trees with numeric splits.

    A row moves from a node to `lefts[node]` when its feature is at most the threshold, and otherwise to the
    node after that. Children come after their parent, and a leaf leads to itself.
    """

    n_features: int
    n_outputs: int
    single_precision: bool  # scikit-learn rounds rows to float32 before it compares them
    roots: NDArray[np.uint32]  # (trees,)
    columns: NDArray[np.uint32]  # (nodes,): twice the feature, plus one where NaN goes left
    thresholds: Floats  # (nodes,)
    lefts: NDArray[np.uint32]  # (nodes,)
    values: Floats  # (nodes, values per leaf)
    outputs: NDArray[np.uint32]  # (nodes,): the output to which a leaf's first value is added

    @classmethod
    def from_sklearn(cls, trees: Sequence[Any]) -> Self:
        """Convert fitted scikit-learn trees. A classifier's leaves hold class shares."""
        trees = [tree.tree_ for tree in trees]

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = np.array([tree.node_count for tree in trees])
        starts = sizes.cumsum() - sizes
        children = np.column_stack([joined("children_left"), joined("children_right")])
        split = children[:, 0] >= 0
        names = np.where(split, split.cumsum() - 1, -(~split).cumsum()).astype(np.int32)
        values = joined("value").reshape(len(split), -1)[~split]
        n_outputs, outputs = values.shape[1], np.zeros(len(values), dtype=np.intp)
        if np.count_nonzero(values, axis=1).max() <= 1:  # pure leaves need one addition, not one a class
            values, outputs = values.sum(axis=1, keepdims=True), np.abs(values).argmax(axis=1)
        return cls(
            n_features=trees[0].n_features,
            n_outputs=n_outputs,
            single_precision=True,
            **_lay_out(
                roots=names[starts],
                children=names[(children + starts.repeat(sizes)[:, None])[split]],
                columns=(2 * joined("feature") + joined("missing_go_to_left"))[split],
                thresholds=joined("threshold")[split],
                leaf_values=values,
                leaf_outputs=outputs,
            ),
        )

    @classmethod
    def from_lightgbm(cls, booster: Any) -> Self:
        """Convert a LightGBM booster, up to its best iteration. The sums are its raw scores."""
        fields: dict[str, list[str]] = {}
        for line in booster.model_to_string().partition("end of trees")[0].splitlines():
            name, _, text = line.partition("=")
            fields.setdefault(name, []).append(text)

        def joined(name: str, dtype: type = np.int32) -> NDArray[Any]:
            return np.array(" ".join(fields[name]).split(), dtype=dtype)

        kinds, thresholds = joined("decision_type"), joined("threshold", np.float64)
        if (kinds & (_CATEGORICAL | _ZERO_IS_MISSING)).any() or joined("is_linear").any():
            raise ValueError("Categorical splits, linear trees and zero_as_missing cannot be converted.")
        leaves = joined("num_leaves")
        splits = leaves - 1
        first_leaf, first_split = leaves.cumsum() - leaves, splits.cumsum() - splits
        children = np.column_stack([joined("left_child"), joined("right_child")])
        shifts = np.where(children < 0, -first_leaf.repeat(splits)[:, None], first_split.repeat(splits)[:, None])
        n_outputs = booster.num_model_per_iteration()
        # Where training saw no NaN, LightGBM reads it as zero.
        missing_left = np.where(kinds & _NAN_IS_MISSING, kinds & _DEFAULT_LEFT > 0, thresholds >= 0)
        return cls(
            n_features=booster.num_feature(),
            n_outputs=n_outputs,
            single_precision=False,
            **_lay_out(
                roots=np.where(splits > 0, first_split, ~first_leaf),
                children=children + shifts,
                columns=2 * joined("split_feature") + missing_left,
                thresholds=thresholds,
                leaf_values=joined("leaf_value", np.float64)[:, None],
                leaf_outputs=(np.arange(len(leaves)) % n_outputs).repeat(leaves),
            ),
        )

    def __len__(self) -> int:
        return len(self.roots)

    def __getitem__(self, chosen: slice) -> Self:
        """Give some of the trees, sharing the arrays."""
        return replace(self, roots=self.roots[chosen].copy())

    def widened(self, support: Mask) -> Self:
        """Give trees for whole rows, from these that were grown on the features marked in `support`."""
        columns = np.flatnonzero(support.repeat(2)).astype(np.uint32)[self.columns]
        return replace(self, n_features=len(support), columns=columns)

    def sum(self, X: ArrayLike) -> Floats:
        """Give the sum over the trees of each row's leaf values, with shape (rows, outputs)."""
        rounded = np.asarray(X, dtype=np.float32 if self.single_precision else np.float64)
        rows = np.require(rounded, np.float64, ["C", "W"])
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise ValueError(f"The trees need rows of {self.n_features} features; got shape {rows.shape}.")
        sums = np.zeros((len(rows), self.n_outputs))
        nodes = self.columns, self.thresholds, self.lefts
        _add_leaves(rows, self.roots, nodes, self.values, self.outputs, sums)
        return sums


def _lay_out(
    roots: NDArray[Any],
    children: NDArray[Any],
    columns: NDArray[Any],
    thresholds: Floats,
    leaf_values: Floats,
    leaf_outputs: NDArray[Any],
) -> dict[str, Any]:
    """Place siblings side by side. The arguments name a split by its number, and a leaf by ~ its number."""
    names = np.concatenate([roots, children.ravel()])
    leaf = names < 0
    split = np.where(leaf, -1, names)
    return {
        "roots": np.arange(len(roots), dtype=np.uint32),
        "columns": np.append(columns, 1)[split].astype(np.uint32),
        "thresholds": np.append(thresholds, np.inf)[split],
        "lefts": np.where(leaf, np.arange(len(names)), len(roots) + 2 * names).astype(np.uint32),
        "values": leaf_values[np.maximum(~names, 0)] * leaf[:, None],
        "outputs": leaf_outputs[np.maximum(~names, 0)].astype(np.uint32),
    }


@njit(cache=True, nogil=True, inline="always")  # type: ignore[untyped-decorator]
def _step(nodes: Any, group: Floats, lane: int, node: np.uint64) -> Any:
    """Move one row down a level. Indices are unsigned to spare Numba's check for negative ones."""
    value = group[np.uint64(_LANES) * nodes[0][node] + np.uint64(lane)]
    return nodes[2][node] + np.uint64(not value <= nodes[1][node])


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _add_leaves(
    X: Floats,
    roots: NDArray[np.uint32],
    nodes: Any,
    values: Floats,
    outputs: NDArray[np.uint32],
    sums: Floats,
) -> None:
    """Walk eight rows abreast, with no branch on their values, so that the processor overlaps their steps."""
    # Each value is held twice: as it is, so that NaN goes right, and with -inf for NaN, so that it goes left.
    block = np.empty((_BLOCK_ROWS // _LANES, 2 * X.shape[1] * _LANES))
    ends = np.empty(_BLOCK_ROWS, dtype=np.uint64)
    for start in range(0, len(X), _BLOCK_ROWS):
        size = min(_BLOCK_ROWS, len(X) - start)
        for row in range(size + -size % _LANES):
            for feature in range(X.shape[1]):
                value = X[start + min(row, size - 1), feature]
                place = 2 * feature * _LANES + row % _LANES
                block[row // _LANES, place] = value
                block[row // _LANES, place + _LANES] = -np.inf if np.isnan(value) else value
        for tree in range(len(roots)):
            for first in range(0, size, _LANES):
                x = block[first // _LANES]
                a = b = c = d = e = f = g = h = np.uint64(roots[tree])
                before = np.uint64(_LANES) * a
                while True:
                    a, b, c = _step(nodes, x, 0, a), _step(nodes, x, 1, b), _step(nodes, x, 2, c)
                    d, e, f = _step(nodes, x, 3, d), _step(nodes, x, 4, e), _step(nodes, x, 5, f)
                    g, h = _step(nodes, x, 6, g), _step(nodes, x, 7, h)
                    after = a + b + c + d + e + f + g + h
                    if after == before:
                        break
                    before = after
                for lane, end in enumerate((a, b, c, d, e, f, g, h)):
                    ends[np.uint64(first + lane)] = end
            for column in range(values.shape[1]):
                for row in range(size):
                    output = np.uint64(outputs[ends[row]] + column)
                    sums[np.uint64(start + row), output] += values[ends[row], column]
