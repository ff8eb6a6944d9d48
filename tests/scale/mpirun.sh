#!/bin/sh
# Stands in for Open MPI's mpirun in a simulated job. It starts real keepers on the first host, and
# has the real remote shell tell each other host its first rank and how many it has.

for word; do
    [ "$previous" = --hostfile ] && hostfile=$word
    [ "$previous" = plm_rsh_agent ] && remote_shell=$word
    previous=$word
done
keeper=$word

first=0
while IFS=' =' read -r host _ slots; do
    if [ $first = 0 ]; then
        for rank in $(seq 0 $((slots - 1))); do
            OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_LOCAL_RANK=$rank \
                OMPI_COMM_WORLD_LOCAL_SIZE=$slots "$keeper" &
        done
    else
        "$remote_shell" "$host" orted $first "$slots" &
    fi
    first=$((first + slots))
done <"$hostfile"
wait
