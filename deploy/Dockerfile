# One image for every agent, the dashboard and the CLI: docker build -f deploy/Dockerfile -t covey .
# Commands run with the executor's toolchains, so build its image FROM this one and add yours.
FROM python:3.13-slim AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/covey && /opt/covey/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/covey/bin/pip install --no-cache-dir -c requirements.txt '.[otel]'

FROM python:3.13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/covey --create-home covey
COPY --from=build /opt/covey /opt/covey
COPY deploy/compose-init.sh /usr/local/bin/
RUN ln -s /opt/covey/bin/covey /usr/local/bin/covey
# State is in /var/lib/covey. credentials.json and config.toml are mounted in /run/covey.
ENV XDG_STATE_HOME=/var/lib XDG_CONFIG_HOME=/run COVEY_CREDENTIALS=/run/covey/credentials.json
USER 10001
VOLUME /var/lib/covey
WORKDIR /var/lib/covey
ENTRYPOINT ["covey"]
