"""A damaged or oversized file is read or refused. It never ends, stalls or takes over the process."""

import gzip
import os
import struct
import threading
from compression import zstd
from contextlib import suppress

import numpy as np
import pytest

from tests.readers import files
from tests.readers.files import ROLES, X, table, waveform, written
from wearline.errors import BadFileError
from wearline.readers import _guards, _isolation, refuse_oversize

ROUNDS = int(os.environ.get("WEARLINE_FUZZ_ROUNDS", "40"))


def damaged(data):
    generator = np.random.default_rng(0)
    for turn in range(ROUNDS):
        untrusted = np.frombuffer(data, np.uint8).copy()
        # Headers matter most, so half of the flips go to the start.
        at = generator.integers(0, len(data) if turn % 2 else min(len(data), 400), generator.integers(1, 5))
        untrusted[at] = generator.integers(0, 256, len(at))
        yield untrusted.tobytes() if turn % 5 else data[: generator.integers(0, len(data))]


@pytest.mark.parametrize("form", files.RECORDINGS)
def test_a_damaged_recording_is_refused_or_finite(form):
    for data in damaged(files.RECORDINGS[form]()):
        with suppress(BadFileError):
            read = waveform(data)
            assert np.isfinite(read.signals).all()
            assert len(read.signals) == len(read.channels) > 0
            assert read.sample_rate_hz is None or 0 < read.sample_rate_hz < np.inf


@pytest.mark.parametrize("form", files.TABLES)
def test_a_damaged_table_is_refused_or_whole(form):
    for data in damaged(files.TABLES[form]()):
        with suppress(BadFileError):
            read = table(data, **ROLES)
            assert len(read.features) == len(read.keys) == np.isfinite(read.keys["time"]).sum()


@pytest.mark.parametrize("form", sorted(files.RECORDINGS.keys() - {"csv", "lvm"}))
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_file_that_knows_its_length_is_refused_when_cut(form, share):
    data = files.RECORDINGS[form]()
    with pytest.raises(BadFileError, match="damaged"):
        waveform(data[: int(share * len(data))])


def test_the_wrong_type_code_that_crashes_scipy():
    data = files.mat5({"x": X})
    with pytest.raises(BadFileError, match="damaged"):
        waveform(data.replace(struct.pack("<II", 9, X.nbytes), struct.pack("<II", 14, X.nbytes)))


def test_a_reader_that_stalls_costs_one_file(tmp_path, monkeypatch):
    data = files.tdms()
    (tmp_path / "nptdms.py").write_text("import time; time.sleep(600)")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        patch.setattr(_isolation, "TIME_LIMIT_S", 0.2)
        _isolation.stop_idle_children()
        with pytest.raises(BadFileError, match="crashed or hung"):
            waveform(data)
    results = []
    threads = [threading.Thread(target=lambda: results.append(waveform(data).channels)) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert results == [("x", "y")] * 3


@pytest.mark.parametrize(
    ("library", "cause"),
    [
        (
            "raise ModuleNotFoundError(name='nptdms')",
            r'needs nptdms; in the checkout, run `pip install ".\[formats\]"`',
        ),
        ("import os; os.abort()", "crashed or hung"),
    ],
)
def test_a_library_that_is_missing_or_crashes(library, cause, tmp_path, monkeypatch):
    data = files.tdms()
    (tmp_path / "nptdms.py").write_text(library)
    monkeypatch.syspath_prepend(tmp_path)
    _isolation.stop_idle_children()
    with pytest.raises(BadFileError, match=cause):
        waveform(data)
    _isolation.stop_idle_children()


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    for write in (np.save, np.savez):
        with pytest.raises(BadFileError, match="pickled"):
            waveform(written(write, np.array([Trap()])))
    assert not (tmp_path / "sprung").exists()


def test_hdf5_cannot_reach_into_other_files(tmp_path):
    import h5py

    X.tofile(tmp_path / "raw")
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["x"] = X

    def fill(file):
        file["own"], file["link"] = X, h5py.ExternalLink(tmp_path / "other.h5", "x")
        file.create_dataset("stored", X.shape, X.dtype, external=[(tmp_path / "raw", 0, X.nbytes)])

    assert waveform(files.hdf5(fill, matlab=False)).channels == ("own",)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"0\n" * 10**5),
        lambda: zstd.compress(b"0\n" * 10**5),
        lambda: written(np.savez_compressed, np.zeros(10**5)),
        lambda: written(files.RECORDING.sample(10**4, replace=True, random_state=0).to_parquet),
    ],
)
def test_the_unpacked_size_is_limited(make, monkeypatch):
    monkeypatch.setattr(_guards, "MAX_UNPACKED_BYTES", 10**5)
    with pytest.raises(BadFileError, match="unpacks to more than the limit"):
        waveform(make())


@pytest.mark.slow
def test_a_mat_file_that_unpacks_to_a_thousand_times_its_size_is_refused():
    with pytest.raises(BadFileError, match="over 200 times its size"):
        waveform(files.mat5({"x": np.zeros(2**25 + 1)}, do_compression=True))


def test_the_other_limits():
    with pytest.raises(BadFileError, match=r"3\.0 GiB and the limit is 2 GiB"):
        refuse_oversize("file", 3 * 2**30)
    with pytest.raises(BadFileError, match="300 channels and the limit is 256"):
        waveform(written(np.save, np.random.default_rng(0).normal(size=(400, 300))))
    with pytest.raises(BadFileError, match="10,001 columns and the limit is 10,000"):
        table(",".join(f"c{n}" for n in range(10_001)) + "\n" + ",".join("1" * 10_001))
    with pytest.raises(BadFileError, match="unpacks to more than the limit"):
        waveform(files.hdf5(lambda file: file.create_dataset("x", (10**12,), "f8", chunks=(1000,))))
