FROM python:3.11-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY mpiboot /src/mpiboot
RUN make -C /src/mpiboot deps install && pip install torch numpy
COPY train.py /opt/ml/code/
ENV SAGEMAKER_PROGRAM=train.py
ENV MPIBOOT_SECRET_FILE=/opt/ml/input/data/mpiboot/secret
ENTRYPOINT ["mpiboot"]
