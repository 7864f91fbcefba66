# From the repository's root: docker build --file infra/Dockerfile --tag viscoref:0.1.0 .
# On Linux, torch's wheels bring their own CUDA libraries, so this one image serves CPUs and GPUs.
FROM python:3.11-slim AS base

# viscoref switches torch's Triton kernels off. The C compiler is for a user's own model that wants them.
# KubeRay's probes call wget, and Ray's cluster launcher needs ssh and rsync to set workers up from the head.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev git wget openssh-client rsync \
    && rm -rf /var/lib/apt/lists/* \
    && echo '#include <Python.h>' | gcc -fsyntax-only $(python3-config --includes) -x c -

# GKE mounts NVIDIA's driver here, and doesn't tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin

COPY requirements.lock /source/
RUN pip install --no-cache-dir --requirement /source/requirements.lock boto3 'dvc-gs>=3,<4'
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && rm -rf /source

# With `--target beam`: a worker for Flink or Dataflow, which start it through Beam's own program.
# It stays root, as Beam's images do, because runners mount folders that only root can write to.
FROM base AS beam
COPY --from=apache/beam_python3.11_sdk:2.78.0 /opt/apache/beam /opt/apache/beam
# For Dataflow. It isn't in the lock, because it needs older versions of some libraries.
RUN pip install --no-cache-dir 'apache-beam[gcp]==2.78.0'
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
ENTRYPOINT ["/opt/apache/beam/boot"]

FROM base
RUN useradd --create-home --uid 1000 viscoref
USER viscoref
WORKDIR /home/viscoref
# Without this file a Ray head asks cloud metadata addresses which provider it runs on.
RUN echo '{}' > ray_bootstrap_config.yaml && mkdir .ray
ENV HOME=/home/viscoref RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
CMD ["viscoref", "--help"]
