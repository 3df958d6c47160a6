#!/bin/sh
# Runs C-Vise, and carries its questions to linkfarm and the answers back.
# Usage: serve.sh JOBS FILE...
#
# Every field on standard output ends in a NUL. A question is a number and then each file.
# The last message is "end" and then C-Vise's log. An answer is a line: the number, then yes or no.
jobs=$1
shift
export LC_ALL=C.UTF-8 QUESTIONS=/tmp/questions PARTS=
mkdir $QUESTIONS && mkfifo $QUESTIONS/queue && printf '\000' >$QUESTIONS/nul || exit
for file; do PARTS="$PARTS $file $QUESTIONS/nul"; done
exec 3<>$QUESTIONS/queue 4<&0

while read -r number answer; do
    echo "$answer" 1<>"$QUESTIONS/$number.answer"
    rm -f "$QUESTIONS/$number" "$QUESTIONS/$number.answer"
done <&4 >/dev/null &

# C-Vise's cache knows a file without the others, and would bring back one that no longer fits them.
{
    cvise --n "$jobs" --tidy --shaddap --skip-key-off --no-cache --timeout 3600 .ask.sh "$@" >$QUESTIONS/log 2>&1
    echo end >&3
} </dev/null >/dev/null &

while read -r number <&3 && [ "$number" != end ]; do
    # C-Vise kills the tests that it no longer needs.
    if kill -0 "$number" 2>/dev/null; then
        printf '%s\000' "$number"
        cat "$QUESTIONS/$number" || exit
    else
        rm -f "$QUESTIONS/$number" "$QUESTIONS/$number.answer"
    fi
done
printf 'end\000'
grep -a -F -e '= done =' $QUESTIONS/log || tail -n 12 $QUESTIONS/log | tr -d '\000'
printf '\000'
