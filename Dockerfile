# docker build -t inferwatch .                                  the server, built from source
# docker build -t inferwatch-runner --target runner .           the same with Docker's client, for a runner
# docker build -t inferwatch --target prebuilt .                the server, from a binary at ./inferwatch

# It needs curl and root certificates, and a C library no older than the builder's.
ARG RUNTIME_IMAGE=buildpack-deps:trixie-curl
ARG RUST_IMAGE=rust:1-trixie
ARG DOCKER_IMAGE=docker:cli

FROM ${RUNTIME_IMAGE} AS runtime
RUN echo 'inferwatch:x:10001:10001::/data:/usr/sbin/nologin' >>/etc/passwd \
    && echo 'inferwatch:x:10001:' >>/etc/group \
    && install -d -o 10001 -g 10001 -m 700 /data
USER 10001:10001
ENV PATH=/opt/inferwatch:/usr/local/bin:/usr/bin:/bin INFERWATCH_DATA_DIR=/data INFERWATCH_LISTEN=0.0.0.0:8080
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${INFERWATCH_LISTEN##*:}/readyz"
ENTRYPOINT ["inferwatch"]
CMD ["serve"]

# The brackets let the classic builder, which runs every stage on its way, pass here without that file.
FROM runtime AS prebuilt
COPY LICENSE inferwatc[h] /opt/inferwatch/

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin inferwatch

FROM ${DOCKER_IMAGE} AS docker

FROM runtime AS runner
COPY --from=docker /usr/local/bin/docker /usr/local/bin/
COPY --from=build /source/LICENSE /source/target/release/inferwatch /opt/inferwatch/
HEALTHCHECK --interval=30s --timeout=10s CMD ["docker", "version"]
CMD ["runner"]

FROM runtime AS server
COPY --from=build /source/LICENSE /source/target/release/inferwatch /opt/inferwatch/
