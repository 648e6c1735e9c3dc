"""What every kernel stands on: SIMD, matrix products, memory, threads and autograd."""
