"""Prints the real toolkit's command for each case on stdin. It starts nothing."""

import contextlib
import json
import os
import sys

from sagemaker_training import environment, mpi, process, runner

process.ProcessRunner._create_command = lambda _: ["program"]
base = dict(os.environ)
commands = []
for case in json.load(sys.stdin):
    os.environ.clear()
    os.environ.update({**base, **case["env"]})
    for name, content in case["files"].items():
        with open(os.path.join(environment.input_config_dir, name), "w") as file:
            json.dump(content, file)
    env = environment.Environment()
    os.environ.update(env.to_env_vars())  # as it does before it runs the program
    variables = {"SM_TRAINING_ENV": os.environ["SM_TRAINING_ENV"]}
    kind = runner.SMDataParallelRunnerType if case["smddp"] else runner.MPIRunnerType
    with contextlib.redirect_stdout(sys.stderr):
        command = runner.get(kind, "program", ["-"], variables)._create_command()
    commands.append(command + ["program"] * case["smddp"])  # which that runner adds later
json.dump({"shim": mpi.getfile(mpi.gethostname), "commands": commands}, sys.stdout)
