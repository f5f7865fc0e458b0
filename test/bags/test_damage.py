"""Whatever happens to a bag's bytes, reading it gives messages or one clear error."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gangue_bags.arrivals import MESSAGE_TYPES, arrivals
from gangue_bags.bag import Bag
from gangue_base.errors import UserError
from gangue_perception.frame_log import FrameLog
from support.bags import encoder, raw, write_bag

RECORDS = [
    record
    for time in range(3)
    for record in [("/image", raw(time, np.ones((2, 2, 3), np.uint8))), ("/belt", encoder(time, 1))]
]


@pytest.fixture(scope="module", params=["mcap", "sqlite3", "ros1"])
def file(request, tmp_path_factory):
    path = write_bag(tmp_path_factory.mktemp("damage") / "bag", RECORDS, request.param)
    return path if path.is_file() else next(path.glob("bag.*"))


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), max_size=40), st.booleans())
def test_a_damaged_bag_is_read_or_refused(file, changes, is_cut):
    content = bytearray(file.read_bytes())
    for place, value in changes:
        content[place % len(content)] = value
    damaged = file.with_stem("damaged")
    damaged.write_bytes(content[: len(content) * 2 // 3] if is_cut else content)
    found = []
    with suppress(UserError):
        bag = Bag(damaged)
        known = {topic: topic for topic, name in bag.types.items() if name in MESSAGE_TYPES}
        found = list(arrivals(bag, known, FrameLog()))
    assert len(found) == 6 if not (changes or is_cut) else len(found) <= 6
