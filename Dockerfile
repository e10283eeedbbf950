# Two images from one build: --target webhook and --target collector.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --locked --release --package kollect-webhook --package kollect-collector \
    && mkdir /out \
    && cp target/release/kollect-webhook target/release/kollect-collector /out

FROM gcr.io/distroless/cc-debian12:nonroot AS webhook
COPY --from=build /out/kollect-webhook /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/kollect-webhook"]

# Git sinks run git and ssh. ssh exits unless its uid has an entry in /etc/passwd, and tini reaps
# the helpers of a git that ran past its deadline.
FROM docker.io/library/debian:bookworm-slim AS collector
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 kollect \
    && useradd --uid 65532 --gid 65532 --no-log-init --no-create-home --home-dir /tmp kollect
COPY --from=build /out/kollect-collector /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/kollect-collector"]
