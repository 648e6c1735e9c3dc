import json
import shutil

import pytest
import torch
from allennlp.training import TrainerCallback

from lt_plugin.nn import Bssr
from lt_plugin.training.fused_adam import FusedAdam
from lt_plugin.training.guard import NotFiniteError
from tests.runs import config, lt_plugin, read_jsonl, train, write_jsonl


def weights(folder):
    return torch.load(folder / "best.th")


def test_a_seed_gives_the_same_run(trained, tmp_path, toy_data):
    train("bssr_snli", tmp_path / "same", toy_data, {"data_loader.num_workers": 2})
    train("bssr_snli", tmp_path / "other", toy_data, {"pytorch_seed": 2})
    expected = weights(trained("bssr_snli"))
    torch.testing.assert_close(weights(tmp_path / "same"), expected, rtol=0, atol=0)
    assert not torch.equal(
        weights(tmp_path / "other")["encoder.cell.U"], expected["encoder.cell.U"]
    )


@pytest.mark.parametrize(
    "name, attribute, expected",
    [
        ("bssr_snli", "training_beam_size", [50, 45, 41, 37, 32, 27, 23, 19, 14, 9, 5, 5, 5, 5, 5]),
        (
            "soft_cky_snli",
            "training_temperature",
            [max(0.005, 1 / (1 + 20 * k)) for k in range(15)],
        ),
        ("cky_snli", "training_temperature", [None] * 15),
    ],
)
def test_schedules(name, attribute, expected, tmp_path, toy_data):
    seen = []

    @TrainerCallback.register("watch", exist_ok=True)
    class Watch(TrainerCallback):
        def on_backward(self, trainer, *_, **__):
            seen.append(getattr(trainer.model.encoder, attribute))
            return False

    callbacks = [*config(name)["trainer"]["callbacks"], "watch"]
    train(name, tmp_path, toy_data, {"trainer.callbacks": callbacks, "trainer.num_epochs": 3})
    assert seen == pytest.approx(expected, abs=1 if name == "bssr_snli" else 1e-9)
    assert (seen[0], seen[-1]) == (expected[0], expected[-1])


def test_a_lazy_loader_needs_steps_per_epoch(tmp_path, toy_data):
    with pytest.raises(Exception, match="steps_per_epoch"):
        train("bssr_snli", tmp_path, toy_data, {"data_loader.max_instances_in_memory": 32})


@pytest.mark.parametrize("what, clip", [("loss", 5), ("gradient", 5), ("gradient", False)])
def test_a_step_that_is_not_finite_never_reaches_the_weights(
    what, clip, tmp_path, toy_data, monkeypatch
):
    encoders, parse = [], Bssr.parse_packed

    def poisoned(encoder, *args):
        encoders.append((encoder, encoder.cell.U.detach().clone()))
        found = parse(encoder, *args)
        if len(encoders) == 5 and what == "loss":  # The epoch's last batch.
            found.loss = torch.full((len(found.vectors),), torch.inf)
        elif len(encoders) == 5:
            found.vectors.register_hook(lambda grad: grad * torch.nan)
        return found

    monkeypatch.setattr(Bssr, "parse_packed", poisoned)
    with pytest.raises(NotFiniteError, match=rf"the {what} is .*train.jsonl, lines \d+, \d+"):
        train("bssr_snli", tmp_path, toy_data, {"trainer.grad_norm": clip})
    encoder, before = encoders[-1]
    assert len(encoders) == 5 and torch.equal(encoder.cell.U, before)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("split", ["train", "dev"])
@pytest.mark.parametrize("fault", ["empty", "unlabelled", "broken"])
def test_useless_data_gives_one_message(fault, split, workers, tmp_path, toy_data):
    data = shutil.copytree(toy_data, tmp_path / "data")
    path = data / f"snli/{split}.jsonl"
    unlabelled = [row | {"gold_label": "-"} for row in read_jsonl(path.read_text())]
    write_jsonl(
        path, {"empty": [], "unlabelled": unlabelled, "broken": [{"sentence1": "a"}]}[fault]
    )
    settings = config(
        "lstm_snli", {f"{v}data_loader.num_workers": workers for v in ("", "validation_")}
    )
    (tmp_path / "config.json").write_text(json.dumps(settings))
    done = lt_plugin("train", tmp_path / "config.json", "-s", tmp_path / "run", data=data)
    assert done.status.startswith("lt-plugin: error: ") and f"snli/{split}" in done.status


@pytest.mark.parametrize(
    "text, overrides, cause",
    [
        ("{\n a: 1 b: 2 }", "", "config.jsonnet:2:"),
        ("import 'absent.libsonnet'", "", "absent.libsonnet"),
        ("{ a: 1 }", '{"a": 1', "expected a comma"),
        ("{ a: 1 }", '{"trainr.num_epochs": 1}', "trainr.num_epochs"),
        ("{ a: 1 }", '{"a.b": 1}', "overrides for 'a.*'"),
    ],
)
def test_a_broken_config_gives_one_message(text, overrides, cause, tmp_path):
    (tmp_path / "config.jsonnet").write_text(text)
    done = lt_plugin("train", tmp_path / "config.jsonnet", "-s", tmp_path / "run", "-o", overrides)
    assert done.status.startswith("lt-plugin: error: bad config") and cause in done.status


def test_fused_adam_is_adam_without_denormals():
    ours, stock = (torch.nn.Parameter(torch.ones(3)) for _ in range(2))
    optimizers = FusedAdam([("w", ours)], lr=0.01), torch.optim.Adam([stock], lr=0.01)
    assert optimizers[0].param_groups[0].get("fused", False) == (torch.__version__ >= "2.4")
    for step in range(1000):
        ours.grad, stock.grad = (torch.tensor([step == 0, 0, (-1.0) ** step]) for _ in range(2))
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, stock)
    assert optimizers[0].state[ours]["exp_avg"][0] == 0
    assert 0 < optimizers[1].state[stock]["exp_avg"][0] < torch.finfo().tiny
