#!/bin/bash
# Usage: mpi.sh MPIRUN PROGRAM. Runs the program on two ranks of this host.
mpirun=$1
source "$(dirname "$0")/../mpi/launch.sh"
launch 2 "$2"
