"""Writing images and label files for tests."""

import json

import numpy as np
from PIL import Image


def save_image(path, pixels=None, **options):
    """By default a grey image of 200x100. Colour arrays are BGR."""
    pixels = np.full((100, 200, 3), 90, np.uint8) if pixels is None else pixels
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels).save(path, **options)
    return path


def save(path, content):
    """Text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text.encode())
    return path


def exif_orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


def boxes_of(sample):
    return [(name, *(round(x, 2) for x in box)) for name, _, box in sample.labels]
