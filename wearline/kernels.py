"""Compilation of numerical loops with Numba."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop. Its sums may be reordered, which lets them be vectorised, but NaN keeps its meaning."""
    options = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, njit(function, cache=True, nogil=True, **options))
