#include "device/cpu/backend.hpp"

#include <fstream>

#include "base/error.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "contacts/solver/sweeps_cpu.hpp"
#include "field/coulomb/potential_cpu.hpp"
#include "nn/ops/tensors_cpu.hpp"
#include "nn/ops/training_cpu.hpp"

namespace darkfield::cpu {
namespace {

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unknown processor";
}

std::span<const Particle> all(const Array<Particle>& particles) {
  return {host(particles), particles.size()};
}

class CpuBackend final : public Backend, PotentialOps, IonOps {
 public:
  explicit CpuBackend(const Tuning& tuning) : info_(describe(tuning)) {}

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<HostBuffer>(bytes);
  }
  const BackendInfo& info() const override { return info_; }
  void finish() override {}
  void gemm(const Gemm& product) override { cpu::gemm(product); }
  PotentialOps& potential() override { return *this; }
  IonOps& ions() override { return *this; }
  ConstraintOps& constraints() override { return *constraints_; }
  TensorOps& tensors() override { return *tensors_; }
  TrainingOps& training() override { return *training_; }

 private:
  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law, const Lattice& targets,
              Array<float>& out) override {
    direct_on_grid(all(atoms).subspan(range.first, range.count), law, targets, range.first > 0,
                   host(out));
  }
  void direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
              const Array<Particle>& targets, Array<float>& out) override {
    direct_at_points(all(atoms).subspan(range.first, range.count), law, all(targets),
                     range.first > 0, host(out));
  }
  void field(const Array<Particle>& atoms, Range range, const PairLaw& law,
             const Array<Particle>& targets, Array<float>& out) override {
    field_at_points(all(atoms).subspan(range.first, range.count), law, all(targets),
                    range.first > 0, host(out));
  }
  void add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                Array<float>& out) override {
    near_on_grid(Cells(cells), near, targets, host(out));
  }
  void add_near(const CellList& cells, const NearField& near, const Array<Particle>& targets,
                Array<float>& out) override {
    near_at_points(Cells(cells), near, all(targets), host(out));
  }
  void spread(const CellList& cells, const Lattice& mesh, int order, Array<float>& out) override {
    cpu::spread(Cells(cells), mesh, order, host(out));
  }
  void interpolate(const Array<float>& values, const Lattice& mesh, int order,
                   const Array<Particle>& targets, Array<float>& out) override {
    cpu::interpolate(host(values), mesh, order, all(targets), host(out));
  }
  void multiply(const AxisProduct& product, const Array<float>& in, Array<float>& out) override {
    cpu::multiply(product, host(in), host(out));
  }
  double take_roots() override { return cpu::take_roots(); }

  Lowest update(const IonPass& pass, const PairLaw& law, Array<float>& potential,
                Array<std::uint8_t>& blocked) override {
    return update_ions(pass, law, host(potential), host(blocked));
  }

  BackendInfo info_;
  std::unique_ptr<ConstraintOps> constraints_ = make_constraint_ops(*this, info_.tuning);
  std::unique_ptr<TensorOps> tensors_ = make_tensor_ops(*this);
  std::unique_ptr<TrainingOps> training_ = make_training_ops();
};

}  // namespace

// Memory is given as unlimited so that a plan does not depend on what else the machine is doing;
// the network checks its total against what is free.
BackendInfo describe(const Tuning& tuning) {
  constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
  static const std::string processor = processor_name();
  return {-1,
          fmt::format("native CPU ({}, {}, {})", processor, simd_name(),
                      counted(thread_count(), "thread")),
          kUnlimited, kUnlimited, tuning};
}

std::unique_ptr<Backend> make_backend(const Tuning& tuning) {
  return std::make_unique<CpuBackend>(tuning);
}

double evaluations_per_second() {
  constexpr double kPerLane = 7e8;
  return kPerLane * static_cast<double>(simd_lanes()) * thread_count();
}

}  // namespace darkfield::cpu
