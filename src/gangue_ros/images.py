"""Arrays as Image messages."""

import array

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header


def to_image(pixels: np.ndarray, header: Header) -> Image:
    """`pixels` is 8-bit BGR or grey."""
    height, width = pixels.shape[:2]
    message = Image(header=header, height=height, width=width, step=pixels.size // height)
    message.encoding = "bgr8" if pixels.ndim == 3 else "mono8"
    # Assigning to `data` would copy the pixels again, or even check them one by one.
    data: array.array[int] = message.data
    data.frombytes(np.ascontiguousarray(pixels).reshape(-1).data)
    return message
