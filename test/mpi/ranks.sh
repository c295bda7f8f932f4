#!/usr/bin/env bash
# Runs the scenarios of ranks.cpp: ranks.sh MPIRUN PROGRAM training|vulkan|failures
set -euo pipefail
mpirun=$1 program=$2
source "$(dirname "$0")/launch.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() { echo "FAILED: $*"; exit 1; }

# The checkpoint in $work is from within epoch 5. With this many ranks, the run must end as one process's would.
resumes_with() {
  launch "$1" "$program" resumed "$work" >"$work/out" || fail "resuming with $1 ranks"
  [[ $(grep -c mean "$work/out") == 6 && $(head -c 8 "$work/out") == 'epoch 5 ' ]] || fail "it printed: $(cat "$work/out")"
  rm "$work/run"
}

# The job must end by itself with a status other than 0, say why, and leave a checkpoint.
breaks() {
  local status=0
  launch 3 "$program" "$1" "$work" 2>"$work/err" >&2 || status=$?
  ((status != 0 && status != 124)) && grep -q "$2" "$work/err" || fail "$1: status $status, and: $(cat "$work/err")"
  resumes_with 2
}

case $3 in
  training)
    SLURM_STEP_NUM_TASKS=1 "$program" everything || fail 'without mpirun'
    for ranks in 2 3; do launch $ranks "$program" everything || fail "$ranks ranks"; done
    launch 3 "$program" adopted || fail "the host's communicator"
    launch 2 "$program" cancelled "$work" || fail 'cancelling'
    resumes_with 3
    ;;
  vulkan)
    [[ ${REEL_TEST_VULKAN:-} == require ]] || "$program" has-vulkan || exit 77
    launch 2 "$program" vulkan
    ;;
  failures)
    ! SLURM_STEP_NUM_TASKS=4 "$program" everything 2>"$work/err" && grep -q 'Slurm step has 4 tasks' "$work/err" ||
      fail "one rank among four tasks of Slurm: $(cat "$work/err")"
    breaks thrown 'rank 1 gives up'
    breaks left 'rank 1 has left'
    breaks killed 'signal 9'
    ;;
  *) fail "there is no test '$3'" ;;
esac
