#!/usr/bin/env bash
# Renders in shards as a Slurm job array, and merges them in a job that waits for all.
#
#   scripts/slurm.sh SHARDS OUTPUT.exr SCENE [RENDER OPTIONS...]
#
# Run it in a folder that all nodes share, with `reweight` on their PATH. Slurm takes further settings from the
# environment, such as SBATCH_PARTITION and SBATCH_TIMELIMIT. CPUS is the number of cores for each shard.
set -euo pipefail

if [ $# -lt 3 ] || ! [[ $1 =~ ^[1-9][0-9]*$ && $2 == *.exr ]]; then
    echo "usage: $0 SHARDS OUTPUT.exr SCENE [RENDER OPTIONS...]" >&2
    exit 2
fi
shards=$1 output=$2
shift 2
folder=${output%.exr}.shards
mkdir -p -- "$folder"
rm -f -- "$folder"/*.done

# The jobs get the user's text as arguments, and never as part of their scripts.
array=$(sbatch --parsable --job-name=reweight --array="0-$((shards - 1))" --cpus-per-task="${CPUS:-1}" --requeue \
    --output=reweight-%A-%a.log --open-mode=append /dev/stdin "$shards" "$folder" "$@" <<'JOB'
#!/bin/sh
shard=$SLURM_ARRAY_TASK_ID/$1 file=$2/$SLURM_ARRAY_TASK_ID-of-$1.exr
shift 2
reweight render "$@" --shard "$shard" --threads "$SLURM_CPUS_PER_TASK" --resume --output="$file" && touch -- "$file.done"
JOB
)
# `afterok` would never forgive a shard that was killed, even once it had been requeued and had finished.
merge=$(sbatch --parsable --job-name=reweight-merge --dependency="afterany:${array%%;*}" \
    --output=reweight-%j.log /dev/stdin "$shards" "$folder" "$output" <<'JOB'
#!/bin/sh
for index in $(seq 0 $(($1 - 1))); do
    [ -e "$2/$index-of-$1.exr.done" ] || { echo "shard $index did not finish; submit again to go on" >&2; exit 1; }
done
exec reweight merge --output="$3" --output="${3%.exr}.png" -- "$2"/*-of-"$1".exr
JOB
)
echo "shards: job $array; merge: job $merge"
