"""Dynamic programs over a sentence's spans: the log-partition, marginals and the best tree."""

from lt_plugin.nn.chart.spans import best_tree, crossing, log_partition, marginals

__all__ = ["best_tree", "crossing", "log_partition", "marginals"]
