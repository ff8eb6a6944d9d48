"""The manual's complete SageMaker job. Test hosts stand for its instances."""

import json

from images import DESCRIBE, Dockerfile, configure, seen_by, succeeded, training_job
from manual import EXAMPLES

REQUEST = (EXAMPLES / "sagemaker/job.json").read_text()
VALIDATE = """import json, sys
from botocore import session, validate
operation = session.Session().get_service_model("sagemaker").operation_model("CreateTrainingJob")
validate.validate_parameters(json.load(sys.stdin), operation.input_shape)"""


def test_the_request_fits_sagemakers_api(python):
    python(VALIDATE, stdin=REQUEST.encode()).expect(0)
    misspelt = REQUEST.replace("InstanceCount", "Instances")
    assert "Unknown parameter" in python(VALIDATE, stdin=misspelt.encode()).expect(1).err


def test_the_job_runs_a_rank_for_each_gpu(testbed):
    request = json.loads(REQUEST)
    image = Dockerfile("own image")
    (channel,) = request["InputDataConfig"]
    assert f"/data/{channel['ChannelName']}/" in image.env["MPIBOOT_SECRET_FILE"]

    hosts = training_job(testbed, request["ResourceConfig"]["InstanceCount"], DESCRIBE)
    for host in hosts:
        configure(host, "hyperparameters", request["HyperParameters"])
        host.add_gpus(2)
    leader, worker = map(seen_by, image.start(hosts))
    assert [rank["hostname"] for rank in leader] == ["algo-1", "algo-1", "algo-2", "algo-2"]
    assert leader[0]["args"] == ["--checkpoint", "/opt/ml/model/train.pt", "--steps", "60"]
    assert not worker and all(map(succeeded, hosts))
