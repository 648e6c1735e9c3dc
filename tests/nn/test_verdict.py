"""`auto` and the GPU kernels' self-check, with stand-ins for the card and for the check."""

import pytest
import torch

from lt_plugin import nn
from lt_plugin.nn._kernels.triton import verdict
from tests.nn.cases import make

pytest.importorskip("triton", reason="needs Triton")
pytest.importorskip("filelock", reason="needs filelock")

GPU = torch.device("cuda", 0)


@pytest.fixture(autouse=True)
def card(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "A card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    verdict.problem.cache_clear()
    yield
    verdict.problem.cache_clear()


def choice(backend="auto"):
    encoder = make("bssr")
    call = nn.Call(backend, GPU, torch.float32, encoder.cell, encoder.scorer, 5)
    return encoder.operation.choose(call)


def test_a_verdict_is_remembered_for_its_card_and_source(monkeypatch):
    monkeypatch.setattr(verdict, "_CHILD", "print(7.5)")
    assert choice().name == "triton"
    monkeypatch.setattr(verdict, "_CHILD", "print(0.5)")
    assert verdict.verdict("bssr", 4, GPU) == (None, 7.5)
    for owner, name in ((torch.cuda, "get_device_name"), (verdict, "source_digest")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, lambda _: "another")
            assert "slower" in verdict.verdict("bssr", 4, GPU).problem
    assert verdict.verdict("bssr", 4, GPU, again=True).speed_up == 0.5
    assert verdict.verdict("bssr", 4, GPU).speed_up == 0.5


@pytest.mark.parametrize(
    "child, reason",
    [
        ("raise AssertionError('rows differ')", "AssertionError: rows differ"),
        ("import os; os._exit(9)", "ended with status 9"),
        ("import time; time.sleep(60)", "took over 2 seconds"),
        ("pass", "gave no answer"),
    ],
)
def test_a_failure_warns_once_and_takes_the_portable_path(child, reason, monkeypatch):
    monkeypatch.setattr(verdict, "_CHILD", child)
    monkeypatch.setattr(verdict, "TIMEOUT", 2 if "sleep" in child else 60)
    with pytest.warns(UserWarning, match=reason) as warned:
        assert choice().name == choice().name == "portable"
    assert len(warned) == 1 and reason in str(choice())
    with pytest.raises(ValueError, match="failed its self-check"):
        choice("fused")
    assert choice("triton").name == "triton"


def test_the_real_child_reports_its_error():
    assert verdict._run_child("cky", 0, torch.device("cpu")).problem.endswith("positive, not 0")
