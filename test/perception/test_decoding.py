import array
import contextlib
import struct
import subprocess
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gangue_perception.decoding import BadFrame, ScaleWatch, decode_compressed, decode_raw

WIDTH, HEIGHT = 12, 8
BLUE, GREEN, RED = COLOUR = (40, 110, 200)
Y, U, V = 127, 84, 172  # that colour in BT.601, limited range
PATTERNS = ("rggb", "bggr", "gbrg", "grbg")


def tiled(*rows):
    return np.tile(np.array(rows, np.uint8), (HEIGHT // len(rows), WIDTH))


def mosaic(pattern):
    values = [{"r": RED, "g": GREEN, "b": BLUE}[letter] for letter in pattern]
    return tiled(values[:2], values[2:])[:, :WIDTH]


def planar(*chroma):
    return np.vstack([tiled([Y]), tiled(chroma)[: HEIGHT // 2, :WIDTH]])


COLOURED = {
    "bgr8": tiled(COLOUR),
    "8UC3": tiled(COLOUR),
    "rgb8": tiled((RED, GREEN, BLUE)),
    "bgra8": tiled((*COLOUR, 7)),
    "rgba8": tiled((RED, GREEN, BLUE, 7)),
    **dict.fromkeys(("uyvy", "yuv422"), tiled((U, Y, V, Y))[:, : 2 * WIDTH]),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), tiled((Y, U, Y, V))[:, : 2 * WIDTH]),
    "nv12": planar(U, V),
    "nv21": planar(V, U),
    **{f"bayer_{pattern}8": mosaic(pattern) for pattern in PATTERNS},
    **{f"bayer_{pattern}16": mosaic(pattern).astype("<u2") * 257 for pattern in PATTERNS},
    "rgb16": tiled((RED, GREEN, BLUE)).astype("<u2") * 257,
}


def decode(rows, encoding, padding=0, **options):
    data = np.pad(np.ascontiguousarray(rows).view(np.uint8), ((0, 0), (0, padding)))
    message = array.array("B", data.tobytes())
    return decode_raw(message, WIDTH, HEIGHT, data.shape[1], encoding, **options)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def compressed(pixels, suffix):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def cause_of(function, *arguments):
    with pytest.raises(BadFrame) as caught:
        function(*arguments)
    return caught.value.cause


@pytest.mark.parametrize("encoding", COLOURED)
def test_colours_are_right(encoding):
    bgr = decode(COLOURED[encoding], encoding)
    assert (bgr.shape, bgr.dtype) == ((HEIGHT, WIDTH, 3), np.uint8)
    assert np.abs(bgr.astype(int) - COLOUR).max() <= 2


@pytest.mark.parametrize("encoding", ["mono8", "8UC1"])
def test_grey_fills_all_three_channels(encoding):
    grey = noise(HEIGHT, WIDTH)
    assert np.array_equal(decode(grey, encoding), np.dstack([grey] * 3))


@pytest.mark.parametrize("padding", [1, 2, 64])
@pytest.mark.parametrize("encoding", COLOURED)
def test_padded_rows_do_not_shear(encoding, padding):
    rows = noise(*COLOURED[encoding].view(np.uint8).shape)
    assert np.array_equal(decode(rows, encoding, padding), decode(rows, encoding))


def test_odd_sizes_are_kept_and_bgr8_is_not_copied():
    bgr = noise(5, 7, 3)
    decoded = decode_raw(bgr, 7, 5, 21, "bgr8")
    assert np.array_equal(decoded, bgr) and np.shares_memory(decoded, bgr)
    assert decode_raw(noise(5, 7), 7, 5, 7, "bayer_rggb8").shape == (5, 7, 3)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_mono16_is_scaled_by_the_bit_depth_and_never_by_the_frame(bits, order):
    for level in (51, 204):
        rows = np.full((HEIGHT, WIDTH), round(level / 255 * (2**bits - 1)), f"{order}u2")
        assert (decode(rows, "mono16", is_bigendian=order == ">", bit_depth=bits) == level).all()


@pytest.mark.parametrize(
    ("peak", "bits", "advice"),
    [
        (4000, 16, "nearly black. Set the bit depth to the camera's, probably 12."),
        (900, 16, "nearly black. Set the bit depth to the camera's, probably 10."),
        (60000, 12, "clipped to white. Set the bit depth to the camera's, probably 16."),
        (4000, 12, ""),
        (9000, 16, ""),
        (0, 16, ""),
    ],
)
def test_a_wrongly_scaled_stream_is_reported(peak, bits, advice):
    watch = ScaleWatch()
    for value in (peak, peak // 50):  # one dark frame must not change the verdict
        decode(np.full((HEIGHT, WIDTH), value, "<u2"), "mono16", bit_depth=bits, watch=watch)
    assert watch.problem.endswith(advice) and bool(watch.problem) == bool(advice)


@pytest.mark.parametrize(
    ("size", "width", "height", "step", "encoding", "cause"),
    [
        (47, 4, 4, 12, "bgr8", "short_data"),
        (16, 4, 4, 4, "nv12", "short_data"),
        (48, 4, 4, 11, "bgr8", "short_step"),
        (0, 0, 0, 0, "bgr8", "zero_size"),
        (64, 4, 4, 16, "32FC1", "unknown_encoding"),
        (64, 3, 4, 8, "yuyv", "odd_size"),
        (64, 9000, 9000, 27000, "bgr8", "too_large"),
    ],
)
def test_bad_raw_frames_name_their_cause(size, width, height, step, encoding, cause):
    assert cause_of(decode_raw, bytes(size), width, height, step, encoding) == cause


@given(st.sampled_from([*COLOURED, "mono16"]), *[st.integers(0, 9)] * 2, st.integers(0, 60))
def test_any_raw_header_gives_a_frame_or_a_cause(encoding, width, height, step):
    with contextlib.suppress(BadFrame):
        assert decode_raw(bytes(300), width, height, step, encoding).shape == (height, width, 3)


@pytest.mark.parametrize(
    ("stored", "suffix", "format"),
    [
        ("bgr8", ".jpg", "jpeg"),
        ("bgr8", ".png", "png"),
        ("bgr8", ".jpg", "rgb8; jpeg compressed bgr8"),
        ("bgr8", ".jpg", "bayer_rggb8; jpeg compressed bgr8"),
        ("rgb8", ".png", "rgb8; png compressed rgb8"),
        ("bayer_rggb8", ".jpg", "bayer_rggb8; jpeg compressed "),
        ("bayer_gbrg16", ".png", "bayer_gbrg16; png compressed"),
    ],
)
def test_compressed_colours_are_right(stored, suffix, format):
    data = array.array("B", compressed(COLOURED[stored].reshape(HEIGHT, WIDTH, -1), suffix))
    assert np.abs(decode_compressed(data, format).astype(int) - COLOUR).max() <= 4


def test_broken_compressed_frames_are_dropped():
    jpeg, png = (compressed(noise(64, 64, 3), suffix) for suffix in (".jpg", ".png"))
    lost_middle = jpeg[:2000] + jpeg[-2:]
    for data in (b"", b"not an image", jpeg[:100], jpeg[:2000], lost_middle, png[:2000]):
        assert cause_of(decode_compressed, data, "jpeg") == "undecodable"
    assert cause_of(decode_compressed, png, "16UC1; compressedDepth png") == "unknown_encoding"


def test_a_mid_grey_jpeg_and_one_with_trailing_bytes_are_whole(capfd):
    grey = compressed(np.full((64, 64, 3), 128, np.uint8), ".jpg")
    for data in (grey, grey + bytes(100)):
        assert (decode_compressed(data, "jpeg") == 128).all()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    png = bytearray(compressed(noise(8, 8), ".png"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    assert cause_of(decode_compressed, png, "png") == "too_large"


CV_BRIDGE = """
import sys, numpy, cv_bridge, sensor_msgs.msg
width, height = map(int, sys.argv[2:])
frames = {}
for encoding, rows in numpy.load(sys.argv[1] + "/raw.npz").items():
    message = sensor_msgs.msg.Image(
        width=width, height=height, step=rows.shape[1], encoding=encoding, data=rows.tobytes()
    )
    wanted = "passthrough" if "UC" in encoding else "bgr8"
    frames[encoding] = cv_bridge.CvBridge().imgmsg_to_cv2(message, wanted)
numpy.savez(sys.argv[1] + "/bgr.npz", **frames)
"""


def test_eight_bit_encodings_agree_with_the_real_cv_bridge(tmp_path):
    encodings = ["bgr8", "rgb8", "bgra8", "rgba8", "8UC3", "yuv422"]
    encodings += [f"bayer_{pattern}8" for pattern in PATTERNS]
    raw = {encoding: noise(*COLOURED[encoding].shape) for encoding in encodings}
    raw |= dict.fromkeys(("mono8", "8UC1"), noise(HEIGHT, WIDTH))
    np.savez(tmp_path / "raw.npz", **raw)
    command = ["/usr/bin/python3", "-I", "-c", CV_BRIDGE, tmp_path, str(WIDTH), str(HEIGHT)]
    try:
        run = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        pytest.skip("there is no system Python to run cv_bridge")
    if "ModuleNotFoundError" in run.stderr:
        pytest.skip("needs Debian's python3-cv-bridge and python3-sensor-msgs")
    assert run.returncode == 0, run.stderr
    with np.load(tmp_path / "bgr.npz") as theirs:
        for encoding, rows in raw.items():
            assert (decode(rows, encoding) == np.atleast_3d(theirs[encoding])).all(), encoding
