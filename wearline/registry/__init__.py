"""Immutable model versions, and the pointer to each kind's champion."""
