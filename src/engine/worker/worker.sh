# shellcheck shell=sh
# What a worker's shell is told first. Then it reads each step as more commands: see request.rs.
# A fork costs a good part of a small compile, so a step takes three: the command, cat and rm.
#
# Every reply is cut into parts by $mark, which is new for each step and which no step can learn.
# shellcheck disable=SC2154 # $mark is set by each request.

export LC_ALL=C TMPDIR=/linkfarm/tmp HOME=/linkfarm/tmp
umask 022
cd /linkfarm/work || exit

# On both streams, because they reach linkfarm in no fixed order.
mark() {
    printf %s "$mark"
    printf %s "$mark" >&2
}

# counter NAME FILE...: prints the number beside NAME in the first of the cgroup's files that exists.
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
    printf '%s\000' "$count"
}

# run BLOCKS [NAME=VALUE]... -- COMMAND...
run() {
    mark
    # The shell's own "Segmentation fault" is no part of the command's output.
    {
        (
            # shellcheck disable=SC3045 # dash, bash and busybox all have it.
            ulimit -c 0
            ulimit -f "$1"
            exec 2>&3 3>&-
            shift
            while [ "$1" != -- ]; do
                export "${1?}"
                shift
            done
            shift
            exec "$@"
        ) </dev/null
        status=$?
        # Only this shell and the step run as this user, and the shell itself is spared.
        kill -s KILL -- -1
    } 3>&2 2>/dev/null
    mark
    printf '%s\000' "$status"
    counter oom_kill memory.events memory/memory.oom_control
    counter max pids.events pids/pids.events
}

# send FILE...: the names of those that are plain files, then their contents.
send() {
    for file; do
        shift
        if [ -f "$file" ] && [ ! -h "$file" ]; then
            printf '%s\000' "${file#./}"
            set -- "$@" "$file" "$TMPDIR/$mark"
        fi
    done
    printf %s "$mark"
    [ $# = 0 ] || { printf %s "$mark" >"$TMPDIR/$mark" && cat "$@"; } || exit
}

# clear FOLDER...: empties the folders, or ends the worker.
clear() {
    for folder; do
        shift
        for file in "$folder"/* "$folder"/.[!.]* "$folder"/..?*; do
            if [ -e "$file" ] || [ -h "$file" ]; then set -- "$@" "$file"; fi
        done
    done
    [ $# = 0 ] || rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" 2>/dev/null; rm -rf "$@"; } || exit
}
