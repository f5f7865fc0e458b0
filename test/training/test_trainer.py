import errno
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytest.importorskip("torch")

import torch
from typer.testing import CliRunner

from gangue_base.errors import UserError
from gangue_cli.main import app
from gangue_perception.datasets import load_dataset
from gangue_perception.training import learner
from gangue_perception.training.checkpoints import BEST, load_checkpoint
from gangue_perception.training.run_folder import LAST, holding
from gangue_perception.training.settings import training_settings
from gangue_perception.training.starting_point import starting_point
from gangue_perception.training.validation import score_checkpoint
from support.painted_frames import write_painted_frames

SMALL = training_settings("fast", {"size": 64})


def same_weights(first, second):
    first, second = (load_checkpoint(path).network.state_dict() for path in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def command(data, out, epochs):
    options = f"--size 64 --batch 8 --start-from scratch --epochs {epochs} --json".split()
    (few := out / "few.yaml").write_text("validations: 2")
    return ["train", "--data", str(data), "--out", str(out), "--settings", str(few), *options]


def test_it_learns_and_reports(trained, painted):
    assert score_checkpoint(load_checkpoint(trained), painted.split("val")).map50 > 0.9
    assert len(json.loads((trained / "run.json").read_text())["history"]) == 2
    assert (trained / "progress.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("optimizer", ["muon", "sgd"])
def test_a_resumed_run_ends_with_the_same_weights(run, tmp_path, optimizer):
    def interrupt(state, progress):
        if state.steps == 6:
            raise KeyboardInterrupt

    run(tmp_path / "whole", epochs=2, optimizer=optimizer)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "broken", interrupt, epochs=2, optimizer=optimizer)
    steps = []
    run(
        tmp_path / "broken",
        lambda state, _: steps.append(state.steps),
        epochs=2,
        optimizer=optimizer,
    )
    assert steps == [5, 6, 7, 8]
    assert same_weights(tmp_path / "whole" / LAST, tmp_path / "broken" / LAST)


def test_a_killed_process_resumes(painted, tmp_path):
    arguments = command(painted.root, tmp_path, 6)
    with subprocess.Popen([sys.executable, "-m", "gangue_cli", *arguments]) as process:
        while process.poll() is None and not (tmp_path / "progress.png").exists():
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    resumed = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert json.loads(resumed.stdout)["epochs"] == 6
    assert not list(tmp_path.glob(".*"))


def test_two_processes_share_a_run(painted, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 "
    launcher += f"--master-port {port} -m gangue_cli"
    done = subprocess.run(
        [sys.executable, *launcher.split(), *command(painted.root, tmp_path, 10)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert json.loads(done.stdout)["epochs"] == 10
    state = json.loads((tmp_path / "run.json").read_text())
    assert state["steps"] == 10 * 32 // (2 * 8)
    first, last = (check["losses"]["box"] for check in state["history"])
    assert last < first


def test_a_run_ends_when_time_is_up_or_nothing_is_gained(run, tmp_path):
    assert run(tmp_path / "timed", minutes=0.001, epochs=1000).steps < 4000
    stalled = run(tmp_path / "stalled", epochs=100, validations=400, patience=1)
    assert stalled.finished and stalled.steps < 100


def test_other_runs_are_never_overwritten(run, trained):
    before = (trained / BEST).read_bytes()
    with pytest.raises(UserError, match="differs in: epochs"):
        run(trained, epochs=31)
    with holding(trained), pytest.raises(UserError, match="Another run"):
        run(trained, epochs=30)
    assert run(trained, epochs=30).finished
    assert (trained / BEST).read_bytes() == before


@pytest.mark.parametrize("fault", ["not a number", "No space left"])
def test_a_fault_leaves_the_last_good_checkpoint(run, tmp_path, monkeypatch, fault):
    kept, real_losses = {}, learner.task_losses

    def fill_disk(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def spoilt_losses(*arguments):
        return {task: loss * torch.nan for task, loss in real_losses(*arguments).items()}

    def strike(state, progress):
        if state.steps == 4:
            kept.update({path: path.read_bytes() for path in tmp_path.glob("*.safetensors")})
            if fault == "not a number":
                monkeypatch.setattr(learner, "task_losses", spoilt_losses)
            else:
                monkeypatch.setattr(Path, "write_bytes", fill_disk)

    with pytest.raises(UserError, match=fault):
        run(tmp_path, strike, epochs=2)
    assert len(kept) == 2
    assert {path: path.read_bytes() for path in tmp_path.glob("*.safetensors")} == kept


def test_unusable_data_is_refused(painted, tmp_path):
    with pytest.raises(UserError, match="near-infrared"):
        starting_point(painted, SMALL, start="scratch", channels=4)
    root = write_painted_frames(tmp_path, ("coal", "gangue", "wood"))
    with pytest.raises(UserError, match="class 'wood'"):
        starting_point(load_dataset(root), SMALL, start="scratch")
    for labels in (root / "labels" / "val").iterdir():
        labels.write_text("")
    with pytest.raises(UserError, match="'val' split"):
        starting_point(load_dataset(root), SMALL, start="scratch")


def test_a_start_is_matched_by_class_name_and_channel(trained, tmp_path):
    real = load_dataset(
        write_painted_frames(tmp_path, ("Gangue", "wood"), nir=True, simulated=False)
    )
    start = starting_point(real, SMALL, start=str(trained), channels=4)
    image = torch.from_numpy(real.samples[0].load(4))[None]
    before = load_checkpoint(trained).network(image[..., :3])
    after = start.network.eval()(image)
    assert torch.allclose(after.boxes, before.boxes, atol=1e-2)
    assert torch.allclose(after.scores()[..., 0], before.scores()[..., 1], atol=1e-4)
    assert after.scores()[..., 1].max() < 0.02
    assert load_checkpoint(trained).record.simulation_only and not start.record.simulation_only


def test_a_model_that_saw_a_real_belt_stays_so(painted, tmp_path):
    real = load_dataset(write_painted_frames(tmp_path, simulated=False))
    starting_point(real, SMALL, start="scratch").save(tmp_path / BEST)
    assert not starting_point(painted, SMALL, start=str(tmp_path)).record.simulation_only


def test_the_shipped_checkpoint_is_the_default_start(painted):
    start = starting_point(painted, SMALL)
    shipped = load_checkpoint("belt")
    assert torch.equal(start.network.body.stem.conv.weight, shipped.network.body.stem.conv.weight)
    with pytest.raises(UserError, match="is a belt, not a yolov5s"):
        starting_point(painted, SMALL, "yolov5s", "belt")


def test_bad_checkpoints_are_named(trained, tmp_path):
    content, path = (trained / BEST).read_bytes(), tmp_path / "bad.safetensors"
    newer = content.replace(b'format_version\\":1', b'format_version\\":2')
    for bad, message in ((content[:-100], "damaged"), (b"", "damaged"), (newer, "format 2")):
        path.write_bytes(bad)
        with pytest.raises(UserError, match=message):
            load_checkpoint(path)


def test_a_compact_checkpoint_is_a_quarter_of_the_size_and_as_good(trained, painted, tmp_path):
    load_checkpoint(trained).save(tmp_path / BEST, compact=True)
    assert (tmp_path / BEST).stat().st_size < 0.28 * (trained / BEST).stat().st_size
    full, compact = (
        score_checkpoint(load_checkpoint(folder), painted.split("val")).map50_95
        for folder in (trained, tmp_path)
    )
    assert compact == pytest.approx(full, abs=0.02)
