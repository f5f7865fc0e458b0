import pytest

from support.painted_frames import write_painted_frames

QUICK = {"size": 64, "batch": 8, "validations": 2, "augmentation": {"colour": 0, "mosaic": 0}}


@pytest.fixture(scope="session")
def painted(tmp_path_factory):
    from gangue_perception.datasets import load_dataset

    return load_dataset(write_painted_frames(tmp_path_factory.mktemp("painted")))


@pytest.fixture(scope="session")
def run(painted):
    """Trains `belt` from scratch on the painted frames, and returns the run's state."""
    import torch

    from gangue_perception.training.compute import Compute
    from gangue_perception.training.settings import training_settings
    from gangue_perception.training.starting_point import starting_point
    from gangue_perception.training.trainer import train

    torch.set_num_threads(1)

    def run(folder, observer=lambda state, progress: None, **changes):
        settings = training_settings("fast", QUICK, changes)
        start = starting_point(painted, settings, "belt", "scratch")
        cpu = Compute(torch.device("cpu"))
        return train(start, painted, settings, folder, cpu, observer=observer)

    return run


@pytest.fixture(scope="session")
def trained(run, tmp_path_factory):
    """The folder of a finished run."""
    folder = tmp_path_factory.mktemp("trained")
    run(folder, epochs=30)
    return folder
