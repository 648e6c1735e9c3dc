"""Trains on from an archive, and gives a new one that does not need it.

A config cannot read an archive, so `FineTune` stores the parent's settings in the run's folder. The
new archive includes that file, and the `inherited` model and reader are built from it.
"""

import json
import logging
from pathlib import Path
from typing import Any

import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Lazy, Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.params import remove_keys_from_params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Archive, Model
from allennlp.modules import Embedding
from torch import Tensor

from lt_plugin.data.readers.labels import Spellings
from lt_plugin.data.readers.listops import ListOpsReader
from lt_plugin.data.readers.survey import listed
from lt_plugin.data.readers.vocabulary import END_OF_TRAINING_WORDS
from lt_plugin.files.output.atomic import atomic_write
from lt_plugin.files.output.portable_paths import with_paths
from lt_plugin.models.archive.opening import archive_path, read_archive
from lt_plugin.models.latent_tree_model import LatentTreeModel
from lt_plugin.models.latent_tree_regressor import LatentTreeRegressor
from lt_plugin.modules.glove import GloveEmbedding
from lt_plugin.pipeline.limits import traits

logger = logging.getLogger(__name__)

SETTINGS_FILE, FORMAT_VERSION = "inherited.json", 1
_MODELS = {"label": "latent_tree_classifier", "score": "latent_tree_regressor"}
_ABOUT_THE_MODEL = ("token_indexers", "tokenizer", "use_parses", "parsed_only", "require_parses")


class _Inherited:
    """Builds the component that the run's stored settings describe, changed by the config's."""

    section: str
    base: Any

    @classmethod
    def from_params(cls, params: Params, **extras: Any) -> Any:
        extras = {key: value for key, value in extras.items() if not key.startswith("constructor")}
        changes = params.as_dict(quiet=True)
        section = changes.pop("section", cls.section)
        path = Path(extras.get("serialization_dir") or "", SETTINGS_FILE)
        if not path.exists():
            raise ConfigurationError(
                f"the type `inherited` needs the file {SETTINGS_FILE}, which a run of the config "
                "`fine_tune` writes. Such a run takes one process, and no `distributed`"
            )
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["version"] > FORMAT_VERSION:
            raise ConfigurationError(f"{SETTINGS_FILE} is from a later lt_plugin")
        settings = _merged(stored[section], changes)
        built = cls.base.from_params(Params(settings).duplicate(), **extras)
        built.inherited_settings = settings
        return built


@Model.register("inherited")
class InheritedModel(_Inherited, Model):  # type: ignore[misc]
    """The model of a fine-tuning run's parent."""

    section, base = "model", Model
    default_predictor = "latent_tree_classifier"


@DatasetReader.register("inherited")
class InheritedReader(_Inherited, DatasetReader):  # type: ignore[misc]
    """A `sentences` reader with the tokenizer and indexers of a fine-tuning run's parent."""

    section, base = "dataset_reader", DatasetReader


@TrainModel.register("fine_tune")
class FineTune(TrainModel):
    """Trains on from `archive`, with the new corpus's words and labels.

    `target` is `label` or `score`, by default as for the parent.
    """

    @classmethod
    def from_params(cls, params: Params, **extras: Any) -> TrainModel:  # type: ignore[override]
        extras = {key: value for key, value in extras.items() if not key.startswith("constructor")}
        archive = params.pop("archive")
        parent = read_archive(archive)
        if not isinstance(parent.model, LatentTreeModel):
            raise ConfigurationError(
                f"{archive} holds a {type(parent.model).__name__}, and `fine_tune` takes a "
                "latent_tree_nli, latent_tree_classifier or latent_tree_regressor"
            )
        scores = isinstance(parent.model, LatentTreeRegressor)
        target = params.pop("target", None) or ("score" if scores else "label")
        if target not in _MODELS:
            raise ConfigurationError(f"target must be label or score, not {target!r}")
        with atomic_write(Path(extras["serialization_dir"], SETTINGS_FILE)) as file:
            settings = _settings(parent, target)
            if not parent.model.kept_parser:  # Training needs the parser, and has no copy of it.
                place = Path(archive_path(archive))
                settings = with_paths(settings, place if place.is_dir() else place.parent)
            json.dump(settings, file, indent=2)
        trainer, model_params = params.params["trainer"], params.pop("model")
        if target == "score" and trainer.get("validation_metric") == "+accuracy":
            trainer["validation_metric"] = "+pearson"
        _take_batch_costs(params.params, parent)

        def model(vocab: Vocabulary, **more: Any) -> Model:
            _add_words(vocab, parent.model)
            child = Model.from_params(model_params, vocab=vocab, **more)
            _take_weights(child, parent.model)
            return child

        return TrainModel.from_params(params, model=Lazy(model), **extras)


