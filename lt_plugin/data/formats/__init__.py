"""File formats: bytes to lines, lines to rows, tree files and word vectors."""
