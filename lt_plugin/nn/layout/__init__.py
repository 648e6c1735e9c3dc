"""Index plumbing: where words, spans and stacks lie in flat tensors."""
