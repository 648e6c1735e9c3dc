"""A trained classifier or regressor: its embedders, its encoder and its predictions."""
