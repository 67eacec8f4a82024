# docker build -f deploy/Dockerfile -t research-forge .
# One image for the web process, the workers and the broker.
ARG BASE=python:3.13-slim
FROM $BASE AS system
# Forge copies the compiler into environments whose packages exist only as source.
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    ca-certificates g++ git git-lfs libseccomp2 make openssh-client \
 && rm -r /var/lib/apt/lists

FROM system AS build
RUN python3 -m pip install --no-cache-dir --target /opt/uv uv
ENV PATH=/opt/uv/bin:$PATH UV_PROJECT_ENVIRONMENT=/opt/forge UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra s3 --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra s3 --no-editable

FROM system
COPY --from=build /opt/forge /opt/forge
# Numbers that neither Debian nor systemd gives out, so that no person on the host has them.
RUN groupadd --gid 65520 forge \
 && useradd --no-log-init --uid 65520 --gid forge --home-dir /var/lib/forge forge \
 && useradd --no-log-init --uid 65521 --gid forge --home-dir /nonexistent forge-broker \
 && install -d -o forge -g forge -m 700 /var/lib/forge \
 && install -d /srv/forge \
 && install -d -o forge-broker -g forge -m 750 /run/forge-broker
ENV PATH=/opt/forge/bin:$PATH FORGE_HOME=/var/lib/forge FORGE_LOG_FORMAT=json
USER forge
# The API and the pages may name what lies here, and nothing else of this machine.
WORKDIR /srv/forge
EXPOSE 8000
CMD ["forge", "serve", "--host", "0.0.0.0", "--no-workers"]
