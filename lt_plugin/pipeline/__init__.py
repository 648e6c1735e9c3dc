"""From text to trees, vectors and predictions, with a trained model and without AllenNLP."""
