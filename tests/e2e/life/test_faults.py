"""Short runs of the trials in tests/faults."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parents[1]
sys.path.insert(0, str(HERE.parent / "faults"))

import soak  # noqa: E402


# Four of these plain histories change a file again after a round trip, which once lost its content.
@pytest.mark.parametrize("trial", ["kills 8", "soak 600", "histories 24",
                                   "plain-histories 16 --seed 35"])
def test_a_short_trial_passes(trial):
    done = subprocess.run([sys.executable, HERE.parent / "faults/drive.py", *trial.split()],
                          env=os.environ | {"PYTHONPATH": str(HERE)}, capture_output=True,
                          text=True, check=False)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout + done.stderr


def test_the_soak_tells_a_slow_leak_from_spares_that_come_and_go():
    assert soak.has_grown([20 + sample // 4 for sample in range(soak.SAMPLES)], 0)
    assert not soak.has_grown([20 + sample % 3 for sample in range(soak.SAMPLES)], 0)


def test_the_memory_of_large_diffs_is_given_back(zuno):
    session = zuno.session()
    pid = session.api.get("/api/daemon")["pid"]
    before = soak.measure(pid)
    if "KiB" not in before:
        pytest.skip("the sanitizer holds on to freed memory")
    for number in range(12):
        result = session.tool("write", filePath="file", content=f"{number}\n" * 1500)
        assert result["status"] == "completed"
    assert soak.measure(pid)["KiB"] - before["KiB"] < 8 << 10
