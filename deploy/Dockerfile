# From the repository's root: docker build -f deploy/Dockerfile -t dapr-redisstream:0.2.0 .
# scripts/check-package runs the first stage too, so keep each of its instructions on one line.
FROM debian:12 AS build
WORKDIR /src
COPY scripts/packages scripts/packages/
RUN apt-get update && cat scripts/packages/build.txt scripts/packages/package.txt | xargs apt-get install -y --no-install-recommends
COPY CMakeLists.txt CMakePresets.json LICENSE ./
COPY cmake cmake/
COPY proto proto/
COPY redisstream redisstream/
COPY component component/
RUN cmake --preset release -DBUILD_TESTING=OFF
RUN cmake --build --preset release -j "$(nproc)"
COPY scripts/lib.sh scripts/package scripts/
RUN DAPR_REDISSTREAM=build/release/dapr-redisstream scripts/package -o /package root

FROM scratch
COPY --from=build /package/root /
ENV PATH=/usr/bin SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
# The user that daprd runs as.
USER 65532:65532
ENTRYPOINT ["dapr-redisstream"]
