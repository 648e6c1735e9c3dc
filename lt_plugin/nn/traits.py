"""What an encoder declares about itself, so that no host needs to know its class."""

import warnings
from typing import Literal, NamedTuple

from lt_plugin.nn.parse import Parse


class Traits(NamedTuple):
    """
    # Attributes

    cost_exponent :
        A sentence's time grows as its length to this power.
    gold :
        When `parse` needs given trees.
    reward :
        Whether the parser samples its trees and learns by REINFORCE, through `Parse.log_prob`.
        An encoder whose `log_prob` means something else says `False`.
    scheduled :
        The settings that a schedule may override in training, as `training_<setting>`.
    forests :
        Whether `gold` is a list of forests, which the encoder's `pack` makes from trees of any
        branching and their span probabilities.
    """

    cost_exponent: int = 1
    gold: Literal["never", "training", "always"] = "never"
    reward: bool | None = None
    scheduled: tuple[str, ...] = ()
    forests: bool = False

    def reinforces(self, parse: Parse) -> bool:
        """Whether a host is to apply REINFORCE to `parse.log_prob`.

        Encoders written for release 0.2.0 give a `log_prob` without declaring `reward`. They
        still get REINFORCE, with a warning.
        """
        if parse.log_prob is None or self.reward is False:
            return False
        if self.reward is None:
            warnings.warn(
                "the encoder gives a `log_prob`, so it is trained by REINFORCE. Declare "
                "Traits(reward=True) if that is right, and Traits(reward=False) if not",
                FutureWarning,
                stacklevel=2,
            )
        return True
