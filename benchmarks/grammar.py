"""The grammar's whole training step, beside its bare matrix products.

    python -m benchmarks.grammar

A step has the rules, the inside pass with span potentials, the
backward pass, clipping and Adam.
"""

from collections.abc import Callable

import torch

from benchmarks.measure import in_turns, print_header, print_row
from lt_plugin import nn

WORDS, NONTERMINALS, PRETERMINALS, DIM, BATCH = 3060, 96, 128, 128, 24
LENGTHS = (5, 10, 15, 20, 30)
Step = Callable[[], object]


def new_grammar(backend: str) -> nn.Pcfg:
    grammar = nn.Pcfg(WORDS, NONTERMINALS, PRETERMINALS, DIM, DIM, backend=backend)
    grammar.word_vectors.requires_grad_(False)
    return grammar


def training_step(grammar: nn.Pcfg, length: int) -> Step:
    weights = [weight for weight in grammar.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, lr=1e-6, fused=True)
    words, potentials = (
        torch.randint(WORDS, (BATCH, length)),
        torch.randn(BATCH, length, length + 1),
    )

    def step() -> None:
        optimizer.zero_grad()
        (-grammar(words, None, potentials).mean()).backward()
        torch.nn.utils.clip_grad_norm_(weights, 3)
        optimizer.step()

    return step


def bare_products(length: int) -> Step:
    """Each of the step's products as one call of the BLAS, with those of its gradients."""
    n, m, spans = NONTERMINALS, PRETERMINALS, length * (length - 1) // 2 - 1
    learnt = [
        *[(m, DIM, DIM)] * 6,  # The preterminals' network.
        (n, DIM, DIM),  # Symbols as parents,
        *[(n + m, DIM, DIM), (n, DIM, n + m)] * 2,  # and as left and right children.
        (BATCH * length, m, 2 * n),  # The chart's words,
        (BATCH * spans, n, 2 * n),  # and its other spans.
    ]
    products = []
    for rows, depth, columns in [*learnt, (m, DIM, WORDS)]:
        x, w, y = torch.rand(rows, depth), torch.rand(depth, columns), torch.rand(rows, columns)
        products += [(x, w, torch.empty_like(y)), (y, w.T, torch.empty_like(x))]
        if columns != WORDS:  # The word vectors are frozen.
            products.append((x.T, y, torch.empty_like(w)))
    return lambda: [torch.mm(a, b, out=out) for a, b, out in products]


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print_header("Batch × length", "products", "fused", "portable", "fused ÷ products")
    for length in LENGTHS:
        steps = (training_step(new_grammar(path), length) for path in ("fused", "portable"))
        times = in_turns(bare_products(length), *steps)
        cells = (f"{each:.1f} ms" for each in times)
        print_row(f"{BATCH} × {length}", *cells, f"{times[1] / times[0]:.2f}")


if __name__ == "__main__":
    main()
