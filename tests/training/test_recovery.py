"""Real kills of forked training processes, at chosen points."""

import multiprocessing
import os
import resource
import signal
import tarfile

import pytest
import torch
from allennlp.training import gradient_descent_trainer

from lt_plugin.training.fused_adam import FusedAdamW
from tests.runs import metrics, train

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

# Five batches an epoch. The tests need an early epoch to be the best, so the highest loss wins.
OVERRIDES = {
    "trainer.num_epochs": 4,
    "trainer.validation_metric": "+loss",
    "trainer.patience": None,
    "trainer.optimizer.lr": 0.01,
    "model.dropout": 0.2,
    "trainer.checkpointer.save_every_num_batches": 2,
}


def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)


def at_step(number, fault=die):
    def arm():
        steps, step = iter(range(number)), FusedAdamW.step

        def faulty_step(optimizer):
            if next(steps, None) is None:
                fault()
            step(optimizer)

        FusedAdamW.step = faulty_step

    return arm


def while_writing(name):
    def arm():
        save = torch.save

        def half_save(state, file):
            save(state, file)
            if name in file.name:
                file.truncate(100)
                die()

        torch.save = half_save

    return arm


def before_best_th():
    gradient_descent_trainer.hardlink_or_copy = die


def while_archiving():
    tarfile.TarFile.add = die


def run_child(arm, *args):
    def target():
        arm()
        train(*args)

    child = multiprocessing.get_context("fork").Process(target=target)
    child.start()
    child.join()
    return child.exitcode


def outcome(folder):
    with tarfile.open(folder / "model.tar.gz") as archive:
        best = torch.load(archive.extractfile("weights.th"))
    (last,) = folder.glob("model_state_*.th")
    scores = {name: value for name, value in metrics(folder).items() if name.startswith("best")}
    return {"best": best, last.name: torch.load(last), "metrics": scores}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, toy_data):
    folder = tmp_path_factory.mktemp("unbroken")
    train("bssr_snli", folder, toy_data, OVERRIDES)
    assert metrics(folder)["best_epoch"] < 3
    return outcome(folder)


@pytest.mark.parametrize(
    "arm",
    [
        pytest.param(at_step(1), id="before any checkpoint"),
        pytest.param(at_step(8), id="during the beam schedule"),
        pytest.param(at_step(15), id="at an epoch's start"),
        pytest.param(while_writing("training_state_e1_b4"), id="training state"),
        pytest.param(while_writing("model_state_e2_b0"), id="model state"),
        pytest.param(while_writing("best_e0"), id="best weights"),
        before_best_th,
        while_archiving,
    ],
)
def test_a_killed_run_recovers_bit_for_bit(arm, unbroken, tmp_path, toy_data):
    assert run_child(arm, "bssr_snli", tmp_path, toy_data, OVERRIDES) == -signal.SIGKILL
    model = train("bssr_snli", tmp_path, toy_data, OVERRIDES, recover=True)
    torch.testing.assert_close(outcome(tmp_path), unbroken, rtol=0, atol=0)
    torch.testing.assert_close(model.state_dict(), unbroken["best"], rtol=0, atol=0)


def test_a_full_disk_leaves_the_last_checkpoint(unbroken, tmp_path, toy_data):
    """A limit on file size makes writes fail part-way, as a full disk does."""
    arm = at_step(8, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)))
    assert run_child(arm, "bssr_snli", tmp_path, toy_data, OVERRIDES) == 1
    assert [path.name for path in tmp_path.glob("model_state*")] == ["model_state_e1_b2.th"]
    assert not list(tmp_path.glob(".*.partial"))
    train("bssr_snli", tmp_path, toy_data, OVERRIDES, recover=True)
    torch.testing.assert_close(outcome(tmp_path), unbroken, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["rl_spinn_snli", "st_gumbel_snli"])
def test_sampling_parsers_recover(name, tmp_path, toy_data):
    train(name, tmp_path / "whole", toy_data, OVERRIDES)
    assert run_child(at_step(8), name, tmp_path / "killed", toy_data, OVERRIDES) == -signal.SIGKILL
    train(name, tmp_path / "killed", toy_data, OVERRIDES, recover=True)
    torch.testing.assert_close(
        outcome(tmp_path / "killed"), outcome(tmp_path / "whole"), rtol=0, atol=0
    )


def test_a_run_that_stopped_early_stays_stopped(tmp_path, toy_data):
    overrides = {"trainer.num_epochs": 9, "trainer.patience": 1, "trainer.optimizer.lr": 0}
    for recover in (False, True):
        train("lstm_snli", tmp_path, toy_data, overrides, recover=recover)
        assert len(list(tmp_path.glob("metrics_epoch_*.json"))) == 2
