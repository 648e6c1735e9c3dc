"""Modules and names that have moved. Programs import them, and pickles name them, as they were."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import wrapt

_MOVES = {
    "data.atomic": "files.atomic",
    "data.batching.cost": "pipeline.batches",
    "data.collator": "data.batching.collator",
    "data.columns": "files.columns",
    "data.corpora": "files.corpora",
    "data.download": "files.download",
    "data.errors": "files.errors",
    "data.example": "data.readers.example",
    "data.formats": "files",
    "data.formats.columns": "files.columns",
    "data.formats.json_rows": "files.json_rows",
    "data.formats.layout": "files.layout",
    "data.formats.leaderboard": "files.leaderboard",
    "data.formats.lines": "files.lines",
    "data.formats.listops_expressions": "files.listops_expressions",
    "data.formats.output": "files.output",
    "data.formats.parquet_rows": "files.parquet_rows",
    "data.formats.row": "files.row",
    "data.formats.rows": "files.rows",
    "data.formats.table_rows": "files.table_rows",
    "data.formats.tree_files": "files.tree_files",
    "data.formats.treebank_rows": "files.treebank_rows",
    "data.formats.vectors": "files.vectors",
    "data.generate": "data.synthetic.generate",
    "data.json_rows": "files.json_rows",
    "data.labels": "data.readers.labels",
    "data.leaderboard": "files.leaderboard",
    "data.lines": "files.lines",
    "data.listops": "data.readers.listops",
    "data.listops_language": "data.synthetic.listops_language",
    "data.nli": "data.readers.nli",
    "data.reader": "data.readers.reader",
    "data.row": "files.row",
    "data.rows": "files.rows",
    "data.sampler": "data.batching.sampler",
    "data.sources": "files",
    "data.sources.corpora": "files.corpora",
    "data.sources.download": "files.download",
    "data.sources.unpacking": "files.unpacking",
    "data.table_rows": "files.table_rows",
    "data.text_field": "data.readers.text_field",
    "data.tokenizer": "data.readers.tokenizer",
    "data.toy_language": "data.synthetic.toy_language",
    "data.tree_files": "files.tree_files",
    "data.vectors": "files.vectors",
    "data.vocabulary": "data.readers.vocabulary",
    "models.kept_columns": "files.kept_columns",
    "models.sentence_parser": "models.archive_parser",
    "models.unknown_words": "pipeline.unknown_words",
    "modules.bssr": "modules.encoders",
    "modules.cky": "modules.encoders",
    "modules.rl_spinn": "modules.encoders",
    "modules.spinn": "modules.encoders",
    "modules.st_gumbel": "modules.encoders",
    "modules.tree_lstm": "modules.encoders",
    "nn.cell": "nn.cells.tree_lstm",
    "nn.inside": "nn.chart.inside",
    "nn.sentences": "nn.layout.sentences",
    "nn.stacks": "nn.layout.stacks",
    "nn.table": "nn.layout.table",
    "study.diagnosis": "commands.tables.diagnosis",
    "study.scores": "training.scores",
    "study.table": "files.text_table",
    "study.tree_alignment": "files.tree_alignment",
    "study.tree_score_tables": "commands.tables.tree_scores",
    "study.tree_scores": "trees.scoring",
    "summaries": "commands.stock.summaries",
    "terminal": "compat.terminal",
}
MOVES = {f"lt_plugin.{old}": f"lt_plugin.{new}" for old, new in _MOVES.items()}

# For a module of today, the names that have left it, and the module that has each now.
_MOVED_NAMES = {
    "compat.terminal": {"quiet": "commands.stock.terminal"},
    "data.readers.tokenizer": {"spelling": "pipeline.sentence"},
    "models.archives": {"InputReader": "models.archive_parser"},
    "models.encoding": dict.fromkeys(("encode", "gold_spans"), "pipeline.encoding")
    | dict.fromkeys(("check_length", "check_sentence", "needs_gold"), "pipeline.limits"),
    "pipeline.batches": {"batches_for": "pipeline.limits"},
    "study.tables": {"tree_score_table": "commands.tables.tree_scores"},
    "trees.scoring": {"aligned_trees": "files.tree_alignment"},
}


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path with the very module that is at the new one."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVES else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVES[module.__name__])


def install() -> None:
    """Makes the old paths and names work. Nothing is imported until it is asked for."""
    sys.meta_path.insert(0, MovedModules())
    packages = {path.rpartition(".")[0] for path in (*_MOVES, *_MOVES.values())} - {""}
    for name in {*packages, *_MOVED_NAMES} - {*_MOVES}:
        wrapt.register_post_import_hook(_give_lookup, f"lt_plugin.{name}")


def look_up(module: str, name: str) -> Any:
    """An attribute that `module` lacks: a name that has left it, or a module inside it."""
    if place := _MOVED_NAMES.get(module.removeprefix("lt_plugin."), {}).get(name):
        return getattr(import_module(f"lt_plugin.{place}"), name)
    is_package = "__path__" in vars(sys.modules[module])
    if is_package and name.isidentifier() and name[0] != "_" and find_spec(f"{module}.{name}"):
        return import_module(f"{module}.{name}")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _give_lookup(module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", partial(look_up, module.__name__))
