"""Flatland both ways: routers as its policies, and its policies as routers."""
