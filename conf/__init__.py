"""Hydra configuration: suites, routers, learners and launchers."""
