"""Short runs of the trials in tests/faults."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("trial", ["kills 8", "soak 600"])
def test_a_short_trial_passes(trial):
    done = subprocess.run([sys.executable, HERE.parent / "faults/drive.py", *trial.split()],
                          env=os.environ | {"PYTHONPATH": str(HERE)}, capture_output=True,
                          text=True, check=False)
    assert done.returncode == 0 and "passed" in done.stdout, done.stderr
