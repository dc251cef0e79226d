"""Oversampling by the normal cloud model."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from numpy.typing import NDArray
from scipy.sparse import issparse

from wearline.arrays import Codes, Floats
from wearline.estimators.base import (
    Count,
    Scaler,
    Seed,
    at_most,
    check_parameters,
    class_codes,
    class_members,
    generator,
    squared_distances,
    varying,
)

_DROPS = 1000
_BAND_SHARES = np.arange(1, 6) / 15  # from the least certain band to the most
_OVERSAMPLE_ABOVE, _UNDERSAMPLE_BELOW = 1.4, 0.857
_MAX_CLUSTERS, _MAX_CLUSTERED_ROWS = 8, 1000


@dataclass(eq=False)
class Cloud:
    """A normal cloud for each feature: its expectation Ex, entropy En and hyper-entropy He."""

    ex: Floats
    en: Floats
    he: Floats

    @classmethod
    def from_rows(cls, X: Floats) -> Self:
        """Run the backward generator: En = sqrt(pi / 2) mean|x - Ex| and He = sqrt(S² - En²), or 0."""
        ex = np.where(varying(X), X.mean(axis=0), X[0])
        en = np.sqrt(np.pi / 2) * np.abs(X - ex).mean(axis=0)
        variance = ((X - ex) ** 2).sum(axis=0) / max(len(X) - 1, 1)
        return cls(ex, en, np.sqrt(np.maximum(variance - en**2, 0)))

    def drops(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Run the forward generator, and give the drops with their certainties.

        En' ~ N(En, He²), x ~ N(Ex, En'²), and the certainty is exp(-(x - Ex)² / (2 En'²)).
        """
        spread, deviations = rng.standard_normal((2, count, len(self.ex)))
        return self.ex + (self.en + self.he * spread) * deviations, np.exp(-(deviations**2) / 2)


