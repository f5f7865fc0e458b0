import pytest

from support.tiny_models import colour_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return colour_model(tmp_path_factory.mktemp("models") / "colours.onnx")
