"""Helpers that know nothing of railways: files and the cache, checks of arguments, and counting cores."""
