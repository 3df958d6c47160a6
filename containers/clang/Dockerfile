# One version of clang with its own lld and LLVM tools, from Debian's packages.
#
#   docker build --build-arg SUITE=sid --build-arg VERSION=latest --build-arg HIP=yes containers/clang

ARG SUITE=sid
ARG BASE=debian:${SUITE}
FROM ${BASE}

# What every version in a suite shares: the linkers, the C++ library and the HIP API.
# gold is part of binutils in bookworm and a package of its own later.
RUN apt-get update \
 && optional=$(apt-cache search --names-only '^(binutils-gold|mold)$' | cut -d' ' -f1 | grep -xE 'binutils-gold|mold' || true) \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      binutils libc6-dev libamdhip64-dev ${optional} \
 && apt-get clean

# linkfarm and exported scripts take the drivers from these.
ENV CC=clang CXX=clang++ HIPCXX=hip-clang++
COPY hip-clang++ hip-compat.h /usr/local/share/hip-clang/

# VERSION is a major version such as 19, or "latest" for the newest in the suite. The package "clang" is
# Debian's default version, which lags behind that.
# HIP=yes adds what this clang needs to compile HIP. That takes the device libraries of sid.
# PACKAGES are extra Debian packages, separated by spaces.
ARG VERSION=latest HIP=no PACKAGES=""
RUN newest() { apt-cache search --names-only "^$1-[0-9]+\$" | cut -d' ' -f1 | grep -xE "$1-[0-9]+" | sort -V | tail -n 1; } \
 && apt-get update \
 && version=${VERSION} \
 && if [ "${version}" = latest ]; then version=$(newest clang | cut -d- -f2); fi \
 && hip="" \
 && if [ "${HIP}" = yes ]; then hip="clang-tools-${version} $(newest rocm-device-libs)"; fi \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      "clang-${version}" "lld-${version}" "llvm-${version}" ${hip} ${PACKAGES} \
 && apt-get clean \
 && for tool in clang clang++ ld.lld; do ln -s "/usr/lib/llvm-${version}/bin/${tool}" "/usr/local/bin/${tool}"; done \
 && if [ "${HIP}" = yes ]; then \
      ln -s "$(dirname "$(dpkg -L "$(newest rocm-device-libs)" | grep '/ocml.bc$')")" /usr/local/share/hip-clang/bitcode \
   && chmod -R a+rX /usr/local/share/hip-clang \
   && install -m 755 /usr/local/share/hip-clang/hip-clang++ /usr/local/bin/; \
    fi \
 && clang++ --version
