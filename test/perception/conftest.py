import sys

import pytest

from gangue_cli.main import main
from support.tiny_models import colour_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return colour_model(tmp_path_factory.mktemp("models") / "colours.onnx")


@pytest.fixture
def gangue(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`. Returns its exit status or message, stdout and stderr."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["gangue", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run