@dataclass(eq=False, repr=False, kw_only=True)
class CloudSampler(BaseOverSampler):
    """Fill up the small classes with drops from clouds that are fitted to them.

    A feature that is constant in a class stays so, and a class of one row is copied.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        As in imbalanced-learn's oversamplers. By default every class is brought up to the largest.
    form : {"clustered", "paper"}, default="clustered"
        "paper" fits one cloud to a class and draws each feature alone, from five equal bands of certainty
        in the ratio 5:4:3:2:1. That loses the correlation and fills the gaps between clusters.
        "clustered" fits a cloud to each clearly separate cluster, and draws correlated features.
    target_size : int, optional
        Replaces `sampling_strategy` by the paper's rule. With IR = target size / class size, a class is
        oversampled to the target when IR > 1.4, and undersampled to it when IR < 0.857.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    clouds_ : dict of label to list of Cloud
        The clouds of each oversampled class.

    References
    ----------
    Ma Sencai, Zhao Rongzhen and Wu Yaochun, on learning from imbalanced fault data with a cloud model and an
    ensemble (in Chinese).

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.estimators import CloudSampler
    >>> X, y = np.arange(24.0).reshape(12, 2), ["ok"] * 9 + ["leak"] * 3
    >>> CloudSampler(random_state=0).fit_resample(X, y)[0].shape
    (18, 2)
    """

    sampling_strategy: Any = "auto"
    form: Literal["clustered", "paper"] = "clustered"
    target_size: Count | None = None
    random_state: Seed = None

    def _fit_resample(self, X: Any, y: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
        check_parameters(self)
        rng = generator(self.random_state)
        rows = (X.toarray() if issparse(X) else X).astype(np.float64)
        classes, codes = class_codes(y)
        members = class_members(codes)
        within = np.vstack([rows[member] - rows[member].mean(axis=0) for member in members])
        scale = np.where(varying(rows), Scaler.standard(within).scale, 1.0)
        self.clouds_: dict[Any, list[Cloud]] = {}
        kept, drawn, drawn_codes = [], [], []
        for code, (label, member) in enumerate(zip(classes.tolist(), members, strict=True)):
            change = self._change(label, len(member))
            kept.append(at_most(member, len(member) + change, rng))
            if change > 0:
                self.clouds_[label], new = self._draw(rows[member], change, scale, rng)
                drawn.append(new)
                drawn_codes.append(np.full(change, code))
        old = np.sort(np.concatenate(kept))
        rows = np.vstack([rows[old], *drawn], dtype=X.dtype if X.dtype.kind == "f" else np.float64)
        return type(X)(rows) if issparse(X) else rows, classes[np.concatenate([codes[old], *drawn_codes])]

    def _change(self, label: Any, size: int) -> int:
        if self.target_size is None:
            return int(self.sampling_strategy_.get(label, 0))
        near_target = _UNDERSAMPLE_BELOW <= self.target_size / size <= _OVERSAMPLE_ABOVE
        return 0 if near_target else self.target_size - size

    def _draw(self, X: Floats, count: int, scale: Floats, rng: np.random.Generator) -> tuple[list[Cloud], Floats]:
        if self.form == "paper":
            cloud = Cloud.from_rows(X)
            return [cloud], _banded_drops(cloud, count, rng)
        clusters = [X[member] for member in _clusters((X - X.mean(axis=0)) / scale, rng)]
        clouds = [Cloud.from_rows(cluster) for cluster in clusters]
        ends = np.cumsum([0, *map(len, clusters)]) * count // len(X)
        parts = zip(clouds, clusters, np.diff(ends), strict=True)
        return clouds, np.vstack([_correlated_drops(cloud, rows, size, rng) for cloud, rows, size in parts])


def _banded_drops(cloud: Cloud, count: int, rng: np.random.Generator) -> Floats:
    drops, certainties = cloud.drops(max(_DROPS, 3 * count), rng)
    bands = np.minimum(certainties * len(_BAND_SHARES), len(_BAND_SHARES) - 1).astype(int)
    quotas = np.diff(np.round(np.append(0, _BAND_SHARES.cumsum()) * count)).astype(int)
    columns = []
    for values, band in zip(drops.T, bands.T, strict=True):
        chosen = [np.resize(values[band == number], quota) for number, quota in enumerate(quotas)]
        columns.append(rng.permutation(np.concatenate(chosen)))
    return np.column_stack(columns)


def _correlated_drops(cloud: Cloud, X: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw with the rows' correlation, shrunk by the share of it that sampling error would explain."""
    scaled = Scaler.standard(X)(X)
    correlation = scaled.T @ scaled / len(X)
    live = varying(X)
    between = correlation[np.outer(live, live) & ~np.eye(len(live), dtype=bool)]
    # A correlation r from n rows has a variance near (1 - r²)² / (n - 1). Two rows always give |r| = 1.
    error = ((1 - between**2) ** 2).sum() / (len(X) - 1) if len(X) > 2 else np.inf
    shrinkage = min(error / max((between**2).sum(), 1e-12), 1.0)
    variances, directions = np.linalg.eigh((1 - shrinkage) * correlation + shrinkage * np.eye(len(live)))
    deviations = rng.standard_normal((count, len(live))) @ (directions * np.sqrt(np.maximum(variances, 0))).T
    # One draw of En' serves all features of a drop, so that they stay in proportion.
    return np.asarray(cloud.ex + (cloud.en + cloud.he * rng.standard_normal((count, 1))) * deviations)


def _clusters(X: Floats, rng: np.random.Generator) -> list[Codes]:
    """Give the row numbers of the most clusters, by Ward's linkage, of which every two lie clearly apart."""
    from scipy.cluster.hierarchy import fcluster, linkage

    sample = X[at_most(np.arange(len(X)), _MAX_CLUSTERED_ROWS, rng)]
    if len(sample) >= 4:
        merges = linkage(sample, "ward")
        for count in range(min(_MAX_CLUSTERS, len(sample) // 2), 1, -1):
            parts = [sample[member] for member in class_members(fcluster(merges, count, "maxclust") - 1)]
            if all(_apart(*pair) for pair in combinations(parts, 2)):
                nearest = squared_distances(X, np.array([part.mean(axis=0) for part in parts])).argmin(axis=1)
                return [member for member in class_members(nearest) if len(member)]
    return [np.arange(len(X))]


def _apart(first: Floats, second: Floats) -> bool:
    """Tell whether the centers are further apart, in standard deviations, than a cut through one cloud."""
    freedom = len(first) + len(second) - 2
    if not freedom:
        return False
    gap = first.mean(axis=0) - second.mean(axis=0)
    residuals = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
    total = (residuals**2).sum() / freedom
    along = ((residuals @ gap) ** 2).sum() / freedom / (gap @ gap)
    chance = total * (1 / len(first) + 1 / len(second))
    # The halves of a Gaussian are 2.7 apart and those of a uniform 3.5; a few rows can seem much further.
    return bool(gap @ gap - chance > (4 + 12 / freedom) ** 2 * np.maximum(along, total / len(gap)))
