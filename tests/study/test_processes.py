"""`reproduce` under real signals. Each command is a fork of this process, to start quickly."""

import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from allennlp.common.checks import ConfigurationError
from filelock import Timeout

from lt_plugin.study import grid
from lt_plugin.study.run import worker_lock
from lt_plugin.training import devices
from tests.runs import forked_lt_plugin, lt_plugin

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_locked(run):
    try:
        with worker_lock(run).acquire(timeout=0):
            return False
    except Timeout:
        return True


def command(folder):
    model = f"mine={{type: 'own_mean', pause: '{folder}/training'}}"
    grid = ["--models", model, "--corpora", "listops", "--seeds", 1]
    return ["reproduce", "-s", folder, *grid, "--include-package", "tests.study.own_package"]


@pytest.mark.slow
def test_a_second_command_waits_and_a_killed_one_leaves_no_worker(tmp_path, toy_data):
    run, second_log = tmp_path / "mine_listops/seed_1", tmp_path / "second"
    with forked_lt_plugin(*command(tmp_path), data=toy_data, log=tmp_path / "first") as first:
        wait_until((tmp_path / "training").exists)
        assert is_locked(run)
        with forked_lt_plugin(*command(tmp_path), data=toy_data, log=second_log):
            wait_until(lambda: "mine_listops/seed_1: waiting" in second_log.read_text())
        first.kill()
    wait_until(lambda: not is_locked(run))
    listed = lt_plugin(*command(tmp_path), "--dry-run", data=toy_data)
    assert listed.out == "mine_listops/seed_1\tunfinished\n"


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc to see the worker")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_ends_it_cleanly(name, tmp_path, toy_data, monkeypatch):
    class Recorded(subprocess.Popen):
        def poll(self):
            (tmp_path / f"worker.{self.pid}").touch()
            return super().poll()

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    monkeypatch.setattr(grid, "worker_environments", lambda *_: [{}])
    number, log = getattr(signal, name), tmp_path / "log"
    with forked_lt_plugin(*command(tmp_path), data=toy_data, log=log) as parent:
        wait_until(lambda: list(tmp_path.glob("worker.*")))
        os.kill(parent.pid, number)
        parent.join(60)
    assert parent.exitcode == 128 + number and "Traceback" not in log.read_text()
    (worker,) = tmp_path.glob("worker.*")
    assert not Path("/proc", worker.suffix[1:]).exists()
    assert not (tmp_path / "mine_listops/seed_1/error.txt").exists()


@pytest.mark.parametrize(
    "gigabytes, cores, expected",
    [([80], 16, "0000"), ([80, 11], 16, "010100"), ([80, 80], 3, "010"), ([3, 3], 1, "01")],
)
def test_runs_share_mock_gpus(gigabytes, cores, expected, monkeypatch):
    cards = [SimpleNamespace(total_memory=size << 30) for size in gigabytes]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_properties", cards.__getitem__)
    monkeypatch.setattr(devices, "gpu_problem", lambda _: None)
    environments = grid.worker_environments(20, None, None)
    assert "".join(each["CUDA_VISIBLE_DEVICES"] for each in environments) == expected

    monkeypatch.setattr(devices, "gpu_problem", lambda _: "no kernel image")
    with pytest.raises(ConfigurationError, match="no kernel image.*--cuda-devices -1"):
        grid.worker_environments(20, None, None)
    assert len(grid.worker_environments(20, None, [-1])) == cores
