"""The manual's batch scripts. test_no_kill.py has the one that recovers."""

import shutil

import pytest

from manual import EXAMPLES
from testbed import TESTS


@pytest.mark.parametrize("script", ["train.sbatch", "srun.sbatch"])
def test_each_gpu_gets_a_rank(slurm, script):
    shutil.copy(TESTS / "cluster/programs/describe.py", slurm.shared / "train.py")
    seen = slurm.sbatch_file(EXAMPLES / "slurm" / script).seen()
    assert [env["MPIBOOT_HOST"] for env in seen] == ["n1"] * 4 + ["n2"] * 4
