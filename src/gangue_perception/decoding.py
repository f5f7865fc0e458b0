"""Camera frames, raw or compressed, to 8-bit BGR. The arguments are sensor_msgs' fields."""

import io
import warnings
from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

MAX_PIXELS = 64_000_000
_END_OF_IMAGE = b"\xff\xd9"


class BadFrame(Exception):
    """A frame to drop. `cause` is a short, stable name to count it under."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class _Layout(NamedTuple):
    channels: int
    sample_bytes: int
    to_bgr: int | None


_COLOURS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    # ROS names a pattern from the first row and column, OpenCV from the second.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_LAYOUTS = {
    f"{name}{bits}": _Layout(channels, bits // 8, to_bgr)
    for name, (channels, to_bgr) in _COLOURS.items()
    for bits in (8, 16)
}
_LAYOUTS |= {
    f"{bits}uc{channels}": _LAYOUTS[f"{name}{bits}"]
    for channels, name in ((1, "mono"), (3, "bgr"), (4, "bgra"))
    for bits in (8, 16)
}
_LAYOUTS |= dict.fromkeys(("uyvy", "yuv422"), _Layout(2, 1, cv2.COLOR_YUV2BGR_UYVY))
_LAYOUTS |= dict.fromkeys(("yuyv", "yuv422_yuy2"), _Layout(2, 1, cv2.COLOR_YUV2BGR_YUY2))
_PLANAR = {
    "nv12": _Layout(1, 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": _Layout(1, 1, cv2.COLOR_YUV2BGR_NV21),
}
_LAYOUTS |= _PLANAR


class ScaleWatch:
    """Notices when recent 16-bit frames don't fit the bit depth that they are scaled by."""

    def __init__(self, frames: int = 30) -> None:
        self._peaks: deque[int] = deque(maxlen=frames)
        self._bit_depth = 16

    def observe(self, pixels: np.ndarray, bit_depth: int) -> None:
        # The stride is odd, to reach every colour of a Bayer pattern.
        self._peaks.append(int(pixels[::7, ::7].max()))
        self._bit_depth = bit_depth

    @property
    def problem(self) -> str:
        """Cause and cure, or nothing. A black frame says nothing about its scale."""
        peak = max(self._peaks, default=0)
        bits = max(8, peak.bit_length() + peak.bit_length() % 2)
        if not peak or self._bit_depth - 4 < bits <= self._bit_depth:
            return ""
        effect = "clipped to white" if bits > self._bit_depth else "nearly black"
        return (
            f"The 16-bit pixels reach {peak}, so at a bit depth of {self._bit_depth} they are "
            f"{effect}. Set the bit depth to the camera's, probably {bits}."
        )


def decode_raw(
    data: Any,
    width: int,
    height: int,
    step: int,
    encoding: str,
    is_bigendian: bool = False,
    bit_depth: int = 16,
    watch: ScaleWatch | None = None,
) -> np.ndarray:
    """`data` is any buffer of bytes. For bgr8 the result is a view of it, not a copy."""
    name = encoding.strip().lower()
    if (layout := _LAYOUTS.get(name)) is None:
        raise BadFrame("unknown_encoding", f"The encoding '{encoding}' is not supported.")
    _check_size(width, height)
    planar = name in _PLANAR
    if ((planar or layout.channels == 2) and width % 2) or (planar and height % 2):
        raise BadFrame("odd_size", f"{encoding} cannot hold an image of {width}x{height}.")
    rows = height * 3 // 2 if planar else height
    pixel = layout.channels * layout.sample_bytes
    if step < width * pixel:
        raise BadFrame("short_step", f"A step of {step} cannot hold {width} {encoding} pixels.")
    if (size := memoryview(data).nbytes) < rows * step:
        raise BadFrame("short_data", f"{size} bytes cannot hold {rows} rows of {step}.")
    pixels: np.ndarray = np.ndarray(
        (rows, width, layout.channels),
        f"{'>' if is_bigendian else '<'}u{layout.sample_bytes}",
        data,
        strides=(step, pixel, layout.sample_bytes),
    )
    return _to_bgr(pixels, layout.to_bgr, bit_depth, watch)


