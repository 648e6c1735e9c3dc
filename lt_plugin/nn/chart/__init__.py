"""Inside, marginals and the best tree over span scores."""

from lt_plugin.nn.layout.chart import ChartIndex

__all__ = ["ChartIndex"]
