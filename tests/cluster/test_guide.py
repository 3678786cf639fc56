"""The guide's commands for Slurm, taken from its page."""

import shutil
import sys
from pathlib import Path

from harness import BUILD, ROOT
from manual_pages import blocks_needing


def test_the_guides_commands(slurm):
    shutil.copy(ROOT / "tests/manual/quick_train.py", slurm.directory / "train.py")
    slurm.env["PATH"] = f"{BUILD}:{Path(sys.executable).parent}:{slurm.env['PATH']}"
    slurm.env["PYTHONPATH"] += f":{BUILD}/python"
    slurm.env["MASTER_ADDR"] = "alpha"
    for block in blocks_needing("slurm"):
        slurm.do("sh", "-ec", block.text)
        summary = slurm.json("show")
        assert summary["launch"]["merged"] and summary["exit_code"] == 0
        assert sorted(node["hostname"] for node in summary["nodes"]) == ["alpha", "beta"]
        assert [rank["steps"]["count"] for rank in summary["ranks"]] == [20, 20]
