"""The generated languages."""
