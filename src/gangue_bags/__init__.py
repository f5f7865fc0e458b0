"""Recordings of a cell's inputs."""
