# ROCm's hipcc as Debian builds it: on Debian's LLVM, not on AMD's fork.
# The suite decides the version: bookworm has 5.2, trixie 5.7 and sid the newest.
#
#   docker build --build-arg SUITE=sid containers/rocm

ARG SUITE=sid
ARG BASE=debian:${SUITE}
FROM ${BASE}

# The linkers and the HIP API. gold is part of binutils in bookworm and a package of its own later.
RUN apt-get update \
 && optional=$(apt-cache search --names-only '^(binutils-gold|mold)$' | cut -d' ' -f1 | grep -xE 'binutils-gold|mold' || true) \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      binutils libc6-dev libamdhip64-dev ${optional} \
 && apt-get clean

# linkfarm and exported scripts take the drivers from these.
ENV CC=clang CXX=clang++ HIPCXX=hipcc

# Extra Debian packages, separated by spaces.
ARG PACKAGES=""
# C, C++ and OpenCL units go to the clang that hipcc itself drives.
RUN apt-get update \
 && version=$(apt-cache depends hipcc | sed -n 's/^ *Depends: clang-\([0-9][0-9]*\)$/\1/p' | head -n 1) \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      hipcc "lld-${version}" "llvm-${version}" ${PACKAGES} \
 && apt-get clean \
 && for tool in clang clang++ ld.lld; do ln -s "/usr/lib/llvm-${version}/bin/${tool}" "/usr/local/bin/${tool}"; done \
 && clang++ --version
