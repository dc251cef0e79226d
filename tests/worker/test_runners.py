import multiprocessing
import sys
import threading
from types import SimpleNamespace

import pytest

from wearline.worker import handover, runners
from wearline.worker.handover import Job


def test_a_process_that_has_grown_makes_way(monkeypatch, tmp_path):
    sizes = [0]
    jobs = SimpleNamespace(warm_up=id, grow=lambda _, size: sizes.append(size), send_last_logs=list)
    monkeypatch.setitem(sys.modules, "wearline.worker.jobs", jobs)
    monkeypatch.setattr(runners, "_peak_bytes", lambda: sizes[-1])
    monkeypatch.setattr(runners, "gc", SimpleNamespace(freeze=list, set_threshold=id))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    ours, theirs = multiprocessing.Pipe()
    (runner := threading.Thread(target=runners._serve, args=(theirs, tmp_path), daemon=True)).start()
    for size, outcome in ((10**8, "done"), (10**9, "done and grown")):
        ours.send(Job("grow", {"size": size}))
        assert ours.recv() == (outcome, None)
    runner.join(60)
    assert not runner.is_alive()


@pytest.mark.parametrize(("mode", "private"), [(0o700, True), (0o770, False), (0o707, False)])
def test_only_a_folder_that_others_cannot_enter_may_hold_the_socket(tmp_path, mode, private):
    tmp_path.chmod(mode)
    assert handover.is_private(tmp_path) == private
