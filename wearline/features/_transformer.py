"""The feature set as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from wearline.arrays import Floats
from wearline.features._windows import as_windows, named_features


@dataclass(eq=False, repr=False)
class WaveformFeatures(TransformerMixin, BaseEstimator):
    """Turn windows of vibration into named features: statistics, packets, bands, envelopes and orders.

    Nothing is learnt from data, and a window's features depend on no other window. Its mean is removed.
    Levels are in dB re 1 unit of the signal, RMS. A channel's features are finite when its window is, and
    NaN when it is not.

    Parameters
    ----------
    sample_rate_hz : float
        The samples a second.
    wavelet : str
        Any discrete wavelet of PyWavelets, for the packets and for denoising.
    level : int
        The depth of the packet transform, which gives 2**level bands.
    denoise : bool
        Shrink wavelet details by the universal threshold first.
    unit : {"g", "m/s2"} or None
        The unit of an acceleration. It adds the RMS velocity in mm/s.
    channels : list of str or None
        The prefixes of the names. By default `ch0`, `ch1` and so on.

    Attributes
    ----------
    window_shape_ : tuple
        The (channels, samples) seen by `fit`, which `transform` then insists on.
    feature_names_out_ : list of str
        The names of the features.

    References
    ----------
    Ma, Yue, Zhao and others, on diagnosing axial piston pumps with a balanced random forest (in Chinese).

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import WaveformFeatures
    >>> one_g = np.sin(2 * np.pi * 100 * np.arange(2048) / 12000)
    >>> values, names = WaveformFeatures(12000, unit="g", channels=["motor"]).named([one_g])
    >>> round(values[0, names.index("motor.velocity_rms_mm_s")])
    11
    """

    sample_rate_hz: float
    _: KW_ONLY
    wavelet: str = "db5"
    level: int = 4
    denoise: bool = False
    unit: str | None = None
    channels: Sequence[str] | None = None

    def named(
        self, X: ArrayLike, speed_rpm: ArrayLike | None = None, defect_orders: ArrayLike | None = None
    ) -> tuple[Floats, list[str]]:
        """Give the features and their names, as `channel.feature`. It needs no `fit`, and is thread-safe.

        Parameters
        ----------
        X : array of shape (n, samples) or (n, channels, samples)
            The windows.
        speed_rpm : number or array of shape (n,), optional
            Adds the shaft's orders, which are NaN where the speed is.
        defect_orders : array of shape (4,) or (n, 4), optional
            As `wearline.features.defect_orders` gives them. Adds the bearing's defect frequencies, which are
            NaN where the orders or the speed are.

        Returns
        -------
        values : ndarray of shape (n, features)
            The features.
        names : list of str
            Their names.
        """
        return named_features(X, speed_rpm=speed_rpm, defect_orders=defect_orders, **self.get_params(deep=False))

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        speed_rpm: ArrayLike | None = None,
        defect_orders: ArrayLike | None = None,
    ) -> Self:
        """Note the shape of the windows and the names of the features.

        Parameters
        ----------
        X : array of shape (n, samples) or (n, channels, samples)
            The windows.
        y : None
            Ignored.
        speed_rpm, defect_orders : optional
            As in `named`.

        Returns
        -------
        WaveformFeatures
            The fitted estimator.
        """
        X = as_windows(X)
        speed, orders = (None if given is None else np.nan for given in (speed_rpm, defect_orders))
        self.feature_names_out_ = self.named(X[:0], speed, orders)[1]
        self.window_shape_ = X.shape[1:]
        return self

    def transform(
        self, X: ArrayLike, speed_rpm: ArrayLike | None = None, defect_orders: ArrayLike | None = None
    ) -> Floats:
        """Give the features of windows that have the shape which `fit` saw.

        Parameters
        ----------
        X : array of shape (n, samples) or (n, channels, samples)
            The windows.
        speed_rpm, defect_orders : optional
            As in `named`.

        Returns
        -------
        ndarray of shape (n, features)
            The features.
        """
        X = as_windows(X)
        if X.shape[1:] != getattr(self, "window_shape_", X.shape[1:]):
            raise ValueError(f"fitted on (channels, samples) of {self.window_shape_}; got {X.shape[1:]}")
        return self.named(X, speed_rpm, defect_orders)[0]

    def fit_transform(self, X: ArrayLike, y: Any = None, **facts: ArrayLike | None) -> Floats:
        """Fit and transform.

        Parameters
        ----------
        X : array of shape (n, samples) or (n, channels, samples)
            The windows.
        y : None
            Ignored.
        **facts
            `speed_rpm` and `defect_orders`, as in `named`.

        Returns
        -------
        ndarray of shape (n, features)
            The features.
        """
        return self.fit(X, y, **facts).transform(X, **facts)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Give the names of the features for the arguments that `fit` was given.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of shape (features,)
            The names.
        """
        check_is_fitted(self, "feature_names_out_")
        return np.array(self.feature_names_out_, dtype=object)
