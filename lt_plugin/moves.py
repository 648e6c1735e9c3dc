"""Modules that have moved. Programs import them, and pickles name them, by their old paths."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVES = {
    "data.collator": "data.batching.collator",
    "data.columns": "data.formats.columns",
    "data.corpora": "data.sources.corpora",
    "data.download": "data.sources.download",
    "data.example": "data.readers.example",
    "data.generate": "data.synthetic.generate",
    "data.json_rows": "data.formats.json_rows",
    "data.labels": "data.readers.labels",
    "data.leaderboard": "data.formats.leaderboard",
    "data.lines": "data.formats.lines",
    "data.listops": "data.readers.listops",
    "data.listops_language": "data.synthetic.listops_language",
    "data.nli": "data.readers.nli",
    "data.reader": "data.readers.reader",
    "data.row": "data.formats.row",
    "data.rows": "data.formats.rows",
    "data.sampler": "data.batching.sampler",
    "data.table_rows": "data.formats.table_rows",
    "data.text_field": "data.readers.text_field",
    "data.tokenizer": "data.readers.tokenizer",
    "data.toy_language": "data.synthetic.toy_language",
    "data.tree_files": "data.formats.tree_files",
    "data.vectors": "data.formats.vectors",
    "data.vocabulary": "data.readers.vocabulary",
    "modules.bssr": "modules.encoders",
    "modules.cky": "modules.encoders",
    "modules.rl_spinn": "modules.encoders",
    "modules.spinn": "modules.encoders",
    "modules.st_gumbel": "modules.encoders",
    "modules.tree_lstm": "modules.encoders",
    "nn.cell": "nn.cells.tree_lstm",
    "nn.chart": "nn.layout.chart",
    "nn.sentences": "nn.layout.sentences",
    "nn.stacks": "nn.layout.stacks",
    "nn.table": "nn.layout.table",
}
MOVES = {f"lt_plugin.{old}": f"lt_plugin.{new}" for old, new in _MOVES.items()}


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path with the very module that is at the new one."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVES else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVES[module.__name__])
