#!/bin/sh
# Finds a toolchain's drivers and tools, and prints one key=value for each fact.
# Usage: probe.sh facts|identity CC CXX HIP, where any of the three may be empty.
mode=$1 cc=$2 cxx=$3 hip=$4

has() { command -v "$1" >/dev/null 2>&1; }
say() { printf '%s=%s\n' "$1" "$2"; }
first() { for tool; do has "$tool" && printf '%s' "$tool" && return; done; }
# The driver for the other language: sed script $2 on the name $1, or else on the file behind that name.
partner() {
    for name in "$1" "$(readlink -f "$(command -v "$1")" 2>/dev/null)"; do
        other=$(printf '%s' "$name" | sed -E "$2")
        [ "$other" != "$name" ] && has "$other" && printf '%s' "$other" && return
    done
}
fail() { say error "$1" && exit 0; }
macros() { "$1" -dM -E -x "$2" /dev/null | sed -En "s/^#define __(clang_[a-z]*|GNUC[A-Z_]*)__ /$3\\1=/p"; }
# Many compilers define __GNUC__. Some add a macro of their own, and only gcc has its copyright or specs.
imitates_gcc() {
    defined=$("$1" -dM -E -x c /dev/null 2>/dev/null)
    case $defined in
    *'__clang_major__ '*) false ;;
    *'__NVCOMPILER '* | *'__PGI '* | *'__INTEL_COMPILER '* | *'__EDG__ '* | *'_CRAYC '*) true ;;
    *'__GNUC__ '*) ! "$1" --version | grep -q 'Free Software Foundation' && ! "$1" -dumpspecs 2>/dev/null | grep -q '^\*cc1:' ;;
    *) false ;;
    esac
}
includes() (
    unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH
    LC_ALL=C "$1" -E -v -x "$2" /dev/null 2>&1 | sed -n '/search starts here/,/^End of search/s/^ //p' | tr '\n' :
)

if [ -z "$cc$cxx" ]; then
    cc=${CC-} cxx=${CXX-} hip=${hip:-$(first "${HIPCXX-}")}
fi
[ -n "$cxx" ] || cxx=$(partner "$cc" 's,gcc([^/]*)$,g++\1,; t; s,clang([^/]*)$,clang++\1,; t; s,mpicc([^/]*)$,mpicxx\1,; t; s,ic([cx])$,icp\1,; t; s,(^|[/-])cc$,\1c++,')
[ -n "$cxx" ] || only_cc=$cc
[ -n "$cxx" ] || cxx=${cc:-$(first c++ g++ clang++ hipcc)}
for tool in "${cxx:-c++}" "${cc:-$cxx}" "${hip:-$cxx}"; do
    has "$tool" || fail "$tool is not installed"
done

# Without a GPU's name, hipcc asks the hardware for one.
version() { "$1" --offload-arch=gfx906 --version 2>/dev/null || "$1" --version; }
home() { version "$1" | sed -n 's/^InstalledDir: //p'; }
major_of() { version "$1" | sed -n 's/.*clang version \([0-9]*\).*/\1/p'; }
if version "$cxx" | grep -q '^HIP version'; then
    # hipcc may treat any source as HIP, so the other languages go to the clang that it drives.
    hip=${hip:-$cxx}
    [ "$cc" != "$cxx" ] || cc=
    major=$(major_of "$cxx")
    cxx=$(home "$cxx")/clang++
    # In /usr/bin the plain name may belong to another version.
    [ "$(major_of "$cxx" 2>/dev/null)" = "$major" ] || ! has "$cxx-$major" || cxx=$cxx-$major
fi
[ -n "$cc" ] || cc=$(partner "$cxx" 's,clang\+\+([^/]*)$,clang\1,; t; s,g\+\+([^/]*)$,gcc\1,; t; s,mpic(xx|\+\+)([^/]*)$,mpicc\2,; t; s,icp([cx])$,ic\1,; t; s,(^|[/-])c\+\+$,\1cc,')
cc=${cc:-$cxx}

if [ "$mode" = identity ]; then
    # A toolchain on the host changes when one of its programs, headers or libraries does.
    {
        for tool in "$cc" "$cxx" "$hip" as ar ld ld.bfd ld.gold ld.lld ld.mold llvm-dis llvm-link opt \
            "$("$cc" -print-prog-name=cc1)" "$("$cxx" -print-prog-name=cc1plus)" "$("$cxx" -print-prog-name=llvm-dis)"; do
            command -v "$tool"
        done
        for library in libstdc++.so libc.so.6 libgcc.a crt1.o libamdhip64.so; do
            "$cxx" -print-file-name="$library"
        done
        "$cxx" -E -v -x c++ /dev/null 2>&1 | sed -n '/search starts here/,/^End of search/s/^ //p'
        echo /var/lib/dpkg/status
    } | sort -u | while IFS= read -r path; do
        find -H "$path" ! -type d -printf '%p %s %T@\n' 2>/dev/null
    done | sort | cksum
    env | grep -E '^(PATH|CPATH|C_INCLUDE_PATH|CPLUS_INCLUDE_PATH|(LD_)?LIBRARY_PATH|COMPILER_PATH|GCC_EXEC_PREFIX|(ROCM|HIP)[A-Z_]*)=' | sort
    "$cxx" --version
    exit 0
fi

say cc "$cc"
say cxx "$cxx"
[ "$cxx" != "${only_cc-}" ] || "$cxx" -Wl,inputs -### 2>&1 | grep -Eq -- '-l(std)?c\+\+' || say no_cxx_driver yes
say banner "$("$cxx" --version | head -n 1)"
say triple "$("$cxx" -dumpmachine)"
macros "$cxx" c++ ""
macros "$cc" c cc_
say includes "$(includes "$cxx" c++)$(includes "$cc" c)"

clang=$hip
if macros "$cxx" c++ "" | grep -q '^clang_major'; then
    clang=$cxx
    hip=${hip:-$cxx}
else
    ! imitates_gcc "$cxx" || fail "$cxx defines the macros of gcc, and is neither gcc nor clang"
    say archiver "$(first "$(printf '%s' "$cc" | sed -E 's,gcc([^/]*)$,gcc-ar\1,')" | grep gcc-ar)"
fi
if [ -n "$hip" ]; then
    say hip "$hip"
    say hip_version "$(version "$hip" | sed -n 's/^HIP version: *//p')"
    say hip_clang "$(version "$hip" | sed -n 's/.*clang version \([0-9]*\).*/\1/p')"
    "$hip" --offload-arch=gfx906 -c -x hip /dev/null -### 2>&1 | grep -q clang-linker-wrapper && say links_device_code yes
    major=$(major_of "$clang")
    # The folder that clang says it is in may be /usr/bin, where the plain names belong to another version.
    folder=$(dirname "$(readlink -f "$(first "$(home "$clang")/clang-$major" "$(home "$clang")/clang")")")
    for tool in llvm-dis llvm-link llvm-nm llvm-ar opt; do
        say "$tool" "$(first "$folder/$tool" "$tool-$major")"
    done
fi
# shellcheck disable=SC2016 # These are dpkg's fields.
! has dpkg-query || dpkg-query -W -f '${db:Status-Abbrev}package:${Package}=${Version}\n' | sed -n 's/^ii *//p'
