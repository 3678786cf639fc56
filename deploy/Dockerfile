# From the top of the repository: docker build -f deploy/Dockerfile -t gputime:0.1.0 .
# Debian keeps only the newest version of a package, so pinning one would break the build.
# hadolint global ignore=DL3008

FROM debian:12-slim AS build
# npm fetches the dashboard's chart library.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates cmake gcc libc6-dev make npm \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY CMakeLists.txt CMakeLists.txt
COPY cmake cmake
COPY include include
COPY lib lib
COPY python python
COPY src src
COPY web web
RUN cmake -S . -B out -DGPUTIME_UPLOT=EMBED \
    && cmake --build out -j "$(nproc)" \
    && cmake --install out --prefix /staged

FROM debian:12-slim
# Only --cloudwatch and --otlp load these.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libcurl4 libssl3 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/lib/gputime
COPY --from=build /staged /usr/local

# NVIDIA's container runtime then mounts the host's NVML, and shows every GPU.
ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=utility \
    GPUTIME_DIR=/var/lib/gputime
USER 65532:65532
EXPOSE 8050
ENTRYPOINT ["gputime"]
CMD ["serve", "--host", "0.0.0.0"]
