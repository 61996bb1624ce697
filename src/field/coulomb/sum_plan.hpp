// How a backend is to do a sum, open or periodic, and that sum loaded there.
#pragma once

#include "field/coulomb/prepared_sum.hpp"
#include "field/coulomb/sum_parts.hpp"
#include "field/periodic/mesh_ewald.hpp"

namespace darkfield {

// An open sum has parts. One in a cell has a mesh, unless none fits.
struct SumPlan {
  SumPlan() = default;
  SumPlan(const PreparedSum& sum, Method method, std::size_t grade, const BackendInfo& backend,
          const Observer& observer);

  bool is_fast() const { return mesh || std::ranges::any_of(parts, &SumPart::is_fast); }

  std::vector<SumPart> parts;
  std::optional<MeshPlan> mesh;
};

// It keeps its buffers from one sum to the next.
class LoadedSum {
 public:
  explicit LoadedSum(Backend& backend) : backend_(backend) {}

  // `problem` is that of `sum`, or the same with other targets. The result lacks the corrections.
  BackendSum& load(const PotentialProblem& problem, const PreparedSum& sum, const SumPlan& plan,
                   const Observer& observer);

 private:
  Backend& backend_;
  std::optional<SumOfParts> open_;
  std::optional<MeshEwald> periodic_;
};

}  // namespace darkfield
