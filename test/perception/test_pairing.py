from hypothesis import given
from hypothesis import strategies as st

from gangue_perception.pairing import FramePairer


@given(
    arrives=st.lists(st.tuples(st.booleans(), st.booleans()), max_size=40),
    nir_lag=st.integers(-3, 3),
)
def test_every_frame_is_paired_with_its_own_partner_or_counted(arrives, nir_lag):
    arrives = [*arrives, (True, True)]
    events = [(index, "colour", index) for index, (colour, _) in enumerate(arrives) if colour]
    events += [(index + nir_lag, "nir", index) for index, (_, nir) in enumerate(arrives) if nir]
    pairer, pairs = FramePairer(tolerance=0.005), []
    for _, stream, index in sorted(events):
        if stream == "colour":
            partner = pairer.add_colour(index / 30, index)
        else:
            partner = pairer.add_nir(index / 30 + 0.002, index)
        if partner is not None:
            pairs.append((index, partner))
    assert pairs == [(index, index) for index, both in enumerate(arrives) if all(both)]
    assert pairer.unpaired == len(events) - 2 * len(pairs)
