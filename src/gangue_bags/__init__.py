"""Recordings of a cell: reading, writing, playing and replaying them."""