def _settings(parent: Archive, target: str) -> dict[str, Any]:
    config = parent.config.as_dict(quiet=True)

    def of(section: str) -> dict[str, Any]:
        written = config.get(section) or config["dataset_reader"]
        return getattr(getattr(parent, section), "inherited_settings", written)

    model = Params(of("model")).duplicate()
    remove_keys_from_params(model)  # Those that name files, or set the first weights.
    model.params.pop("balance_labels", None)  # It suited the parent's data.
    settings = {
        "version": FORMAT_VERSION,
        "model": model.as_dict(quiet=True) | {"type": _MODELS[target]},
    }
    for section in ("dataset_reader", "validation_dataset_reader"):
        kept = {key: value for key, value in of(section).items() if key in _ABOUT_THE_MODEL}
        listops = isinstance(getattr(parent, section), ListOpsReader)
        kind = {"type": "sentences", "target": target, "tolerant": True}
        kind = {"type": "listops"} if listops else kind
        settings[section] = kind | kept
    return settings


def _take_batch_costs(config: dict[str, Any], parent: Archive) -> None:
    """Sizes the batches for the parent's encoder, as the config sizes them for the costliest."""
    exponent = traits(parent.model.encoder).cost_exponent
    for loader in ("data_loader", "validation_data_loader"):
        sampler = config.get(loader, {}).get("batch_sampler", {})
        if "max_cost" in sampler and sampler.get("cost_exponent"):
            full_length = (sampler["max_cost"] / sampler["batch_size"]) ** (
                1 / sampler["cost_exponent"]
            )
            sampler["cost_exponent"] = exponent
            sampler["max_cost"] = sampler["batch_size"] * round(full_length) ** exponent


def _embeddings(model: Model) -> dict[str, Embedding]:
    return {name: each for name, each in model.named_modules() if isinstance(each, Embedding)}


def _add_words(vocab: Vocabulary, parent: Model) -> None:
    """Adds the parent's words after the new corpus's, which are the ones that `glove` trains."""
    for name, embedding in _embeddings(parent).items():
        if not (namespace := embedding._vocab_namespace):
            raise ConfigurationError(f"cannot add words to {name}: its `num_embeddings` is fixed")
        if isinstance(embedding, GloveEmbedding):
            vocab.add_token_to_namespace(END_OF_TRAINING_WORDS, namespace)
        words = list(parent.vocab.get_token_to_index_vocabulary(namespace))
        vocab.add_tokens_to_namespace(words, namespace)


def _take_weights(child: Any, parent: Any) -> None:
    """Copies the parent's weights, matching words and labels by name. New words start unknown."""
    if child.parser and parent.kept_parser:
        child.parser.restore(parent.state_dict()["parser"])
    old, new = parent.state_dict(), child.state_dict()
    for name, embedding in _embeddings(child).items():
        namespace = embedding._vocab_namespace
        words = child.vocab.get_token_to_index_vocabulary(namespace)
        rows = [parent.vocab.get_token_index(word, namespace) for word in words]
        old[f"{name}.weight"] = old[f"{name}.weight"][rows]
    same_input = old["classifier.0.weight"].shape == new["classifier.0.weight"].shape
    known = [*map(Spellings(parent.labels if same_input else ()).same, child.labels)]
    for key in ("classifier.2.weight", "classifier.2.bias"):
        old[key] = _by_label(new[key], old[key], known, parent.labels)
    fresh = ("scale.", "baseline", "parser") + (() if same_input else ("classifier.",))
    kept = {key: old[key] for key in new if key in old and not key.startswith(fresh)}
    if resized := [key for key in kept if kept[key].shape != new[key].shape]:
        raise ConfigurationError(f"the config changes the size of the parent's {resized[0]}")
    child.load_state_dict(new | kept)
    untrained = [
        label for label, old_label in zip(child.labels, known, strict=True) if not old_label
    ]
    logger.info(
        "Fine-tuning for %s; %s",
        listed(child.labels),
        f"new to the parent: {listed(untrained)}" if untrained else "none is new to the parent",
    )


def _by_label(new: Tensor, old: Tensor, known: list[str | None], labels: list[str]) -> Tensor:
    """The rows of `new`, but with the row of `old` for each label that the parent knows."""
    rows = dict(zip(labels, old, strict=True))
    return torch.stack([rows[name] if name else new[k] for k, name in enumerate(known)])


def _merged(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The settings with the changes made. A part that names its own `type` is replaced whole."""
    merged = dict(settings)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if nested and "type" not in value else value
    return merged
