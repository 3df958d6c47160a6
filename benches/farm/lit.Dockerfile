# A toolchain's image with LLVM's test runner, which is Python and needs nothing else of its package.
# The package's layout differs between versions, so lit.py is a launcher of our own.
ARG BASE
FROM ${BASE}
WORKDIR /opt/lit
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3 \
 && apt-get download "$(apt-cache search --names-only '^llvm-[0-9]+-tools$' | cut -d' ' -f1 | sort -V | tail -n 1)" \
 && dpkg -x ./*.deb .
RUN package=$(dirname "$(find "$PWD" -path '*/lit/TestRunner.py' | head -n 1)") \
 && printf 'import sys\nsys.path.insert(0, "%s")\nfrom lit.main import main\nif __name__ == "__main__":\n    main()\n' \
      "$(dirname "$package")" > lit.py \
 && python3 -m compileall -q "$package" \
 && python3 lit.py --version
