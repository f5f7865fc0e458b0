"""Pixels to boxes."""
