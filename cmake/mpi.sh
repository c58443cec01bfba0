# Sourced by dev and .ci/run.

mpi_packages=(libopenmpi-dev openmpi-bin)

# run_ranks COUNT PROGRAM [args]: runs on this machine alone, through shared memory. There may be more ranks than cores.
run_ranks() {
  mpirun --host "localhost:$1" -np "$1" --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1 \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo "${@:2}"
}
