"""Prints the variables that the real horovodrun sets for each command line on stdin."""

import json
import sys

from horovod.runner import launch
from horovod.runner.common.util import config_parser

answers = []
for args in json.load(sys.stdin):
    sys.argv[1:] = args
    try:
        answers.append(config_parser.set_env_from_args({}, launch.parse_args()))
    except (SystemExit, ValueError):
        answers.append(None)
json.dump(answers, sys.stdout)
