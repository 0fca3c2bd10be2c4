"""Shortcuts for building an env on a generated map."""
