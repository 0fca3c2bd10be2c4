"""Helpers around the environment: building Flatland maps, and files."""
