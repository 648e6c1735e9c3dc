"""Each parser's kernels, and beside them the adapter that its operation calls."""
