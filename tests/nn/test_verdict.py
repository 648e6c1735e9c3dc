"""`auto` and the GPU kernels' self-check, with a simulated card and a stand-in for the check."""

import ctypes
import json
import sysconfig
from types import SimpleNamespace

import pytest
import torch

from lt_plugin import nn
from lt_plugin.nn import gpus
from lt_plugin.nn._kernels.triton import self_check, verdict
from tests.nn.cases import make

pytest.importorskip("triton", reason="needs Triton")
pytest.importorskip("filelock", reason="needs filelock")

GPU = torch.device("cuda", 0)
missing_build_tool = gpus.missing_build_tool


def new_process():
    verdict.problem.cache_clear()
    verdict._warn.cache_clear()


@pytest.fixture(autouse=True)
def card(tmp_path, monkeypatch):
    """Its `mode` is what the driver gives as the compute mode."""
    card = SimpleNamespace(mode=0)

    def attribute(value, number, device):
        value[0] = card.mode if number == 20 else -1
        return 0

    driver = SimpleNamespace(
        cuInit=lambda _: 0, cuDeviceGet=lambda *_: 0, cuDeviceGetAttribute=attribute
    )
    library = ctypes.CDLL
    monkeypatch.setattr(
        ctypes, "CDLL", lambda name, **k: driver if name == "libcuda.so.1" else library(name, **k)
    )
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Some Card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(gpus, "missing_build_tool", lambda: None)
    new_process()
    yield card
    new_process()


@pytest.fixture
def outcomes(card, monkeypatch):
    """What each variant's check gives. The card is exclusive, so a child could not run it."""
    card.mode, outcomes = 3, {}

    def check(variant, *_):
        if isinstance(outcomes[variant], Exception):
            raise outcomes[variant]
        return outcomes[variant]

    monkeypatch.setattr(self_check, "check", check)
    monkeypatch.setattr(torch.cuda, "device", lambda _: torch.enable_grad())
    monkeypatch.setattr(verdict, "_CHILD", "raise SystemExit('busy or unavailable')")
    return outcomes


def choice(backend="auto", beam_size=5):
    encoder = make("bssr")
    call = nn.Call(backend, GPU, torch.float32, encoder.cell, encoder.scorer, beam_size)
    return encoder.operation.choose(call)


def test_a_pass_is_stored_for_its_card_and_source(outcomes, monkeypatch):
    outcomes["bssr"] = 7.5
    assert choice().name == "triton"
    outcomes["bssr"] = 0.5
    assert verdict.verdict("bssr", 4, GPU).speed_up == 7.5
    for owner, name in ((torch.cuda, "get_device_name"), (verdict, "source_digest")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, lambda _: "another")
            assert "no faster" in verdict.verdict("bssr", 4, GPU).problem
    assert verdict.forget_all() == 1
    assert verdict.verdict("bssr", 4, GPU).speed_up == 0.5


@pytest.mark.parametrize(
    "outcome, reason, next_time",
    [
        (self_check.WrongResult("rows differ"), "failed their self-check: rows differ", "portable"),
        (RuntimeError("CUDA out of memory.\nDetails"), "RuntimeError: CUDA out of mem", "triton"),
        (AssertionError("inside Triton"), "did not finish", "triton"),
        (0.9, "no faster", "triton"),
    ],
)
@pytest.mark.filterwarnings("ignore:Taking the portable path")
def test_of_the_failures_only_a_wrong_result_is_stored(outcome, reason, next_time, outcomes):
    outcomes["bssr"] = outcome
    with pytest.warns(UserWarning, match=reason) as warned:
        assert choice().name == choice().name == "portable"
    assert len(warned) == 1 and "\n" not in str(warned[0].message) and reason in str(choice())
    with pytest.raises(ValueError, match=reason):
        choice("fused")
    assert choice("triton").name == "triton"
    new_process()
    outcomes["bssr"] = 2.0
    assert choice().name == next_time


def test_the_wide_beam_has_a_verdict_of_its_own(outcomes):
    outcomes |= {"bssr": 4.0, "wide_bssr": 0.8}
    with pytest.warns(UserWarning, match="wide_bssr kernels were no faster"):
        found = [choice(beam_size=size).name for size in (50, 17, 16, 5)]
    assert found == ["portable", "portable", "triton", "triton"]


def test_a_check_in_this_process_leaves_the_callers_step_alone(monkeypatch):
    def check(*_):
        words = torch.randn(2, 2, requires_grad=True)
        product = words @ words
        product.sum().backward()
        return 2.0 if product.dtype == torch.float32 else 0.0

    monkeypatch.setattr(self_check, "check", check)
    before = torch.get_rng_state()
    with torch.inference_mode(), torch.autocast("cpu"):
        assert self_check.judge("cky", 4, "cpu") == (None, 2.0, True)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "child, reason",
    [
        ("raise ImportError('no libcuda')", "status 1, ImportError: no libcuda"),
        ("import os; os._exit(9)", "ended with status 9"),
        ("import time; time.sleep(60)", "took over 1 seconds"),
        ("pass", "gave no answer"),
    ],
)
def test_a_child_that_does_not_finish_leaves_no_verdict(child, reason, monkeypatch):
    monkeypatch.setattr(verdict, "_CHILD", child)
    monkeypatch.setattr(verdict, "TIMEOUT", 1 if "sleep" in child else 60)
    assert reason in verdict.verdict("bssr", 4, GPU).problem
    monkeypatch.setattr(verdict, "_CHILD", f"print({json.dumps([None, 3.0, True])!r})")
    monkeypatch.setattr(verdict, "TIMEOUT", 60)
    assert verdict.verdict("bssr", 4, GPU) == (None, 3.0, True)


def test_the_real_child_reports_its_error():
    found = verdict._judge_in_child("cky", 0, torch.device("cpu"))
    assert found.problem.endswith("positive, not 0") and not found.lasting


@pytest.mark.parametrize("reason", ["Some Card has 7.5", "a C compiler", "Python's headers"])
def test_what_triton_lacks_is_said_in_one_line(reason, tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "missing_build_tool", missing_build_tool)
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(tmp_path))
    monkeypatch.setenv("CC", "no-such-compiler" if "compiler" in reason else "sh")
    if "7.5" in reason:
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    with pytest.warns(UserWarning, match=reason) as warned:
        assert choice(beam_size=50).name == choice().name == "portable"
    assert len(warned) == 1 and verdict.forget_all() == 0
    (tmp_path / "Python.h").touch()
    monkeypatch.setenv("CC", "sh")
    assert missing_build_tool() is None
