import numpy as np
import pandas as pd

from wearline.data.hashing import _mix, hash_rows


def test_the_mixer_gives_splitmix64s_first_output_for_seed_zero():
    assert _mix(np.array([0x9E3779B97F4A7C15], np.uint64))[0] == 0xE220A8397B1DCDAF


def test_a_rows_hash_follows_its_values_and_not_its_form():
    frame = pd.DataFrame({"a": [1.0, 2.0, 0.0], "b": [2.0, 1.0, np.nan], "c": ["x", "x", None]})
    hashes = hash_rows(frame)
    assert len(set(hashes)) == 3
    assert hash_rows(frame[["c", "b", "a"]].astype({"c": "category"})[::-1]).tolist() == hashes[::-1].tolist()
    assert hash_rows(pd.DataFrame({"a": [-0.0]}))[0] == hashes[2]
