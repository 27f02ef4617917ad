# The builder's C library must be no newer than the runtime's, so change the two together.
ARG BUILDER_IMAGE=docker.io/library/rust:1.95-trixie
ARG RUNTIME_IMAGE=docker.io/library/debian:trixie-slim

FROM ${BUILDER_IMAGE} AS builder
# --no-default-features leaves out the embedded models.
ARG CARGO_FLAGS=
WORKDIR /build

# The dependencies alone, in a layer that lasts until the manifest or the lock file changes.
# Cargo refuses a manifest whose targets have no source, so those that the image does not need are dropped.
COPY Cargo.toml Cargo.lock ./
RUN awk '/^\[/ { unneeded = /^\[\[(bench|example|test)\]\]/ } !unneeded' Cargo.toml > Cargo.trimmed \
    && mv Cargo.trimmed Cargo.toml \
    && mkdir src && touch src/lib.rs && echo 'fn main() {}' > src/main.rs \
    && cargo build --release --locked ${CARGO_FLAGS} \
    && rm -r src

# COPY keeps the files' dates, and cargo would take the placeholders' build for the newer one.
COPY src src
RUN touch src/lib.rs src/main.rs \
    && cargo build --release --locked ${CARGO_FLAGS} \
    && strip -o /thinktwice target/release/thinktwice

FROM ${RUNTIME_IMAGE}
# Python runs the `tests` verifier. python3-minimal would lack much of the standard library.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ca-certificates python3 \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home --shell /usr/sbin/nologin thinktwice \
    && install -d -o thinktwice -g thinktwice /data
COPY LICENSE /usr/share/doc/thinktwice/copyright
COPY --from=builder /thinktwice /usr/local/bin/thinktwice

ENV THINKTWICE_LISTEN=0.0.0.0:8080 HF_HOME=/data/huggingface XDG_DATA_HOME=/data
# By number, so that Kubernetes' runAsNonRoot can tell.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8080

# Alive rather than ready: a first start may spend minutes fetching a model. Bash opens the socket, so no curl is needed.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/${THINKTWICE_LISTEN##*:} && printf 'GET /healthz HTTP/1.0\\r\\n\\r\\n' >&3 && read -r _ status _ <&3 && [ \"$status\" = 200 ]"]

ENTRYPOINT ["thinktwice"]
CMD ["serve"]
