"""A damaged model is refused, and `--force` spares what the run itself needs."""

import gzip
import shutil

import pytest
from allennlp.common.checks import ConfigurationError

import lt_plugin as package
from lt_plugin.data import InputError
from tests.runs import FIXTURES, lt_plugin, train

ARCHIVE = FIXTURES / "0.2.0" / "classifier.tar.gz"
TABLE = FIXTURES / "cases" / "tables" / "plus-minus-one.csv"


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("command", ["label", "predict", "evaluate"])
def test_an_archive_with_a_flipped_bit_is_refused(command, tmp_path):
    """Stored without compression, the archive still unpacks, and only its checksum is wrong."""
    stored = gzip.compress(gzip.decompress(ARCHIVE.read_bytes()), compresslevel=0)
    (tmp_path / "model.tar.gz").write_bytes(flipped(stored))
    status = lt_plugin(command, tmp_path / "model.tar.gz", TABLE).status
    assert "model.tar.gz: not a whole model archive" in status and "CRC check failed" in status


def test_a_runs_weights_with_a_flipped_bit_are_refused(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    weights = (tmp_path / "weights.th").rename(tmp_path / "best.th")
    assert "label" in package.load(tmp_path).predict("a hen")
    weights.write_bytes(flipped(weights.read_bytes()))
    with pytest.raises(InputError, match="best.th: .*damaged"):
        package.load(tmp_path)


@pytest.mark.parametrize(
    "key, name",
    [
        ("archive", "run/model.tar.gz"),
        ("archive", "run"),
        ("archive", "link"),
        ("train_data_path", "run/../run/train.csv"),
    ],
)
def test_force_deletes_nothing_that_the_run_needs(key, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()
    (tmp_path / "link").symlink_to(shutil.copy(ARCHIVE, "run/model.tar.gz"))
    shutil.copy(TABLE, "run/train.csv")
    settings = {"archive": str(ARCHIVE), "train_data_path": str(TABLE), key: name}
    with pytest.raises(ConfigurationError, match=f"--force would delete {name}.*`{key}`"):
        train("fine_tune", tmp_path / "run", None, settings, force=True)
    assert (tmp_path / "run/model.tar.gz").read_bytes() == ARCHIVE.read_bytes()


def test_force_still_empties_a_folder_named_like_a_setting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fine_tune").mkdir()
    for name in ("meta.json", "metrics_epoch_9.json"):
        (tmp_path / "fine_tune" / name).touch()
    table = tmp_path / "signs.csv"
    table.write_text("text,label\na hen,+\na fox,-\n")
    settings = {"archive": ARCHIVE, "train_data_path": table, "validation_data_path": table}
    settings = {key: str(path) for key, path in settings.items()}
    model = train("fine_tune", "fine_tune", None, settings, force=True)
    assert model.labels == ["+", "-"] and not (tmp_path / "fine_tune/metrics_epoch_9.json").exists()
