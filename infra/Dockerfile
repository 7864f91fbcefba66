# From the repository's root: docker build --file infra/Dockerfile --tag viscoref:0.1.0 .
# On Linux, torch's wheels bring their own CUDA libraries, so this one image serves CPUs and GPUs.
FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.lock /source/
RUN pip install --no-cache-dir --requirement /source/requirements.lock
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && rm -rf /source

RUN useradd --create-home --uid 1000 viscoref
USER viscoref
WORKDIR /home/viscoref
CMD ["viscoref", "--help"]
