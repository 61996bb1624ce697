// What the host adds to a sum at each target, in float64: exclusions, and a slab's open faces.
#pragma once

#include <optional>

#include "base/observer.hpp"
#include "field/problem.hpp"

namespace darkfield {

// A slab is summed in a cell so tall that its copies see each other as uniform sheets, whose
// potential is then taken out (Yeh and Berkowitz).
class Corrections {
 public:
  // `problem` must outlive this.
  explicit Corrections(const PotentialProblem& problem);

  // The cell to sum in, unless the boundary is open.
  const Cell& cell() const { return cell_; }
  bool empty() const { return !is_slab() && problem_.exclusions == nullptr; }

  // `virial` may be null; if not, the target is that atom.
  void add(std::size_t target, ExactValue& value, Matrix3* virial = nullptr) const;
  // `out` is that of the targets in `range`.
  void add(Range range, const SumOutputs& out, const Observer& observer) const;

 private:
  bool is_slab() const { return problem_.boundary == Boundary::slab; }
  void measure_slab();
  void subtract_excluded(std::size_t target, const Vec3& point, ExactValue& value,
                         Matrix3* virial) const;

  const PotentialProblem& problem_;
  Cell cell_;
  NearestImage nearest_;
  bool is_plain_;  // the law is q/r
  Vec3 normal_{};
  double middle_ = 0;  // along the normal, from which heights are measured
  Vec3 moments_{};     // the charges' sums of 1, height and its square
};

}  // namespace darkfield
