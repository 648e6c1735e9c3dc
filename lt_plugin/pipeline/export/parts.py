"""The parts that an exported model can have, by the names under which they are stored."""

from lt_plugin import nn
from lt_plugin.files.formats.columns import Columns
from lt_plugin.files.row import FileFormat
from lt_plugin.nn.calibration import Calibration
from lt_plugin.nn.rae import UnitTanhCell
from lt_plugin.pipeline.grammar.grammar_parser import GrammarParser
from lt_plugin.pipeline.grammar.mark_handling import Cuts, FinalMark
from lt_plugin.pipeline.span.features import PretrainedFeatures
from lt_plugin.pipeline.span.spelling_features import SpellingFeatures
from lt_plugin.pipeline.span.trained_span_parser import TrainedSpanParser
from lt_plugin.pipeline.surprisal.rnng_parser import RnngParser
from lt_plugin.pipeline.task.embedders import CharacterEmbedder, WordEmbedder
from lt_plugin.pipeline.task.stock_encoders import BagOfEmbeddings, Cnn, Rnn
from lt_plugin.pipeline.task.task_model import TaskModel
from lt_plugin.pipeline.task.transformer_embedder import TransformerEmbedder
from lt_plugin.pipeline.word_ids import WordIds
from lt_plugin.text.listops_input import ListOpsInput
from lt_plugin.text.text_input import TextInput
from lt_plugin.text.words import PlainTokenizer, WordTokenizer

PARTS: dict[str, type] = {
    "beam_tree": nn.BeamTree,
    "bssr": nn.Bssr,
    "cky": nn.Cky,
    "forest": nn.Forest,
    "latent_tree": nn.LatentTree,
    "rae": nn.Rae,
    "rl_spinn": nn.RlSpinn,
    "spinn": nn.Spinn,
    "st_gumbel": nn.StGumbel,
    "tree_lstm": nn.TreeLstm,
    "gated_cell": nn.GatedCell,
    "tree_lstm_cell": nn.TreeLstmCell,
    "unit_tanh_cell": UnitTanhCell,
    "task_model": TaskModel,
    "word_ids": WordIds,
    "word_embedder": WordEmbedder,
    "character_embedder": CharacterEmbedder,
    "transformer_embedder": TransformerEmbedder,
    "bag_of_embeddings": BagOfEmbeddings,
    "cnn": Cnn,
    "rnn": Rnn,
    "grammar_parser": GrammarParser,
    "pcfg": nn.Pcfg,
    "cuts": Cuts,
    "final_mark": FinalMark,
    "span_parser": TrainedSpanParser,
    "span_network": nn.SpanParser,
    "calibration": Calibration,
    "pretrained_features": PretrainedFeatures,
    "spelling_features": SpellingFeatures,
    "rnng_parser": RnngParser,
    "rnng": nn.Rnng,
    "text_input": TextInput,
    "listops_input": ListOpsInput,
    "word_tokenizer": WordTokenizer,
    "plain_tokenizer": PlainTokenizer,
    "columns": Columns,
    "file_format": FileFormat,
}
_NAMES = {cls: name for name, cls in PARTS.items()}


def part_name(value: object) -> str | None:
    """The name of the value's class, or of the plain class that a registered one of ours extends.

    A user's subclass has none, since it may behave otherwise.
    """
    if not type(value).__module__.startswith("lt_plugin."):
        return None
    return next((_NAMES[cls] for cls in type(value).__mro__ if cls in _NAMES), None)
