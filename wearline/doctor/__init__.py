"""Checks of a workspace and of what it relies on."""
