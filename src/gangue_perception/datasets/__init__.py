"""Labelled images, in the formats that labelling tools save."""

from gangue_perception.datasets.dataset import Dataset, Sample
from gangue_perception.datasets.loading import load_dataset, parse_renames

__all__ = ["Dataset", "Sample", "load_dataset", "parse_renames"]