def decode_compressed(
    data: Any, format: str, bit_depth: int = 16, watch: ScaleWatch | None = None
) -> np.ndarray:
    """`format` is 'jpeg' or 'png', or image_transport's 'bayer_rggb8; jpeg compressed'."""
    original, _, packing = (part.strip() for part in format.lower().partition(";"))
    if "depth" in packing or "zstd" in format.lower():
        raise BadFrame("unknown_encoding", f"The format '{format}' is not supported.")
    data = bytes(data)
    pixels = decompress(data, open_header(io.BytesIO(data), ("JPEG", "PNG")))
    to_bgr = None
    if pixels.ndim == 2:
        is_mosaic = original.startswith("bayer") and original in _LAYOUTS
        to_bgr = _LAYOUTS[original if is_mosaic else "mono8"].to_bgr
    elif "compressed rgb" in packing:
        to_bgr = cv2.COLOR_RGB2BGR
    return _to_bgr(pixels, to_bgr, bit_depth, watch)


def open_header(stream: Any, formats: tuple[str, ...]) -> ImageFile:
    """Reads no pixels, so that an image over the limit costs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            header = Image.open(stream, formats=formats)
    except Image.DecompressionBombError:
        raise BadFrame("too_large", "The image is over the limit of 64 megapixels.") from None
    except (OSError, ValueError):
        detail = f"The image is damaged, or is none of {', '.join(formats)}."
        raise BadFrame("undecodable", detail) from None
    _check_size(*header.size)
    return header


def decompress(data: bytes, header: ImageFile) -> np.ndarray:
    """Grey or BGR pixels as they are stored, in 8 or 16 bits."""
    pixels = _imdecode(data)
    is_jpeg = header.format in ("JPEG", "MPO")
    if pixels is None or (is_jpeg and _ends_early(data, header.fp.tell(), pixels)):  # type: ignore[union-attr]
        raise BadFrame("undecodable", "The image is damaged or cut short.")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise BadFrame("unknown_encoding", f"The pixels are {pixels.dtype}, not 8 or 16 bits.")
    return pixels


def to_eight_bits(pixels: np.ndarray, bit_depth: int, watch: ScaleWatch | None) -> np.ndarray:
    """One fixed scale, so that a lump's brightness doesn't depend on what else is in view."""
    if pixels.itemsize == 1:
        return pixels
    pixels = np.require(pixels, np.uint16, ["C", "A"])
    if watch:
        watch.observe(pixels, bit_depth)
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bit_depth - 1))


def _imdecode(data: bytes) -> np.ndarray | None:
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    return cv2.imdecode(np.frombuffer(data, np.uint8), flags)


def _ends_early(jpeg: bytes, header_bytes: int, pixels: np.ndarray) -> bool:
    """OpenCV makes up what a JPEG lacks, and doesn't say so."""
    end = jpeg.rfind(_END_OF_IMAGE)
    if end < header_bytes:  # a marker there belongs to a thumbnail
        return True
    # A lost part comes out mid-grey. If the grey is real, two more bytes change nothing.
    if (pixels[-1, -8:] != 128).any():
        return False
    longer = _imdecode(jpeg[:end] + b"\xaa\xaa" + _END_OF_IMAGE)
    return longer is None or not np.array_equal(pixels, longer)


def _to_bgr(
    pixels: np.ndarray, conversion: int | None, bit_depth: int, watch: ScaleWatch | None
) -> np.ndarray:
    pixels = to_eight_bits(pixels, bit_depth, watch)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _check_size(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise BadFrame("zero_size", f"The image is {width}x{height}.")
    if width * height > MAX_PIXELS:
        raise BadFrame("too_large", f"{width}x{height} is over the limit of 64 megapixels.")
