"""A user's package, for --include-package."""

import os
import time
from pathlib import Path

from allennlp.modules import Seq2VecEncoder


@Seq2VecEncoder.register("own_mean")
class Mean(Seq2VecEncoder):
    """The mean of the words. With `pause`, it makes that file and then waits to be killed."""

    def __init__(self, input_dim: int, hidden_dim: int, pause: str = "") -> None:
        super().__init__()
        self._dim, self._pause = input_dim, pause

    def get_input_dim(self):
        return self._dim

    get_output_dim = get_input_dim

    def forward(self, tokens, mask):
        if self._pause:
            Path(self._pause).touch()
            time.sleep(300)
            os._exit(1)
        return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
