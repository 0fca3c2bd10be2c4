"""The compiled engine: Flatland's step, the signalling rules, and the books of an episode."""

RULES_VERSION = 1
"""Changes whenever any episode would, and never for a speed-up."""
