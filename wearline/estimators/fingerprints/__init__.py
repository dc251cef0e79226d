"""Diagnosis from a fingerprint chart, with no labelled faults."""

from wearline.estimators.fingerprints._diagnoser import FingerprintDiagnoser

__all__ = ["FingerprintDiagnoser"]
