# shellcheck shell=sh
# What a worker's shell is told first. Then it reads each step as more commands: see request.rs.
# A fork costs a good part of a small compile, so most steps take three: the command, cat and rm.
# Each write wakes three processes on its way, so there are few of those too.
#
# Every reply is cut into parts by $mark, which is new for each request and which no step can learn.
# shellcheck disable=SC2154 # $mark is set by each request.
# shellcheck disable=SC3045,SC3067 # dash, bash and busybox all have these options of ulimit and test.

export LC_ALL=C TMPDIR=/linkfarm/tmp HOME=/linkfarm/tmp
umask 022
ulimit -c 0
cd /linkfarm/work || exit

# For the toolchain's side only. A small compile spends a fifth of its time on page faults.
use_huge_pages() {
    export GLIBC_TUNABLES="glibc.malloc.hugetlb=1${GLIBC_TUNABLES:+:$GLIBC_TUNABLES}"
}

# The ids of the resident programs, and the library that hands work to them. See resident/mod.rs.
residents=
client=

# keep_resident PROGRAM...: its sources are in the working folder. It does nothing if any part fails.
keep_resident() {
    folder=/linkfarm/resident
    for program; do
        shift
        if [ -x "$program" ]; then set -- "$@" "$program"; fi
    done
    [ $# != 0 ] && mkdir -m 700 $folder || return
    for part in client server; do
        "${CC:-cc}" -shared -fPIC -Wl,-z,defs -DFOLDER="\"$folder\"" $part.c -o $folder/$part.so || return
    done
    # The loader only complains of a library that is for another CPU, as a cross compiler's is.
    [ -z "$(LD_AUDIT=$folder/client.so sh -c : 2>&1)" ] || return
    for program; do
        LD_PRELOAD=$folder/server.so "$program" &
        residents="$residents $!"
    done
    client=$folder/client.so
}

# Whether a process of this user is left that is neither this shell nor a resident program.
has_stragglers() {
    for process in /proc/[0-9]*; do
        case " $$ $residents " in
        *" ${process#/proc/} "*) ;;
        *) kill -s 0 "${process#/proc/}" && return ;;
        esac
    done
    return 1
}

# On both streams, because they reach linkfarm in no fixed order.
mark() {
    printf %s "$mark"
    printf %s "$mark" >&2
}

# counter NAME FILE...: sets $count to the number beside NAME in the first of the cgroup's files that exists.
counter() {
    wanted=$1 count=0
    shift
    for file; do
        [ -r "/sys/fs/cgroup/$file" ] || continue
        while read -r name value; do
            [ "$name" = "$wanted" ] && count=$value
        done <"/sys/fs/cgroup/$file"
        break
    done
}

# Prints what a program could change for the next one, other than files and processes.
surroundings() {
    ulimit -a
    for table in /proc/sysvipc/*; do
        [ -r "$table" ] && { read -r _ && read -r _ && echo "$table"; } <"$table"
    done
}

# run BLOCKS [NAME=VALUE]... -- COMMAND...
run() {
    mark
    # The shell's own "Segmentation fault" is no part of the command's output.
    {
        (
            ulimit -f "$1"
            exec 2>&3 3>&-
            shift
            [ -z "$client" ] || export LD_AUDIT="$client"
            while [ "$1" != -- ]; do
                export "${1?}"
                shift
            done
            shift
            exec "$@"
        ) </dev/null
        status=$?
        # This kills every process of the user but the shell itself, and so the resident programs too.
        if [ -z "$residents" ] || has_stragglers; then
            kill -s KILL -- -1
            residents=
        fi
    } 3>&2 2>/dev/null
    printf %s "$mark" >&2
}

# reply FILE...: how the command ended, the names of those that are plain files, and their contents.
reply() {
    counter oom_kill memory.events memory/memory.oom_control
    kills=$count
    counter max pids.events pids/pids.events
    for file; do
        shift
        if [ -f "$file" ] && [ ! -h "$file" ]; then set -- "$@" "$file"; fi
    done
    format='%s%s\000%s\000%s\000'
    for file; do format=$format'%s\000'; done
    # shellcheck disable=SC2059 # It holds nothing but conversions.
    printf "$format%s" "$mark" "$status" "$kills" "$count" "$@" "$mark"
    for file; do
        shift
        set -- "$@" "$file" "$TMPDIR/$mark"
    done
    [ $# = 0 ] || { printf %s "$mark" >"$TMPDIR/$mark" && cat "$@"; } || exit
}

# clear FOLDER...: removes all of this user's files from the folders, or ends the worker.
clear() {
    for folder; do
        shift
        for file in "$folder"/* "$folder"/.*; do
            case $file in */. | */..) continue ;; esac
            if [ -h "$file" ] || [ -O "$file" ]; then set -- "$@" "$file"; fi
        done
    done
    [ $# = 0 ] || rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" 2>/dev/null; rm -rf "$@"; } || exit
}
