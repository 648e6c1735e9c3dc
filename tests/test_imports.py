from graphlib import TopologicalSorter

import pytest

grimp = pytest.importorskip("grimp", reason="needs import-linter")


def test_no_files_import_each_other():
    graph = grimp.build_graph("lt_plugin", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # It raises for a circle.
    assert order.index("lt_plugin.trees.brackets") < order.index("lt_plugin.trees.tree")
