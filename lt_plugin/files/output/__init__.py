"""Writing files and output that stay whole and well-formed."""
