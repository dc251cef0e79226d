"""Extreme learning machines: a random sigmoid hidden layer with least-squares output weights."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat

from wearline.arrays import Codes, Floats
from wearline.estimators.base import (
    Classifier,
    ClassWeight,
    Count,
    Scaler,
    Seed,
    blocks,
    class_members,
    generator,
    row_weights,
)

_GAINS = (1.5, 4.0)  # the least and most steepness of a node, on standardised features
_PENALTIES = np.logspace(-7, 0, 15)  # per unit of row weight
_MAX_ROWS_PER_CLASS = 2000  # in a bag, and the size to which clouds fill a class


@dataclass(eq=False, repr=False)
class Network:
    """One fitted machine."""

    input_weights: Floats  # (features, nodes)
    biases: Floats  # (nodes,)
    output_weights: Floats  # (nodes, classes)
    intercepts: Floats  # (classes,)

    def hidden(self, X: Floats) -> Floats:
        """Give the sigmoid of each node."""
        return np.asarray(0.5 + 0.5 * np.tanh((X @ self.input_weights + self.biases) / 2))

    def outputs(self, X: Floats) -> Floats:
        """Give the least-squares estimates of the class indicators, which sum to 1."""
        parts = [self.hidden(block) @ self.output_weights for block in blocks(X, len(self.biases))]
        return np.vstack(parts) + self.intercepts


class _Machines(Classifier):
    def _network(self, X: Floats, codes: Codes, weights: Floats, rng: np.random.Generator) -> Network:
        n_features, n_classes = X.shape[1], len(self.classes_)
        nodes = self.n_hidden or int(np.clip(20 * n_features, 200, 400))
        gains = np.geomspace(*_GAINS, nodes)
        inputs = rng.standard_normal((n_features, nodes)) * gains / np.sqrt(n_features)
        biases = rng.standard_normal(nodes) * gains
        network = Network(inputs, biases, np.empty((nodes, n_classes)), np.empty(n_classes))
        network.output_weights, network.intercepts = _ridge(
            network.hidden(X), np.eye(n_classes)[codes], weights, self.alpha
        )
        return network


@dataclass(eq=False, repr=False)
class ELMClassifier(_Machines):
    """An extreme learning machine (Huang, Zhu and Siew, 2006), on standardised features.

    Parameters
    ----------
    n_hidden : int, optional
        Hidden nodes. By default 20 for each feature, from 200 to 400; the paper's 10 underfit wide data.
    alpha : float, optional
        The ridge penalty. By default the one with the least leave-one-out error; 0 is plain least squares.
    class_weight : "balanced", dict or None, default="balanced"
        The weight of each class's rows.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Huang, Zhu and Siew, "Extreme learning machine: theory and applications", Neurocomputing 70, 2006.

    Ma Sencai, Zhao Rongzhen and Wu Yaochun, on learning from imbalanced fault data with a cloud model and an
    ensemble (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import ELMClassifier
    >>> X, y = [[bar] for bar in range(20)] + [[40], [42], [45]], ["ok"] * 20 + ["blocked"] * 3
    >>> ELMClassifier(random_state=0).fit(X, y).predict([[10], [43]]).tolist()
    ['ok', 'blocked']
    """

    n_hidden: Count | None = None
    _: KW_ONLY
    alpha: NonNegativeFloat | None = None
    class_weight: ClassWeight = "balanced"
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Draw the hidden layer and solve for the output weights.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        ELMClassifier
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        self.scaler_ = Scaler.standard(rows)
        weights = row_weights(self.class_weight, self.classes_, codes)
        self.network_ = self._network(self.scaler_(rows), codes, weights, generator(self.random_state))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give the outputs, with negative ones set to 0, as shares.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows, classes)
            Shares that sum to 1, in the order of `classes_`.
        """
        rows = self._rows(X)
        return _shares(self.network_.outputs(self.scaler_(rows)))


@dataclass(eq=False, repr=False)
class BaggedELMClassifier(_Machines):
    """A plurality vote of extreme learning machines, each fitted to its own bootstrap sample.

    Each class is drawn by itself, so that no bag lacks a rare one, and gives at most 2,000 rows, which are
    then weighted to stand for all.

    Parameters
    ----------
    n_estimators : int, default=30
        The number of machines.
    n_hidden, alpha, class_weight
        As in `ELMClassifier`.
    cloud : {"clustered", "paper"}, optional
        First fill up the small classes with this form of `CloudSampler`, as the paper does.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Ma Sencai, Zhao Rongzhen and Wu Yaochun, on learning from imbalanced fault data with a cloud model and an
    ensemble (in Chinese).

    Huang, Zhu and Siew, "Extreme learning machine: theory and applications", Neurocomputing 70, 2006.

    Examples
    --------
    >>> from wearline.estimators import BaggedELMClassifier
    >>> X, y = [[bar] for bar in range(20)] + [[40], [42], [45]], ["ok"] * 20 + ["blocked"] * 3
    >>> BaggedELMClassifier(5, random_state=0).fit(X, y).predict([[10], [43]]).tolist()
    ['ok', 'blocked']
    """

    n_estimators: Count = 30
    _: KW_ONLY
    n_hidden: Count | None = None
    alpha: NonNegativeFloat | None = None
    class_weight: ClassWeight = "balanced"
    cloud: Literal["clustered", "paper"] | None = None
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit every machine.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        BaggedELMClassifier
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        rng = generator(self.random_state)
        self.scaler_ = Scaler.standard(rows)
        rows = self.scaler_(rows)
        if self.cloud:
            from wearline.estimators.sampling import CloudSampler

            sizes = np.bincount(codes)
            targets = dict(enumerate(np.maximum(sizes, min(int(sizes.max()), _MAX_ROWS_PER_CLASS))))
            seed = int(rng.integers(2**31))
            sampler = CloudSampler(sampling_strategy=targets, form=self.cloud, random_state=seed)
            rows, codes = sampler.fit_resample(rows, codes)
        members = class_members(codes)
        draws = np.minimum(np.bincount(codes), _MAX_ROWS_PER_CLASS)
        weights = row_weights(self.class_weight, self.classes_, codes) * (np.bincount(codes) / draws)[codes]
        self.networks_ = []
        for _ in range(self.n_estimators):
            bag = np.concatenate([rng.choice(*pair) for pair in zip(members, draws, strict=True)])
            drawn, counts = np.unique(bag, return_counts=True)
            self.networks_.append(self._network(rows[drawn], codes[drawn], weights[drawn] * counts, rng))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give the shares of the votes. The mean output is one more vote, split, which only breaks ties.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows, classes)
            Shares that sum to 1, in the order of `classes_`.
        """
        rows = self._rows(X)
        rows = self.scaler_(rows)
        votes = np.zeros((len(rows), len(self.classes_)))
        for network in self.networks_:
            shares = _shares(network.outputs(rows))
            votes[np.arange(len(rows)), shares.argmax(axis=1)] += 1
            votes += shares / len(self.networks_)
        return votes / (len(self.networks_) + 1)


def _shares(outputs: Floats) -> Floats:
    positive = np.maximum(outputs, 0)
    return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def _ridge(hidden: Floats, targets: Floats, weights: Floats, alpha: float | None) -> tuple[Floats, Floats]:
    """Give a weighted ridge regression's slopes and intercepts. One decomposition serves every penalty."""
    shares, roots = weights / weights.sum(), np.sqrt(weights)[:, None]
    hidden_mean, target_mean = shares @ hidden, shares @ targets
    hidden, targets = (hidden - hidden_mean) * roots, (targets - target_mean) * roots
    variances, directions = np.linalg.eigh(hidden.T @ hidden)
    real = variances > 1e-13 * max(variances[-1], 1e-6)
    variances, directions = variances[real], directions[:, real]
    scores = hidden @ directions
    moments = scores.T @ targets
    if alpha is None:
        penalties = _PENALTIES * weights.sum()
        inverses = 1 / (variances[:, None] + penalties)
        leverages = shares[:, None] + scores**2 @ inverses
        errors = []
        for inverse, leverage in zip(inverses.T, leverages.T, strict=True):
            left_out = (targets - scores @ (moments * inverse[:, None])) / np.maximum(1 - leverage, 1e-9)[:, None]
            errors.append((left_out**2).sum())
        alpha = penalties[np.argmin(errors)]
    slopes = directions @ (moments / (variances + alpha)[:, None])
    return slopes, target_mean - hidden_mean @ slopes
