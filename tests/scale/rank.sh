#!/bin/sh
# rank.sh STEPS: the leader's own ranks in a simulated job. puppets.c acts the same for the others.
# SIGUSR1 ends every rank with success, and SIGTERM with a checkpoint. SIGUSR2 fails the last one.

sleep 9999 &
trap 'kill -KILL $!; exit 0' USR1
trap 'echo saved; exit 0' TERM
trap '' USR2
seq -f 'step %.0f' "$1"
echo up
wait
