// Benchmarks of operators: from atoms in host memory to the finished map on the backend.
#include <cmath>

#include "app/benchmarks.hpp"
#include "app/systems.hpp"
#include "base/readable.hpp"
#include "device/gemm.hpp"
#include "field/coulomb/error_sample.hpp"
#include "field/coulomb/potential_sum.hpp"

namespace darkfield {
namespace {

constexpr double kDefaultTolerance = 1e-4, kSpacing = 0.5;

double evaluations(const Atoms& atoms, const Grid& grid) {
  return static_cast<double>(atoms.size()) * static_cast<double>(grid.count());
}

// Times planning, binning, sending and computing. The warm-up reads the map back for its error.
Measurement time_map(const BenchSetup& setup, const Atoms& atoms, const Grid& grid, Method method,
                     double tolerance = kDefaultTolerance) {
  constexpr std::size_t kSamples = 1024;
  Backend& backend = setup.backend;
  const Targets targets{grid};
  const PotentialProblem problem{atoms, targets, {}};
  require_memory(sizeof(float) * static_cast<double>(grid.count()), "this benchmark");
  HostArray<float> map(grid.count());
  const std::size_t held_before = backend.bytes_held();
  PotentialSum sum(backend);
  bool fetch = true;
  const double seconds = median_seconds([&] {
    sum.forget_plan();
    sum.load(problem, choose_plan(problem, method, grade_for(tolerance), backend.info()));
    for (Range piece; piece.first < map.size(); piece.first += piece.count) {
      piece.count = sum.piece({piece.first, map.size() - piece.first});
      const Array<float>& values = sum.evaluate(piece, [](double) {});
      if (fetch) values.download({map.data() + piece.first, piece.count});
    }
    backend.finish();
    fetch = false;
  });
  return {fmt::format("{}, {}³ at {:g} Å", counted(atoms.size(), "atom"), grid.size[0],
                      grid.spacing[0]),
          seconds,
          {{"error", ErrorSample(problem, kSamples).error(map).relative},
           {"backend_bytes", static_cast<double>(backend.bytes_held() - held_before)}}};
}

Measurement time_solvated(const BenchSetup& setup, const Atoms& protein, std::size_t count,
                          std::size_t side) {
  const Atoms atoms = solvated(protein, count);
  return time_map(setup, atoms, centred_cube(atoms, side, kSpacing), Method::fast);
}

Measurement labelled(std::string_view label, Measurement measurement) {
  measurement.work = fmt::format("{}: {}", label, measurement.work);
  return measurement;
}

}  // namespace

void bench_direct(const BenchSetup& setup) {
  double roots = 0;
  const double root_seconds = median_seconds([&] {
    roots = setup.backend.ops<PotentialOps>().take_roots();
    setup.backend.finish();
  });
  const double ceiling = roots / root_seconds;
  setup.record({"reciprocal square roots alone", root_seconds, {{"roots_per_second", ceiling}}});

  const Atoms protein = bench_protein(setup);
  const Grid grid = centred_cube(protein, 256, kSpacing);
  Measurement result = time_map(setup, protein, grid, Method::direct);
  const double rate = evaluations(protein, grid) / result.seconds;
  result.figures.insert(result.figures.end(),
                        {{"evaluations_per_second", rate}, {"share_of_ceiling", rate / ceiling}});
  setup.record(result);
}

void bench_fast(const BenchSetup& setup) {
  const Atoms protein = bench_protein(setup);
  setup.record(time_map(setup, protein, centred_cube(protein, 256, kSpacing), Method::fast));
}

void bench_million(const BenchSetup& setup) {
  const Atoms protein = bench_protein(setup);
  const Measurement small = time_solvated(setup, protein, 100'000, 240);
  setup.record(small);
  Measurement large = time_solvated(setup, protein, 1'000'000, 512);
  const double memory_ratio = large.figures.back().second / small.figures.back().second;
  large.figures.insert(large.figures.end(), {{"time_ratio", large.seconds / small.seconds},
                                             {"memory_ratio", memory_ratio}});
  setup.record(large);
}

void bench_huge(const BenchSetup& setup) {
  setup.record(time_solvated(setup, bench_protein(setup), 10'000'000, 1024));
}

void bench_accuracy(const BenchSetup& setup) {
  for (const auto& [name, atoms, side] : {std::tuple("protein", bench_protein(setup), 192),
                                          std::tuple("water", water_box({68, 68, 68}), 136)}) {
    const Grid grid = centred_cube(atoms, side, kSpacing);
    for (const double tolerance : {1e-2, 1e-3, 1e-4, 1e-5}) {
      setup.record(labelled(fmt::format("{}, {:.0e}", name, tolerance),
                            time_map(setup, atoms, grid, Method::fast, tolerance)));
    }
    setup.record(
        labelled(fmt::format("{}, direct", name), time_map(setup, atoms, grid, Method::direct)));
  }
}

void bench_gemm(const BenchSetup& setup) {
  for (const auto& [m, n, k] : {Size3{256, 2704, 1152}, Size3{4096, 4096, 4096}}) {
    std::vector<float> numbers(std::max(m, n) * k);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = std::sin(static_cast<float>(i % 9973));
    Array<float> a(setup.backend), b(setup.backend), c(setup.backend);
    a.upload(numbers);
    b.upload(numbers);
    c.reset(m * n);
    const Gemm product{.m = m, .n = n, .k = k, .a = {&a, 0, k}, .b = {&b, 0, n}, .c = {&c, 0, n}};
    const auto multiply = [&] {
      setup.backend.gemm(product);
      setup.backend.finish();
    };
    const Stopwatch first;
    multiply();
    const double first_seconds = first.seconds(), seconds = median_seconds(multiply);
    setup.record({fmt::format("{} x {} x {}", m, n, k),
                  seconds,
                  {{"flops_per_second", 2.0 * static_cast<double>(m * n * k) / seconds},
                   {"first_call_seconds", first_seconds}}});
  }
}

}  // namespace darkfield
