FROM python:3.11-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends \
    pkg-config libssh2-1-dev libjansson-dev libssl-dev
COPY mpiboot /src/mpiboot
RUN pip install /src/mpiboot torch numpy
WORKDIR /app
COPY train.py .
