# docker build -f deploy/Dockerfile -t research-forge .
# One image for the web process, the workers and the broker.
ARG BASE=python:3.13-slim
FROM $BASE AS system
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git git-lfs libseccomp2 \
 && rm -r /var/lib/apt/lists

FROM system AS build
RUN python3 -m pip install --no-cache-dir --target /opt/uv uv
ENV PATH=/opt/uv/bin:$PATH UV_PROJECT_ENVIRONMENT=/opt/forge UV_LINK_MODE=copy
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra s3 --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra s3 --no-editable

FROM system
COPY --from=build /opt/forge /opt/forge
RUN groupadd --gid 10000 forge \
 && useradd --uid 10000 --gid forge --home-dir /var/lib/forge forge \
 && install -d -o forge -g forge -m 700 /var/lib/forge \
 && install -d /srv/forge \
 && install -d -g forge -m 750 /run/forge-broker
ENV PATH=/opt/forge/bin:$PATH FORGE_HOME=/var/lib/forge FORGE_LOG_FORMAT=json
USER forge
# The API and the pages may name what lies here, and nothing else of this machine.
WORKDIR /srv/forge
EXPOSE 8000
CMD ["forge", "serve", "--host", "0.0.0.0", "--no-workers"]
