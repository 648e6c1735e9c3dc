"""Finding, reading and writing files: rows, treebanks and vectors. Nothing here needs torch."""
