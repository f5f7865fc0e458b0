import pytest


@pytest.fixture(autouse=True)
def always_private(private_environment):
    pass
