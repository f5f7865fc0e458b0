"""Plumbing that every package shares: errors, settings and files."""
