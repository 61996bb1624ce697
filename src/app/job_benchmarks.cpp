// Benchmarks of whole jobs, from files.
#include <cmath>

#include "app/benchmarks.hpp"
#include "app/load_job.hpp"
#include "app/systems.hpp"
#include "base/readable.hpp"
#include "base/scratch_folder.hpp"
#include "io/molecules/atom_writers.hpp"
#include "io/molecules/molecule_files.hpp"

namespace darkfield {
namespace {

Path save_pqr(const ScratchFolder& folder, const Atoms& atoms) {
  Path path = folder / "system.pqr";
  OutputFile file(path);
  write_pqr(file, atoms);
  file.commit();
  return path;
}

// A Fortran record: the bytes, with their count before and after.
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

// From reading the cfg to the renamed output, with the device open and, after a first short run
// with `warm_up` added, its kernels built.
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

}  // namespace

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

// The wider margin leaves room for them all.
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

}  // namespace darkfield
