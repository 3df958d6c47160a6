# One version of gcc, from Debian's packages.
#
#   docker build --build-arg SUITE=bookworm --build-arg VERSION=11 containers/gcc

ARG SUITE=bookworm
ARG BASE=debian:${SUITE}
FROM ${BASE}

# What every version in a suite shares: the linkers, and the HIP API for host code that calls it.
# gold is part of binutils in bookworm and a package of its own later.
RUN apt-get update \
 && optional=$(apt-cache search --names-only '^(binutils-gold|mold)$' | cut -d' ' -f1 | grep -xE 'binutils-gold|mold' || true) \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      binutils libc6-dev lld libamdhip64-dev ${optional} \
 && apt-get clean

# linkfarm and exported scripts take the drivers from these.
ENV CC=gcc CXX=g++

# VERSION is a major version such as 12, or "snapshot" for Debian's build of gcc's main branch.
# PACKAGES are extra Debian packages, separated by spaces.
ARG VERSION=12 PACKAGES=""
RUN if [ "${VERSION}" = snapshot ]; \
    then compiler=gcc-snapshot prefix=/usr/lib/gcc-snapshot/bin suffix=""; \
    else compiler=g++-${VERSION} prefix=/usr/bin suffix=-${VERSION}; \
    fi \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${compiler} ${PACKAGES} \
 && apt-get clean \
 && for tool in gcc g++ gcc-ar; do ln -s "${prefix}/${tool}${suffix}" "/usr/local/bin/${tool}"; done \
 && g++ --version
