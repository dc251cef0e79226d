"""Oversampling of rare classes."""

from wearline.estimators.sampling._cloud import Cloud, CloudSampler

__all__ = ["Cloud", "CloudSampler"]
