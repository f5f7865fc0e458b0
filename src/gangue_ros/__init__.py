"""Plumbing that the nodes share."""
