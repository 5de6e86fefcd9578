FROM debian:trixie-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
COPY . /src
RUN python3 -m venv --without-pip /opt/loremesh \
    && pip --python /opt/loremesh/bin/python install --no-cache-dir -c /src/constraints.txt /src

FROM base
COPY --from=build /opt/loremesh /opt/loremesh
COPY docker/entrypoint.sh /opt/loremesh/bin/entrypoint
# A new named volume takes its owner and mode from these folders.
RUN useradd --uid 1000 --user-group --home-dir /data loremesh \
    && install -d -o loremesh -g loremesh -m 700 /data /pairing \
    && chmod 755 /opt/loremesh/bin/entrypoint
ENV PATH=/opt/loremesh/bin:$PATH HOME=/data LOREMESH_HOME=/data/node
USER 1000:1000
VOLUME /data
EXPOSE 7466/tcp 5353/udp
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["loremesh", "status"]
ENTRYPOINT ["tini", "--", "entrypoint"]
CMD ["up"]
