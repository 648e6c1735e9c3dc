"""The `bssr` encoder."""

from typing import Optional

from allennlp.modules import Seq2SeqEncoder, Seq2VecEncoder

from lt_plugin import nn
from lt_plugin.modules.settings import checked_settings
from lt_plugin.nn.encoder import MAX_LENGTH


@Seq2VecEncoder.register("bssr")
class BssrEncoder(nn.Bssr, Seq2VecEncoder):
    """`lt_plugin.nn.Bssr`, which describes the parameters, as a `Seq2VecEncoder`."""

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        beam_size: int = 5,
        leaf_rnn: Optional[Seq2SeqEncoder] = None,
        max_length: int = MAX_LENGTH,
        backend: str = "auto",
        renormalize: bool = False,
    ) -> None:
        with checked_settings(input_dim, leaf_rnn):
            super().__init__(
                input_dim, hidden_dim, beam_size, leaf_rnn, max_length, backend, renormalize
            )
