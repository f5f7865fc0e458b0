from nodes.conftest import graph, private_environment  # noqa: F401
