"""Seeded cases, which run with both OpenTofu and the tool under test."""
