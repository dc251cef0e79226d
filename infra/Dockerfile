# Build from the repository's root: docker build -f infra/Dockerfile .

# SeaweedFS, in the build that the integration tests run.
FROM mambaorg/micromamba:2.3.2 AS s3
RUN micromamba install --yes --name base --channel conda-forge seaweedfs=4.18 curl \
    && micromamba clean --all --yes
COPY infra/policies /setup/policies
COPY infra/start-s3.sh /setup/
# A new volume takes its owner from this folder.
USER 0
RUN install -d -o 10001 -g 10001 /data /home/s3
USER 10001:10001
ENV HOME=/home/s3 PATH=/opt/conda/bin:$PATH
ENTRYPOINT []

FROM python:3.14-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/wearline \
    && /opt/wearline/bin/pip install --no-cache-dir --constraint constraints.txt ".[dask,formats]"

# One image for the Prefect server, the worker, the dashboard and Dask, so that their versions cannot differ.
FROM python:3.14-slim-bookworm AS wearline
# LightGBM needs OpenMP. Debian keeps only its latest build of a package, so a pinned version would stop installing.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 --user-group wearline
COPY --from=build /opt/wearline /opt/wearline
COPY infra/keep_bucket.py infra/lifecycle.json /setup/
WORKDIR /app
USER 10001:10001
ENV PATH=/opt/wearline/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    WEARLINE_WORKSPACE=/workspace \
    NUMBA_CACHE_DIR=/home/wearline/numba \
    PREFECT_HOME=/home/wearline/prefect \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/wearline/ui \
    DO_NOT_TRACK=1 \
    GX_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS=false
CMD ["wearline", "--help"]
