from graphlib import TopologicalSorter

import pytest

grimp = pytest.importorskip("grimp", reason="it comes with import-linter, in the extra `dev`")


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those for type checkers alone, count too."""
    graph = grimp.build_graph("mrf_policy_ros", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the files
    assert len(order) == len(imports)
