"""Lists the parts that an exported model can have, by the names under which they are stored.

A part's module is imported only when a model has that part.
"""

import inspect
from pkgutil import resolve_name

PARTS = {
    "beam_tree": "lt_plugin.nn.beam_tree:BeamTree",
    "bssr": "lt_plugin.nn.bssr:Bssr",
    "cky": "lt_plugin.nn.cky:Cky",
    "forest": "lt_plugin.nn.forest:Forest",
    "latent_tree": "lt_plugin.nn.latent_tree:LatentTree",
    "rae": "lt_plugin.nn.rae:Rae",
    "rl_spinn": "lt_plugin.nn.spinn:RlSpinn",
    "spinn": "lt_plugin.nn.spinn:Spinn",
    "st_gumbel": "lt_plugin.nn.st_gumbel:StGumbel",
    "tree_lstm": "lt_plugin.nn.tree_lstm:TreeLstm",
    "gated_cell": "lt_plugin.nn.cells.gated:GatedCell",
    "tree_lstm_cell": "lt_plugin.nn.cells.tree_lstm:TreeLstmCell",
    "unit_tanh_cell": "lt_plugin.nn.rae:UnitTanhCell",
    "task_model": "lt_plugin.pipeline.task.task_model:TaskModel",
    "word_ids": "lt_plugin.pipeline.word_ids:WordIds",
    "word_embedder": "lt_plugin.pipeline.task.embedders:WordEmbedder",
    "character_embedder": "lt_plugin.pipeline.task.embedders:CharacterEmbedder",
    "transformer_embedder": "lt_plugin.pipeline.task.transformer_embedder:TransformerEmbedder",
    "bag_of_embeddings": "lt_plugin.pipeline.task.stock_encoders:BagOfEmbeddings",
    "cnn": "lt_plugin.pipeline.task.stock_encoders:Cnn",
    "rnn": "lt_plugin.pipeline.task.stock_encoders:Rnn",
    "grammar_parser": "lt_plugin.parsers.grammar.trained:GrammarParser",
    "pcfg": "lt_plugin.nn.pcfg:Pcfg",
    "cuts": "lt_plugin.parsers.grammar.mark_handling:Cuts",
    "final_mark": "lt_plugin.parsers.grammar.mark_handling:FinalMark",
    "span_parser": "lt_plugin.parsers.span.trained:TrainedSpanParser",
    "span_network": "lt_plugin.nn.span_parser:SpanParser",
    "calibration": "lt_plugin.nn.calibration:Calibration",
    "corrections": "lt_plugin.parsers.span.corrections:Corrections",
    "pretrained_features": "lt_plugin.parsers.span.encoder.features:PretrainedFeatures",
    "spelling_features": "lt_plugin.parsers.span.spelling_features:SpellingFeatures",
    "segmenter_head": "lt_plugin.parsers.span.segmenter.learnt:SegmenterHead",
    "segmenter_network": "lt_plugin.nn.segmenter:SegmenterNetwork",
    "rnng_parser": "lt_plugin.parsers.rnng.trained:RnngParser",
    "rnng": "lt_plugin.nn.rnng.grammar:Rnng",
    "text_input": "lt_plugin.text.inputs:TextInput",
    "listops_input": "lt_plugin.text.listops_input:ListOpsInput",
    "word_tokenizer": "lt_plugin.text.words:WordTokenizer",
    "plain_tokenizer": "lt_plugin.text.words:PlainTokenizer",
    "columns": "lt_plugin.files.formats.columns:Columns",
    "file_format": "lt_plugin.files.row:FileFormat",
}
_NAMES = {place: name for name, place in PARTS.items()}


def part_class(name: str) -> type:
    """The class that is stored under this name."""
    if name not in PARTS:
        raise ValueError(f"{name} is no part of a model that this lt_plugin has")
    return resolve_name(PARTS[name])


def part_name(value: object) -> str | None:
    """The name of the value's class, or of the plain class that a registered one of ours extends.

    A user's subclass has none, since it may behave otherwise.
    """
    if not type(value).__module__.startswith("lt_plugin."):
        return None
    places = (f"{cls.__module__}:{cls.__name__}" for cls in type(value).__mro__)
    return next((_NAMES[place] for place in places if place in _NAMES), None)


def constructor_parameters(cls: type) -> dict[str, inspect.Parameter]:
    """The parameters of `__init__`, with `**kwargs` spelled out from the base classes."""
    if issubclass(cls, tuple):
        return dict(inspect.signature(cls.__new__).parameters)
    found: dict[str, inspect.Parameter] = {}
    inherited = False
    for constructor in filter(None, (vars(base).get("__init__") for base in cls.__mro__)):
        parameters = inspect.signature(constructor, eval_str=True).parameters.values()
        for p in (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)):
            found.setdefault(p.name, p.replace(kind=p.KEYWORD_ONLY) if inherited else p)
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            break
        inherited = True
    return found
