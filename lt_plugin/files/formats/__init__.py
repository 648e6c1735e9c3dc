"""From lines to rows: tables, JSON, plain text, treebanks and word vectors."""
