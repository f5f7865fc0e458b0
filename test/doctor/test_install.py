import json
import os
import subprocess
from pathlib import Path

from gangue_doctor.install import shared_memory_problems
from support.graph import GANGUE


def doctor_without(module, folder, *options):
    (folder / f"{module}.py").write_text("raise ImportError('built for another NumPy')")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [*GANGUE, "doctor", *options],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


def test_a_broken_library_is_named_without_a_traceback(tmp_path):
    finished = doctor_without("cv2", tmp_path)
    assert finished.returncode == 1
    assert "ImportError: built for another NumPy" in " ".join(finished.stdout.split())
    assert "Traceback" not in finished.stderr


def test_a_runtime_that_cannot_run_the_model_is_named(tmp_path):
    finished = doctor_without("openvino", tmp_path, "--install-only", "--json")
    (install,) = json.loads(finished.stdout)["sections"]
    assert install["problems"][0]["code"] == "model"
    assert "Install the Python package 'openvino'" in install["problems"][0]["message"]


def test_a_lack_of_shared_memory_is_named():
    (problem,) = shared_memory_problems(Path("/proc"))  # a file system without free space
    assert "has 0 MB free" in problem.message
