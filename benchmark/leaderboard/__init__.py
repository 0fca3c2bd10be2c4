"""Entries, and the tables and pages that are built from them."""
