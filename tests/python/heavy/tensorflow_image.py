"""The module of AWS's TensorFlow images still does its work when mpiboot calls it."""

import json

from images import DESCRIBE, ON_HOSTS, Dockerfile, seen_by, training_job


def run(testbed, **hyperparameters):
    hosts = training_job(testbed, 2, DESCRIBE, sagemaker_program="train.py", **hyperparameters)
    commands = Dockerfile("toolkit").start(hosts, PYTHONPATH=f"{ON_HOSTS}/tensorflow-image")
    return [seen_by(command) for command in commands]


def test_a_tuning_trial_gets_its_own_model_dir(testbed):
    tuning = {"_tuning_objective_metric": "loss", "model_dir": "/models"}
    leader, _ = run(testbed, sagemaker_mpi_enabled=True, **tuning)
    assert [rank["args"] for rank in leader] == [["--model_dir", "/models/example-job/model"]] * 2
    assert all("MPIBOOT_ATTEMPT" in rank["env"] for rank in leader)


def test_a_job_that_is_not_mpi_gets_tf_config(testbed):
    seen = run(testbed, sagemaker_multi_worker_mirrored_strategy_enabled=True)
    assert [json.loads(own["env"]["TF_CONFIG"])["task"]["index"] for (own,) in seen] == [0, 1]
