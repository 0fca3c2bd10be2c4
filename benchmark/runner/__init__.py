"""Plays a router on a suite, in worker processes, and stores the result."""
