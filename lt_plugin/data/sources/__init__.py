"""Finding corpora, and downloading them."""
