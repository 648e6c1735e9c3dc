"""Each word's surprisal, and the recurrent neural network grammar that is made for it."""
