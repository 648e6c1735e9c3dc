"""Fused float32 kernels for a CPU, compiled by Numba.

Each thread takes whole sentences, a cache-sized group at a time, from words to roots in one call.
A group's vectors lie in one flat array, `memory`, and are named by their offsets. Their gradients
lie at the same offsets of another, `grad`. Every vector is padded with zeros to whole SIMD lanes.
The grammar's kernels are simpler: they run between torch's matrix products, a width at a time.
"""
