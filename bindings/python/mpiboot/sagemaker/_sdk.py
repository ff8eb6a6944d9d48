"""For the machine that submits a job with the SageMaker SDK's ModelTrainer."""

import os

try:
    from sagemaker.train.distributed import MPI
except ImportError:  # version 2 of the SDK
    from sagemaker.modules.distributed import MPI


class MPIBoot(MPI):  # type: ignore[misc]
    """Takes the place of the SDK's MPI, and has the same fields."""

    @property
    def driver_dir(self) -> str:
        return os.path.join(os.path.dirname(os.path.abspath(__file__)), "driver")

    @property
    def driver_script(self) -> str:
        return "mpiboot_driver.py"
