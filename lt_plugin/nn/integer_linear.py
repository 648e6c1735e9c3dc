"""A frozen linear layer that multiplies in 8-bit integers, on x86 processors."""

import torch
from torch import Tensor

# Without VNNI, a processor adds two products in 16 bits, which weights of 8 bits could overflow.
_LARGEST_WEIGHT = 63


def has_integer_kernels() -> bool:
    if not hasattr(torch.ops.onednn, "qlinear_prepack"):
        return False
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


class IntegerLinear:
    """Like `torch.nn.Linear`, with a scale for each input row and for each output.

    Sums of integers are exact, so a row's result does not depend on the other rows.

    # Parameters

    typical : `(rows, inputs)`
        Some inputs. A transformer has a few features that are far larger than the others, and
        would leave those few bits. So each feature is first centred, and part of its size is moved
        into the weights, as in SmoothQuant (Xiao et al. 2023).
    zero :
        The integer from 0 to 255 that stands for 0. A low one suits input that is hardly negative.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor, typical: Tensor | None = None, zero: int = 128
    ) -> None:
        self._zero = zero
        factor, shift = torch.ones(weight.size(1)), torch.zeros(weight.size(1))
        if typical is not None:
            mean, size = typical.mean(0), typical.std(0).clamp(min=1e-3).sqrt()
            factor, shift = 1 / size, -mean / size
            weight, bias = weight * size, bias + weight @ mean
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        integers = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._factor, self._shift, self._bias = factor.numpy(), shift.numpy(), bias.numpy()

    def __call__(self, rows: Tensor) -> Tensor:
        from lt_plugin.nn._kernels.cpu.integers import by_rows, quantise, rescale

        integers, scales = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows))
        arrays = rows.contiguous().numpy(), integers.numpy(), scales.numpy()
        by_rows(quantise, arrays, self._factor, self._shift, self._zero)
        weights = self._packed, self._scales, self._zeros, None
        sums = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, self._zero, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        by_rows(rescale, (sums.numpy(), scales.numpy()), self._bias)
        return sums
