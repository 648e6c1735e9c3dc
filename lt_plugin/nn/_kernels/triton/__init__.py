"""Triton kernels for a GPU, in float32, with the Tree-LSTM cell.

On a GPU the cost is launches, so a step of a parser is one kernel and one matrix product. No
program reads what another writes in the same launch, and none adds to a float atomically. Lengths
and batch sizes are plain arguments, so a new one compiles nothing.
"""
