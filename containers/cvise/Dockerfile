# C-Vise, for `linkfarm reduce`. It holds no compiler: the farm builds each candidate in the toolchains' own images.

ARG SUITE=bookworm
ARG BASE=debian:${SUITE}
FROM ${BASE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends cvise \
 && apt-get clean \
 && cvise --version
