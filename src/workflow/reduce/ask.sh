#!/bin/sh
# C-Vise's interestingness test: hands the files in this folder to serve.sh, and waits for linkfarm's answer.
question=$QUESTIONS/$$
mkfifo "$question.answer" || exit
# Open both ways, so that neither side ever waits for the other to open it.
exec 3<>"$question.answer"
# shellcheck disable=SC2086 # It is a list of plain names.
cat $PARTS >"$question" || exit
echo $$ >"$QUESTIONS/queue"
read -r answer <&3
[ "$answer" = yes ]
