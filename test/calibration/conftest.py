from nodes.conftest import graph, private_environment  # noqa: F401
from perception.conftest import gangue  # noqa: F401
