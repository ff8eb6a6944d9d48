"""The manual's configuration, given to the real ModelTrainer on a host with no route out."""

from images import ON_HOSTS, with_package
from manual import blocks

# ModelTrainer's constructor asks AWS for defaults, so it is not called.
CHECK = """
import os, tempfile
from pydantic import TypeAdapter
from sagemaker.train.configs import SourceCode
from sagemaker.train.model_trainer import ModelTrainer

field = ModelTrainer.model_fields["distributed"].annotation
assert TypeAdapter(field).validate_python(distributed) is distributed
channels = ModelTrainer.model_fields["input_data_config"].annotation
assert TypeAdapter(channels).validate_python([secret])[0].channel_name == "mpiboot"
assert distributed.driver_script in os.listdir(distributed.driver_dir)

trainer, folder = object.__new__(ModelTrainer), tempfile.TemporaryDirectory()
trainer._prepare_train_script(folder, SourceCode(entry_script="train.py"), distributed)
trainer._write_distributed_json(folder, distributed)
for name in os.listdir(folder.name):
    print(open(os.path.join(folder.name, name)).read())
"""


def test_model_trainer_takes_the_driver(testbed):
    (host,) = with_package(testbed.add("a"), f"{ON_HOSTS}/sdk")
    code = blocks("sagemaker.md", "python")[1] + CHECK
    written = host.run("python3", "-c", code, env={"AWS_DEFAULT_REGION": "us-east-1"}).out
    assert "distributed_drivers/mpiboot_driver.py" in written
    assert '{"process_count_per_node": 2, "mpi_additional_options": ["-x", "SEED=7"]}' in written
