"""An ENTRYPOINT that runs the toolkit's `train` with no shell in between to swallow SIGTERM."""

import os

from sagemaker_training import environment, trainer

from .._locate import program


def main() -> None:
    # The shell script that this replaces also gives gethostname() the host's SageMaker name.
    helpers = os.path.dirname(program("lib/mpiboot/mpiboot-supervisor"))
    preloads = [os.environ.get("LD_PRELOAD"), os.path.join(helpers, "hostname.so")]
    os.environ["LD_PRELOAD"] = ":".join(filter(None, preloads))
    os.environ["MPIBOOT_HOSTNAME"] = environment.read_resource_config()["current_host"]
    trainer.train()


if __name__ == "__main__":
    main()
