#!/usr/bin/env bash
# Trains across time limits and preemptions: two minutes before the limit the ranks save, and the job queues itself again.
#   sbatch --nodes 2 --ntasks-per-node 8 --time 4:00:00 scripts/slurm.sbatch --config x.yaml [KEY=VALUE...]
# Set train.global_batch_size if the number of tasks may change. TRAINER names an executable that is not on PATH.
#SBATCH --job-name=trainer
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

srun --mpi=pmix "${TRAINER:-trainer}" --resume auto "$@"
status=$?
if ((status == 75)); then
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
