"""The process that carries out one run: `python -m lt_plugin.study.worker FOLDER`."""

import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.common.plugins import import_plugins
from allennlp.models import Archive, load_archive

from lt_plugin.data.atomic import atomic_write
from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.leaderboard import LeaderboardWriter
from lt_plugin.data.readers.nli import pair_reader
from lt_plugin.data.sources.corpora import Source, find, locate
from lt_plugin.models.archive_parser import ArchiveParser
from lt_plugin.models.predictor import LatentTreePredictor
from lt_plugin.nn import TreeEncoder
from lt_plugin.study.run import FORMAT_VERSION, as_list, read_json, write_json

TEST_SETS = {
    "snli/dev": ["snli/test"],
    "multinli/dev_matched": ["multinli/test_matched", "multinli/test_mismatched"],
}


def carry_out(folder: Path) -> None:
    """Trains or recovers the run, tests its best epoch, parses dev and writes `result.json`."""
    config, training = read_json(folder / "settings.json")["config"], folder / "train"
    recover = read_json(training / "config.json") is not None
    train_model(
        Params(config).duplicate(),
        training,
        recover=recover,
        force=not recover,
        include_package=["lt_plugin"],
        file_friendly_logging=True,
    )
    device = config["trainer"].get("cuda_device", 0 if torch.cuda.is_available() else -1)
    archive = load_archive(training, cuda_device=device)
    dev = config["validation_data_path"]
    _write_trees(archive, dev, folder / "dev_trees.jsonl")
    tests = {name: find(name) for name in TEST_SETS.get(str(dev), [])}
    accuracies = [_test(archive, name, source, folder) for name, source in tests.items() if source]
    metrics = read_json(training / "metrics.json")
    epochs = (read_json(path) for path in training.glob("metrics_epoch_*.json"))
    result = {
        "version": FORMAT_VERSION,
        "best_epoch": metrics["best_epoch"] + 1,
        "dev_accuracy": metrics["best_validation_accuracy"],
        "test_accuracy": accuracies[0] if accuracies else None,
        "dev_curve": [e["validation_accuracy"] for e in sorted(epochs, key=lambda e: e["epoch"])],
        "training_pairs": sum(1 for _ in archive.dataset_reader.read(config["train_data_path"])),
        "files": {
            "train": [_file_name(name) for name in as_list(config["train_data_path"])],
            "dev": [_file_name(name) for name in as_list(dev)],
        },
    }
    write_json(folder / "result.json", result)


def _write_trees(archive: Archive, dev: str | list[str], path: Path) -> None:
    """The file stays empty if the encoder builds no trees."""
    with atomic_write(path) as file:
        if isinstance(archive.model.encoder, TreeEncoder):
            parser = ArchiveParser(archive)
            for name in as_list(dev):
                file.writelines(f"{r.to_json()}\n" for r in parser.parse_file(locate(name)))


def _test(archive: Archive, name: str, source: Source, folder: Path) -> float | None:
    """Writes the predictions as MultiNLI's leaderboard takes them. Returns the accuracy, if any."""
    model: Any = archive.model
    predictor = LatentTreePredictor(model, archive.validation_dataset_reader)
    reader, right = pair_reader(archive.validation_dataset_reader), []
    with atomic_write(folder / f"{name.partition('/')[2]}_predictions.csv") as file:
        table = LeaderboardWriter(file)
        for row, prediction in predictor.predict_file(source):
            if "error" in prediction:
                raise InputError(name, None, prediction["error"])
            table.write(row, prediction)
            if reader.columns.get("label", row.fields) is not None and (gold := reader.label(row)):
                right.append(gold == prediction["label"])
    return fmean(right) if right else None


def _file_name(name: str) -> str:
    source = locate(name)
    return str(Source(Path(source.path).parent.name + "/" + Path(source.path).name, source.member))


if __name__ == "__main__":
    import_plugins()
    carry_out(Path(sys.argv[1]))
