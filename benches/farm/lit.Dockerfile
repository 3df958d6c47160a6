# A toolchain's image with LLVM's test runner, which is Python and needs nothing else of its package.
ARG BASE
FROM ${BASE}
WORKDIR /opt/lit
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3 \
 && apt-get download "$(apt-cache search --names-only '^llvm-[0-9]+-tools$' | cut -d' ' -f1 | sort -V | tail -n 1)" \
 && dpkg -x ./*.deb . \
 && ln -s "$(find "$PWD" -name lit.py -type f | head -n 1)" lit.py \
 && python3 -m compileall -q "$(dirname "$(readlink lit.py)")/lit"
