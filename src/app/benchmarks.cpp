#include "app/benchmarks.hpp"

#include <algorithm>

#include "io/molecules/molecule_files.hpp"

namespace darkfield {

void register_benchmarks(Registry& registry) {
  registry.benchmarks.insert(
      registry.benchmarks.begin(),
      {
          {"direct", "the direct sum on 256³ points, against the ceiling of reciprocal roots", true,
           bench_direct},
          {"fast", "the fast method on the same grid", true, bench_fast},
          {"million", "100,000 atoms on 240³ points, and a million on 512³", true, bench_million},
          {"gemm", "matrix products", true, bench_gemm},
          {"read", "reading a PQR of a million atoms", true, bench_read},
          {"accuracy", "error against time at each tolerance, on the protein and on water", false,
           bench_accuracy},

          {"huge", "ten million atoms on 1024³ points; needs 8 GB of memory", false, bench_huge},
          {"trajectory",
           "1,000 DCD frames of 100,000 atoms on 128³ points; writes 1.2 GB to $TMPDIR", false,
           bench_trajectory},
          {"ions", "1,000 ions round 250,000 atoms at 0.5 Å", false, bench_ions},
          {"network", "a model's forward pass; its cfg, and any weights and keys, follow the name",
           false, bench_network},
      });
}

Atoms bench_protein(const BenchSetup& setup) {
  const Path file =
      setup.input_file.empty() ? "/usr/share/apbs/examples/misc/achbp.pqr" : setup.input_file;
  if (setup.input_file.empty() && !std::filesystem::exists(file))
    fail("the benchmarks need a protein: install apbs-data, or name a PQR file after 'bench'");
  return open_molecule({&file, 1}, setup.observer).atoms;
}

}  // namespace darkfield
