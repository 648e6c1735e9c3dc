"""The cells that the kernels know."""
