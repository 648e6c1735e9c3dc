"""From prose to sentences and words, and from a file's rows to sentences. It needs no torch."""
