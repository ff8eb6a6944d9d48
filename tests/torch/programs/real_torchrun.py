"""Runs the real torchrun on each of some lines, in one process since PyTorch is slow to import.

Its argument is a JSON list of [folder, variables, words]. Each line's output goes to files in its
folder. With no argument, it prints the flags that torchrun's parser has.
"""

import json
import os
import sys

from torch.distributed import run


def run_line(folder, variables, words):
    os.chdir(folder)
    os.environ.update(variables)
    for fd, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND), fd)
    try:
        run.main(words)
    finally:
        sys.stdout.flush()
        os._exit(0)


if len(sys.argv) == 1:
    actions = run.get_args_parser()._actions
    print(json.dumps({flag: each.nargs != 0 for each in actions for flag in each.option_strings}))
elif __name__ == "__main__":  # --run-path imports this file in each rank
    for line in json.loads(sys.argv[1]):
        if os.fork() == 0:
            run_line(*line)
        os.wait()
