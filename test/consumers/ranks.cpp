// Uses reel-mpi, as one process.

#include <reel/mpi.hpp>

int main() { return reel::mpi::ProcessGroup().size() == 1 ? 0 : 1; }
