"""Dynamic programs over a sentence's spans: the log-partition, marginals and the best tree."""

from lt_plugin.nn.chart.spans import best_tree, crossing, log_partition, marginals
from lt_plugin.nn.layout import ChartIndex

# `ChartIndex` was released at this path.
__all__ = ["ChartIndex", "best_tree", "crossing", "log_partition", "marginals"]
