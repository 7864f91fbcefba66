# From the repository's root: docker build --file infra/Dockerfile --tag viscoref:0.1.0 .
# On Linux, torch's wheels bring their own CUDA libraries, so this one image serves CPUs and GPUs.
FROM python:3.11-slim

# KubeRay's probes call wget, and Ray's cluster launcher needs the rest to set workers up from the head.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git wget openssh-client rsync \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.lock /source/
RUN pip install --no-cache-dir --requirement /source/requirements.lock boto3
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && rm -rf /source

RUN useradd --create-home --uid 1000 viscoref
USER viscoref
WORKDIR /home/viscoref
# Without this file a Ray head asks cloud metadata addresses which provider it runs on.
RUN echo '{}' > ray_bootstrap_config.yaml && mkdir .ray
ENV HOME=/home/viscoref RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
CMD ["viscoref", "--help"]
