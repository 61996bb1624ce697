#include "job/benchmark.hpp"

#include <algorithm>

#include "io/molecules/molecule_files.hpp"

namespace darkfield {

std::span<const Benchmark> benchmarks() {
  static constexpr std::array<Benchmark, 12> kAll{{
      {"direct", "the direct sum on 256³ points, against the ceiling of reciprocal roots", true,
       bench_direct},
      {"fast", "the fast method on the same grid", true, bench_fast},
      {"million", "100,000 atoms on 240³ points, and a million on 512³", true, bench_million},
      {"gemm", "matrix products", true, bench_gemm},
      {"read", "reading a PQR of a million atoms", true, bench_read},
      {"accuracy", "error against time at each tolerance, on the protein and on water", false,
       bench_accuracy},

      {"huge", "ten million atoms on 1024³ points; needs 8 GB of memory", false, bench_huge},
      {"trajectory", "1,000 DCD frames of 100,000 atoms on 128³ points; writes 1.2 GB to $TMPDIR",
       false, bench_trajectory},
      {"ions", "1,000 ions round 250,000 atoms at 0.5 Å", false, bench_ions},
      {"contacts", "sweeps of the constraint solver on scenes of 10,000 bodies", false,
       bench_contacts},
      {"wall", "the same on a wall of three million rows; needs 1.2 GB of memory", false,
       bench_wall},
      {"network", "a model's forward pass; its cfg, and any weights and keys, follow the name",
       false, bench_network},
  }};
  return kAll;
}

Atoms BenchSetup::protein() const {
  if (protein_file == kBenchProtein && !std::filesystem::exists(protein_file)) {
    fail("the benchmarks need a protein: install apbs-data, or name a PQR file after 'bench'");
  }
  return open_molecule({&protein_file, 1}, observer).atoms;
}

double median_seconds(const std::function<void()>& work) {
  constexpr double kBudget = 1, kLong = 10;
  constexpr std::size_t kFewest = 3, kMost = 25;
  const auto once = [&] {
    const Stopwatch watch;
    work();
    return watch.seconds();
  };
  const bool long_run = once() > kLong;
  std::vector<double> times;
  const Stopwatch total;
  do {
    times.push_back(once());
  } while (!long_run && times.size() < kMost &&
           (times.size() < kFewest || total.seconds() < kBudget));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace darkfield
