import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from allennlp.common.checks import ConfigurationError

from lt_plugin.training import checkpointer
from tests.runs import config, forked_lt_plugin, lt_plugin, metrics, read_jsonl


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_two_gloo_processes(tmp_path, toy_data, workers):
    """75 and 21 rows make five and three batches, which two ranks cannot share as they are."""
    settings = config(
        "distributed",
        {
            "distributed.cuda_devices": [-1, -1],
            "data_loader.num_workers": workers,
            "validation_data_loader.batch_sampler.batch_size": 8,
            "model.dropout": 0.1,
        },
    )
    settings["trainer"]["callbacks"].append("recorder")
    del settings["trainer"]["cuda_device"]
    (tmp_path / "config.json").write_text(json.dumps(settings))
    run = tmp_path / "run"
    command = [
        "train",
        tmp_path / "config.json",
        "-s",
        run,
        "--include-package",
        "tests.training.recorder",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "lt_plugin.script", *command],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"LT_DATA": str(toy_data)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "INFO" not in done.stdout + done.stderr and done.stderr.count("Epoch 2 of 2") == 1

    first, second = (read_jsonl((run / f"rank_{rank}.jsonl").read_text()) for rank in (0, 1))
    for epoch in (0, 1):
        lines = [
            line for step in first + second if step["epoch"] == epoch for line in step["lines"]
        ]
        assert sorted(lines) == list(range(1, 76))
    assert [s["beam"] for s in first] == [s["beam"] for s in second] == [43, 35, 27, 20, 12, 5]

    scores = tmp_path / "scores.json"
    lt_plugin("evaluate", run / "model.tar.gz", "snli/dev", "--output-file", scores, data=toy_data)
    single = json.loads(scores.read_text())
    for name in ("accuracy", "f1_left", "f1_right", "f1_gold", "depth"):
        assert metrics(run)[f"best_validation_{name}"] == pytest.approx(single[name], abs=1e-12)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.slow
def test_two_nodes_on_loopback(tmp_path, toy_data, monkeypatch):
    """Two commands, each with its own folder and one process."""
    (loopback,) = (name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", loopback)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    nodes = {"cuda_devices": [-1], "num_nodes": 2, "primary_address": "127.0.0.1"}
    settings = config("distributed", {"model.encoder.backend": "portable"})
    settings["distributed"] |= nodes | {"primary_port": port}
    settings["trainer"]["callbacks"].append("recorder")
    (tmp_path / "config.json").write_text(json.dumps(settings))

    def node(rank):
        command = [
            "train",
            tmp_path / "config.json",
            "-s",
            tmp_path / f"{rank}",
            "--node-rank",
            rank,
        ]
        packages = ["--include-package=lt_plugin", "--include-package=tests.training.recorder"]
        return forked_lt_plugin(*command, *packages, data=toy_data, log=tmp_path / f"{rank}.log")

    with node(0) as first, node(1) as second:
        first.join(300)
        second.join(60)
    assert [first.exitcode, second.exitcode] == [0, 0], (tmp_path / "1.log").read_text()[-3000:]

    folders = tmp_path / "0", tmp_path / "1"
    steps = [s for f in folders for s in read_jsonl((f / f"rank_{f.name}.jsonl").read_text())]
    assert sorted(line for step in steps for line in step["lines"]) == sorted([*range(1, 76)] * 2)
    assert len({step["seed"] for step in steps}) == len(steps)  # Dropout differs between nodes.
    # Each node has all that it needs to recover: one checkpoint, and the best weights.
    files = [sorted(path.name for path in folder.glob("*.th")) for folder in folders]
    assert files[0] == files[1] and len(files[0]) == 4
    torch.testing.assert_close(*(torch.load(f / "best.th") for f in folders), rtol=0, atol=0)
    assert metrics(folders[0])["best_validation_rows"] == 20
    assert all((folder / "model.tar.gz").exists() for folder in folders)


def test_nodes_with_different_checkpoints_do_not_recover(tmp_path, monkeypatch):
    def gather(latest, own):
        latest[:] = (2, 0), own

    (tmp_path / "model_state_e1_b0.th").touch()
    monkeypatch.setattr(checkpointer, "is_distributed", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    monkeypatch.setattr(torch.distributed, "all_gather_object", gather)
    with pytest.raises(ConfigurationError, match=r"differ: \[\(2, 0\), \(1, 0\)\]"):
        checkpointer.AtomicCheckpointer(tmp_path).load_checkpoint()
