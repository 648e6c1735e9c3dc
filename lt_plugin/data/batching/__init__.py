"""Instances to batches."""
