// The benchmarks of `darkfield bench` that need real molecules, whole jobs or several domains.
#include <algorithm>
#include <cmath>

#include "app/domains.hpp"
#include "app/load_job.hpp"
#include "app/systems.hpp"
#include "base/readable.hpp"
#include "base/scratch_folder.hpp"
#include "device/gemm.hpp"
#include "field/coulomb/error_sample.hpp"
#include "field/coulomb/potential_sum.hpp"
#include "io/molecules/atom_writers.hpp"
#include "io/molecules/molecule_files.hpp"
#include "nn/inference/predictor.hpp"
#include "nn/nn.hpp"

namespace darkfield {
namespace {

constexpr double kDefaultTolerance = 1e-4, kSpacing = 0.5;

// The file on the command line, or else achbp from Debian's apbs-data.
Atoms bench_protein(const BenchSetup& setup) {
  const Path file =
      setup.input_file.empty() ? "/usr/share/apbs/examples/misc/achbp.pqr" : setup.input_file;
  if (setup.input_file.empty() && !std::filesystem::exists(file))
    fail("the benchmarks need a protein: install apbs-data, or name a PQR file after 'bench'");
  return open_molecule({&file, 1}, setup.observer).atoms;
}

// Times a map from atoms in host memory to values on the backend: planning, binning, upload and
// compute. Only the warm-up run reads the map back, to measure its error.
Measurement time_map(const BenchSetup& setup, const Atoms& atoms, const Grid& grid, Method method,
                     double tolerance = kDefaultTolerance) {
  constexpr std::size_t kSamples = 1024;
  Backend& backend = setup.backend;
  const Targets targets{grid};
  const PotentialProblem problem{atoms, targets, {}};
  require_memory(sizeof(float) * static_cast<double>(grid.count()), "this benchmark");
  HostArray<float> map(grid.count());
  const std::size_t held_before = backend.bytes_held();
  PreparedSum prepared(problem);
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
          {{"error", ErrorSample(prepared, kSamples).error(SumOutputs{map}).relative},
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
  const double rate =
      static_cast<double>(protein.size()) * static_cast<double>(grid.count()) / result.seconds;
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

Path save_pqr(const ScratchFolder& folder, const Atoms& atoms) {
  Path path = folder / "system.pqr";
  OutputFile file(path);
  write_pqr(file, atoms);
  file.commit();
  return path;
}

// A Fortran unformatted record: the bytes, with their count before and after.
template <class T>
void write_record(OutputFile& file, std::span<const T> values) {
  const std::array size{static_cast<std::int32_t>(values.size_bytes())};
  file.write_array<std::int32_t>(size);
  file.write_array(values);
  file.write_array<std::int32_t>(size);
}

// A CHARMM DCD in which the atoms sway by up to an Å, in a wave that crosses the box.
Path save_dcd(const ScratchFolder& folder, const Atoms& atoms, std::int32_t frames) {
  constexpr std::int32_t kMagic = 0x44524f43, kCharmmVersion = 24;  // "CORD"
  Path path = folder / "run.dcd";
  OutputFile file(path);
  std::array<std::int32_t, 21> header{kMagic, frames};
  header.back() = kCharmmVersion;
  write_record<std::int32_t>(file, header);
  write_record<std::int32_t>(file, std::array{0});  // no title lines
  write_record<std::int32_t>(file, std::array{static_cast<std::int32_t>(atoms.size())});
  std::vector<float> axis(atoms.size());
  for (int frame = 0; frame < frames; ++frame) {
    for (int a = 0; a < 3; ++a) {
#pragma omp parallel for
      for (std::size_t i = 0; i < atoms.size(); ++i) {
        const Vec3& at = atoms.positions[i];
        axis[i] = static_cast<float>(at[a]) +
                  std::sin(static_cast<float>(0.3 * frame + 0.05 * at[(a + 1) % 3]));
      }
      write_record<float>(file, axis);
    }
  }
  file.commit();
  return path;
}

// Times a job from reading its cfg to committing its output. A short untimed run, with the
// argument `warm_up` added, builds the kernels first.
double time_job(const BenchSetup& setup, const std::string& job, std::vector<std::string> arguments,
                const std::string& warm_up, const Path& output) {
  const auto run = [&](Profile& profile) {
    Job loaded = load_job({job, arguments, {output.string()}}, setup.observer);
    loaded.kind->plan(loaded, {setup.settings, profile, setup.observer})->run();
  };
  Profile unused;
  arguments.push_back(warm_up);
  run(unused);
  arguments.pop_back();
  const Stopwatch watch;
  run(setup.profile);
  return watch.seconds();
}

void bench_read(const BenchSetup& setup) {
  const ScratchFolder folder;
  const Path path = save_pqr(folder, solvated(bench_protein(setup), 1'000'000));
  std::size_t atoms = 0;
  const double seconds = median_seconds([&] {
    atoms = open_molecule({&path, 1}, setup.observer).atoms.size();
  });
  setup.record({"a PQR of " + counted(atoms, "atom"),
                seconds,
                {{"file_bytes", static_cast<double>(std::filesystem::file_size(path))}}});
}

void bench_trajectory(const BenchSetup& setup) {
  constexpr std::int32_t kFrames = 1000;
  const ScratchFolder folder;
  const Atoms atoms = solvated(bench_protein(setup), 100'000);
  const double seconds =
      time_job(setup, "potential",
               {save_pqr(folder, atoms), save_dcd(folder, atoms, kFrames), "size=128", "spacing=1"},
               "frames=0", folder / "mean.mrc");
  setup.record({fmt::format("{} of {}, 128³ at 1 Å", counted(kFrames, "frame"),
                            counted(atoms.size(), "atom")),
                seconds,
                {{"frames_per_second", kFrames / seconds}}});
}

// The default margin would be too narrow for 1,000 ions.
void bench_ions(const BenchSetup& setup) {
  const ScratchFolder folder;
  const Atoms atoms = solvated(bench_protein(setup), 250'000);
  const Path output = folder / "ions.pqr";
  const double seconds =
      time_job(setup, "ions", {save_pqr(folder, atoms), "ion=NA", "count=1000", "margin=15"},
               "count=1", output);
  const std::size_t placed = open_molecule({&output, 1}, setup.observer).atoms.size();
  setup.record(
      {fmt::format("{} round {} at 0.5 Å", counted(placed, "ion"), counted(atoms.size(), "atom")),
       seconds,
       {}});
}

// The forward pass alone: the input is already on the backend, and the outputs stay there.
void bench_network(const BenchSetup& setup) {
  if (setup.job.empty())
    fail<UsageError>("name a model's cfg, as in: darkfield bench network yolov4.cfg batch=1");
  const Job job =
      load_job({setup.job[0], {setup.job.begin() + 1, setup.job.end()}}, setup.observer);
  const auto model = tensor_model(job);
  if (model == nullptr) fail<UsageError>("{} is not a network of images", setup.job[0]);

  Backend& backend = setup.backend;
  const std::size_t held_before = backend.bytes_held();
  const Precision precision = precision_on(backend, model->precision());
  Predictor predictor(*model, backend, SIZE_MAX, precision, setup.observer);
  InputBatch input{HostArray<float>(predictor.batch() * model->input().shape.sample_size()), {}};
  for (std::size_t i = 0; i < input.values.size(); ++i)
    input.values[i] = static_cast<float>(i * 7919 % 256) / 255;
  predictor.set_input(input);
  const double seconds = median_seconds([&] {
    predictor.run(predictor.batch(), setup.profile);
    backend.finish();
  });
  const auto batch = static_cast<double>(predictor.batch());
  setup.record(
      {fmt::format("{}, {}, batch {}, {}", Path(setup.job[0]).stem().string(),
                   readable_shape(model->input().shape), predictor.batch(), name_of(precision)),
       seconds,
       {{"flops_per_second", batch * model->flops() / seconds},
        {"weights_bytes", static_cast<double>(model->weights.bytes())},
        {"outputs_bytes", batch * static_cast<double>(model->output_bytes())},
        {"backend_bytes", static_cast<double>(backend.bytes_held() - held_before)}}});
}

}  // namespace

std::vector<Benchmark> app_benchmarks() {
  return {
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
      {"network", "a model's forward pass; its cfg, and any weights and keys, follow the name",
       false, bench_network},
  };
}

}  // namespace darkfield
