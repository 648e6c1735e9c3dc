"""`bssr.search_actions` on the Triton kernels."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from lt_plugin.nn._kernels.triton import bssr, runtime
from lt_plugin.nn.backend import TRITON_BEAM, TRITON_NARROW_BEAM
from lt_plugin.nn.cells import TreeLstmCell
from lt_plugin.nn.layout import Sentences
from lt_plugin.nn.layout.autograd import eager, first_order
from lt_plugin.nn.parse import Beams


class _Settings(NamedTuple):
    places: int
    trees: int
    renormalize: bool
    nodes: bool

    def constants(self, d: int) -> dict[str, int]:
        """Two sizes of beam serve the whole schedule."""
        # With more stages, Triton 3.2 buffers loads in more shared memory than most cards have.
        shared = {"D": d, "num_stages": 1}
        if self.places <= TRITON_NARROW_BEAM:
            return shared | {"PLACES": TRITON_NARROW_BEAM, "CHUNK": 32, "num_warps": 4}
        # Left to itself, ptxas may take 32 registers and spill the rest.
        return shared | {"PLACES": TRITON_BEAM, "CHUNK": 16, "num_warps": 8, "maxnreg": 255}


def run(
    sentences: Sentences,
    words: Tensor,
    cell: TreeLstmCell,
    scorer: Any,
    places: int,
    trees: int,
    renormalize: bool,
    nodes: bool,
) -> Beams:
    with runtime.on_device(words.device):
        shift, reduce = torch.cat([scorer.A, scorer.a[:, None]], 1).unbind()
        weights = cell.U, scorer.W_s2, scorer.W_s1, scorer.W_q, cell.b, shift - reduce
        settings = _Settings(places, trees, renormalize, nodes)
        leaves = cell.leaves(words.float())
        picked, scores, spans = _Search.apply(sentences, settings, leaves, *weights)
    return Beams(picked[:, :places], scores, spans, picked[:, places:] if nodes else None)


def _steps(sentences: Sentences, places: int) -> list[slice]:
    """The nodes that each step pushes."""
    steps, first = [], 1 + sentences.words
    for step in range(2 * sentences.longest - 1):
        steps.append(slice(first, first := first + places * sentences.longer_than((step + 1) // 2)))
    return steps


class _Search(torch.autograd.Function):
    """Gives each sentence's roots and, after them, its nodes. Then the scores and the spans."""

    @staticmethod
    def forward(
        ctx: Any, sentences: Sentences, settings: _Settings, leaves: Tensor, *weights: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        u, w_s2, w_s1, w_q, bias, logit = weights
        d, places, gaps = len(w_q), settings.places, sentences.longest - 1
        steps, words = _steps(sentences, places), slice(1, 1 + len(leaves))
        count, constants = steps[-1].stop, settings.constants(d)
        hs, cs, shares = (runtime.empty(leaves, count, size) for size in (d, d, 12 * d))
        links = runtime.empty(leaves, count, bssr.LINKS.value, dtype=torch.long)
        slopes, scores = runtime.empty(leaves, count), runtime.empty(leaves, count)
        for table in (hs, cs, shares, links, scores):
            table[:1].zero_()
        hs[words], cs[words] = leaves.chunk(2, 1)
        queued = torch.mm(hs[: words.stop], w_q.T, out=runtime.empty(leaves, words.stop, d))
        search = hs, cs, shares, queued, runtime.dense(bias), runtime.dense(logit), links, slopes
        finished = runtime.empty(leaves, len(sentences), places, dtype=torch.long)
        others = scores, finished, sentences.starts, sentences.sizes

        as_child, before = torch.cat([*u.chunk(2, 1), w_s1, w_s2]).T, slice(0, 0)
        for step, new in enumerate(steps):
            if step:
                torch.mm(hs[before], as_child, out=shares[before])
            numbers = step, before.start, new.start, places, int(settings.renormalize)
            working, before = (new.stop - new.start) // places, new
            runtime.launch(bssr.take_step, working, *search, *others, *numbers, **constants)

        by_gap = runtime.zeros(leaves, len(sentences), settings.trees, gaps, dtype=torch.long)
        if gaps:
            arguments = by_gap, links, finished, places, settings.trees, gaps
            runtime.launch(bssr.write_by_gap, len(by_gap), *arguments, PLACES=64, num_warps=2)
        spans = links[:, bssr.START.value :: bssr.END.value - bssr.START.value][by_gap]
        wanted = torch.cat([finished, by_gap[:, 0]], 1) if settings.nodes else finished
        picked = hs[wanted]
        ctx.steps, ctx.places, ctx.constants = steps, places, constants
        ctx.save_for_backward(picked, wanted, u, w_s2, w_s1, w_q, *search)
        return picked, scores[finished], spans

    @staticmethod
    @eager
    @first_order
    def backward(ctx: Any, grad: Tensor, grad_finished: Tensor, _: Tensor) -> tuple:
        _, wanted, u, w_s2, w_s1, w_q, *search = ctx.saved_tensors
        hs, d, places, batch = search[0], len(w_q), ctx.places, len(wanted)
        # From [h_s2; h_s1; h_q1] to [gates; r].
        weight, grad_weight = runtime.zeros(hs, 2, 6 * d, 3 * d)
        weight[: 5 * d, : 2 * d], weight[5 * d :] = u, torch.cat([w_s2, w_s1, w_q], 1)
        grad_hs, grad_cs = runtime.zeros(hs, *hs.shape), runtime.zeros(hs, *hs.shape)
        # At most two terms that are not zero meet in a row, so their order cannot matter.
        grad_hs.index_add_(0, wanted.flatten(), grad.flatten(0, 1))
        sums = runtime.zeros(hs, batch, 6 * d + 1)
        grads = grad_hs, grad_cs, runtime.dense(grad_finished), runtime.empty(hs, len(hs)), sums
        received, passed, inputs, grad_outputs = (
            runtime.empty(hs, batch * places, parts * d) for parts in (6, 6, 3, 6)
        )
        after = slice(0, 0)
        with runtime.on_device(hs.device):
            for new in [*reversed(ctx.steps), slice(0, 0)]:
                rows, continuing = new.stop - new.start, (after.stop - after.start) // places
                runtime.launch(
                    bssr.step_backward,
                    rows // places or batch,
                    *(*search, *grads, received, passed, inputs, grad_outputs),
                    *(new.start, after.start, continuing, places),
                    **ctx.constants,
                )
                if rows:
                    passed[:rows, : 3 * d].addmm_(grad_outputs[:rows], weight)
                    grad_weight.addmm_(grad_outputs[:rows].T, inputs[:rows])
                received, passed, after = passed, received, new
        words = slice(1, ctx.steps[0].start)
        grad_leaves = torch.cat([grad_hs[words], grad_cs[words]], 1)
        matrices = grad_weight[: 5 * d, : 2 * d], *grad_weight[5 * d :].chunk(3, 1)
        return None, None, grad_leaves, *matrices, *sums.sum(0).split([5 * d, d + 1])
