// Matrix-free projected Gauss-Seidel, vectorised across the bundles of a colour, one in each lane.
// Terms and impulses are interleaved by lane (AoSoA; see sweep_plan.hpp), so they are aligned
// vector loads. The two bodies' states are gathered into 12 vectors once a bundle, updated row by
// row, and scattered back. Each row depends on the one before, so the latency of its 12-term dot
// product is on the critical path. A local problem multiplies by the 3x3 blocks of W instead.
#include <limits>

#include "contacts/constraint_answer.hpp"
#include "contacts/solver/sweep_plan.hpp"
#include "contacts/solver/sweeps_cpu.hpp"
#include "device/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "contacts/solver/packs_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// One vector's worth of a pack's lanes. It either updates their rows, with `factor` the relaxation,
// or sums the squares of their residuals times `factor`.
template <class Real, bool kMeasures>
class Slice {
 public:
  using Tag = hn::CappedTag<Real, kPackLanes>;
  using V = hn::Vec<Tag>;
  static constexpr std::size_t kWidth = hn::MaxLanes(Tag());

  HWY_INLINE Slice(const SweepData<Real>& data, std::size_t pack, std::size_t lane, Real factor)
      : factor_(hn::Set(Tag(), factor)),
        squares_(hn::Zero(Tag())),
        data_(data),
        pack_(data.plan.packs[pack]),
        links_(&data.plan.links[pack * kPackLanes + lane]),
        terms_(data.terms + pack_.first_term * kPackLanes + lane),
        slot_(pack_.first_step * kPackLanes + lane) {}

  HWY_INLINE Real run() {
    if (pack_.form == ConstraintForm::cones_on_matrix) {
      matrix_contact();
    } else {
      V state[12];
      load_states(state);
      pack_.form == ConstraintForm::bounded_rows ? bounded_rows(state) : body_contacts(state);
      if (!kMeasures) store_states(state);
    }
    return kMeasures ? hn::GetLane(hn::SumOfLanes(Tag(), squares_)) : 0;
  }

 private:
  static constexpr std::size_t kBodyStep = terms_per_row(ConstraintForm::bounded_rows) * kPackLanes;

  static HWY_INLINE V at(const Real* first, std::size_t index) {
    return hn::Load(Tag(), first + index * kPackLanes);
  }
  static HWY_INLINE V squared(V x, V y) { return hn::MulAdd(x, x, y * y); }

  HWY_INLINE V square(V residual) const { return (factor_ * residual) * (factor_ * residual); }

  HWY_INLINE void load_states(V* state) const {
    static constexpr Real kStill[6]{};
    HWY_ALIGN Real lanes[12][kWidth];
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      for (const int side : {0, 1}) {
        const std::ptrdiff_t part = links_[lane][side];
        const Real* from = part == kWorld ? kStill : data_.states + 6 * part;
#pragma GCC unroll 6
        for (int k = 0; k < 6; ++k) lanes[6 * side + k][lane] = from[k];
      }
    }
#pragma GCC unroll 12
    for (int k = 0; k < 12; ++k) state[k] = hn::Load(Tag(), lanes[k]);
  }

  HWY_INLINE void store_states(const V* state) const {
    HWY_ALIGN Real lanes[12][kWidth];
#pragma GCC unroll 12
    for (int k = 0; k < 12; ++k) hn::Store(state[k], Tag(), lanes[k]);
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      for (const int side : {0, 1}) {
        const std::ptrdiff_t part = links_[lane][side];
        if (part == kWorld) continue;
#pragma GCC unroll 6
        for (int k = 0; k < 6; ++k) data_.states[6 * part + k] = lanes[6 * side + k][lane];
      }
    }
  }

  // Four accumulators shorten the dependency chain, since the next row waits on this one.
  static HWY_INLINE V velocity(const Real* terms, const V* state, V free) {
    V sums[4]{free, hn::Zero(Tag()), hn::Zero(Tag()), hn::Zero(Tag())};
#pragma GCC unroll 12
    for (int k = 0; k < 12; ++k) {
      sums[k % 4] = hn::MulAdd(at(terms, term::kJacobian + k), state[k], sums[k % 4]);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  static HWY_INLINE void push(const Real* terms, V change, V* state) {
#pragma GCC unroll 12
    for (int k = 0; k < 12; ++k) {
      state[k] = hn::MulAdd(at(terms, term::kJacobian + k), change, state[k]);
    }
  }

  HWY_INLINE V look_up_normals(std::size_t slot) const {
    HWY_ALIGN Real lanes[kWidth];
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      lanes[lane] = data_.impulses[data_.plan.normals[slot + lane]];
    }
    return hn::Load(Tag(), lanes);
  }

  HWY_INLINE void bounded_rows(V* state) {
    const V zero = hn::Zero(Tag());
    V normal = zero;
    for (std::size_t step = 0; step < pack_.steps; ++step) {
      const Real* terms = terms_ + step * kBodyStep;
      Real* impulse = data_.impulses + slot_ + step * kPackLanes;
      if (pack_.looks_up_normals != 0) normal = look_up_normals(slot_ + step * kPackLanes);
      const auto is_friction =
          at(terms, term::kLo) == Set(Tag(), std::numeric_limits<Real>::infinity());
      const V grip = hn::IfThenZeroElse(normal == zero, hn::Abs(at(terms, term::kHi) * normal));
      const V lo = hn::IfThenElse(is_friction, hn::Neg(grip), at(terms, term::kLo));
      const V hi = hn::IfThenElse(is_friction, grip, at(terms, term::kHi));
      const V gain = at(terms, term::kInverseDiagonal);
      V r = at(impulse, 0);
      const V u = velocity(terms, state,
                           hn::MulAdd(at(terms, term::kCfm), r, at(terms, term::kFreeVelocity)));
      if (kMeasures) {
        const V diagonal = hn::Set(Tag(), 1) / gain;
        // Adding zero times u keeps a NaN that Min and Max would drop.
        squares_ = squares_ + square(hn::MulAdd(
                                  zero, u, Min(Max(u, diagonal * (r - hi)), diagonal * (r - lo))));
      } else {
        const V next = hn::Min(hn::Max(hn::NegMulAdd(factor_ * gain, u, r), lo), hi);
        push(terms, next - r, state);
        hn::Store(r = next, Tag(), impulse);
      }
      normal = hn::IfThenElse(is_friction, normal, r);
    }
  }

  HWY_INLINE void body_contacts(V* state) {
    for (std::size_t step = 0; step < pack_.steps; step += 3) {
      const Real* terms = terms_ + step * kBodyStep;
      V u[3], change[3];
#pragma GCC unroll 3
      for (int k = 0; k < 3; ++k) {
        const Real* row = terms + k * kBodyStep;
        u[k] = velocity(row, state, at(row, term::kFreeVelocity));
      }
      contact(terms, kBodyStep, data_.impulses + slot_ + step * kPackLanes, u, change);
      if (kMeasures) continue;
#pragma GCC unroll 3
      for (int k = 0; k < 3; ++k) push(terms + k * kBodyStep, change[k], state);
    }
  }

  HWY_INLINE void matrix_contact() {
    constexpr std::size_t kStep = terms_per_row(ConstraintForm::cones_on_matrix) * kPackLanes;
    HWY_ALIGN Real lanes[3][kWidth];
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      Real sums[3]{};
      for (std::ptrdiff_t block = links_[lane][0]; block < links_[lane][1]; ++block) {
        const Real* r = data_.impulses + data_.plan.columns[block];
        const Real* w = data_.blocks + 9 * block;
#pragma GCC unroll 3
        for (int k = 0; k < 3; ++k) {
          sums[k] +=
              w[3 * k] * r[0] + w[3 * k + 1] * r[kPackLanes] + w[3 * k + 2] * r[2 * kPackLanes];
        }
      }
      for (int k = 0; k < 3; ++k) lanes[k][lane] = sums[k];
    }
    V u[3], change[3];
    for (int k = 0; k < 3; ++k) {
      u[k] = hn::Load(Tag(), lanes[k]) + at(terms_ + k * kStep, term::kFreeVelocity);
    }
    contact(terms_, kStep, data_.impulses + slot_, u, change);
  }

  // Takes the step that would make the contact stick, if that ends inside the cone. Otherwise
  // clamps the normal, and projects the tangents onto their disc.
  HWY_INLINE void contact(const Real* normal, std::size_t stride, Real* impulses, const V* u,
                          V* change) {
    const V r[3]{at(impulses, 0), at(impulses, 1), at(impulses, 2)};
    const V mu = at(normal, term::kMu), zero = hn::Zero(Tag());
    if (kMeasures) return measure_contact(r, u, mu, at(normal, term::kNormalGain));
    const Real *first = normal + stride, *second = first + stride;

    const V n = hn::Max(r[0] - factor_ * at(normal, term::kNormalGain) * u[0], zero);
    const V gain = factor_ * at(normal, term::kTangentGain);
    const V t1 = r[1] - gain * hn::MulAdd(at(first, term::kCoupling), n - r[0], u[1]);
    const V t2 = r[2] - gain * hn::MulAdd(at(second, term::kCoupling), n - r[0], u[2]);
    const V slip = hn::Sqrt(squared(t1, t2));
    const V shrink = hn::IfThenElse(slip > mu * n, mu * n / slip, hn::Set(Tag(), 1));
    const V projected[3]{n, shrink * t1, shrink * t2};

    const V a = at(first, term::kInverseNormal), b = at(second, term::kInverseNormal);
    const V c = at(second, term::kInverseTangent);
    const V stuck[3]{r[0] - factor_ * (at(normal, term::kInverseOwn) * u[0] + a * u[1] + b * u[2]),
                     r[1] - factor_ * (a * u[0] + at(first, term::kInverseOwn) * u[1] + c * u[2]),
                     r[2] - factor_ * (b * u[0] + c * u[1] + at(second, term::kInverseOwn) * u[2])};
    const V radius = mu * stuck[0];
    const auto sticks =
        hn::And(hn::Min(n, stuck[0]) > zero, squared(stuck[1], stuck[2]) < radius * radius);
#pragma GCC unroll 3
    for (int k = 0; k < 3; ++k) {
      const V next = hn::IfThenElse(sticks, stuck[k], projected[k]);
      change[k] = next - r[k];
      hn::Store(next, Tag(), impulses + k * kPackLanes);
    }
  }

  // As ConstraintAnswer::steering_error. A NaN in `velocity` fails the comparison, and so is kept.
  HWY_INLINE void measure_contact(const V* r, const V* u, V mu, V normal_gain) {
    const V velocity = velocity_residual(r, u, mu, hn::Set(Tag(), 1) / normal_gain);
    const V allowed = velocity * hn::Set(Tag(), 1 / (kVelocityAllowance * kVelocityAllowance));
    const V fclib = cone_residual(r, u, mu);
    const auto alone =
        hn::Or(mu > hn::Set(Tag(), kHighFriction), normal_gain > hn::Set(Tag(), kHighMass));
    squares_ =
        squares_ + hn::IfThenElse(alone, velocity, hn::IfThenElse(fclib > allowed, fclib, allowed));
  }

  HWY_INLINE V velocity_residual(const V* r, const V* u, V mu, V diagonal) const {
    const V push[3]{diagonal * r[0], diagonal * r[1], diagonal * r[2]};
    const V radius = mu * hn::Max(push[0] - u[0], hn::Zero(Tag()));
    const V z[2]{push[1] - u[1], push[2] - u[2]};
    const V slip = hn::Sqrt(squared(z[0], z[1])), shrink = radius / slip;
    const auto slides = slip > radius;
    return square(hn::IfThenElse(push[0] < u[0], push[0], u[0])) +
           square(hn::IfThenElse(slides, push[1] - shrink * z[0], u[1])) +
           square(hn::IfThenElse(slides, push[2] - shrink * z[1], u[2]));
  }

  HWY_INLINE V cone_residual(const V* r, const V* u, V mu) const {
    const V zero = hn::Zero(Tag());
    const V shifted = hn::MulAdd(mu, hn::Sqrt(squared(u[1], u[2])), u[0]);
    const V z[3]{r[0] - shifted, r[1] - u[1], r[2] - u[2]};
    const V slip = hn::Sqrt(squared(z[1], z[2]));
    const auto outside = hn::Or(z[0]<zero, slip> mu * z[0]);
    const V n = hn::Max(hn::MulAdd(mu, slip, z[0]) / hn::MulAdd(mu, mu, hn::Set(Tag(), 1)), zero);
    const V shrink = hn::IfThenElseZero(slip > zero, mu * n / slip);
    return square(hn::IfThenElse(outside, r[0] - n, shifted)) +
           square(hn::IfThenElse(outside, r[1] - shrink * z[1], u[1])) +
           square(hn::IfThenElse(outside, r[2] - shrink * z[2], u[2]));
  }

  V factor_, squares_;
  const SweepData<Real>& data_;
  Pack pack_;
  const std::array<std::int32_t, 2>* links_;
  const Real* terms_;
  std::size_t slot_;
};

template <class Real, bool kMeasures>
double visit(const SweepData<Real>& data, Range packs, double factor) {
  using Lanes = Slice<Real, kMeasures>;
  double sum = 0;
  for (std::size_t pack = packs.first; pack < packs.first + packs.count; ++pack) {
    for (std::size_t lane = 0; lane < kPackLanes; lane += Lanes::kWidth) {
      sum += Lanes(data, pack, lane, static_cast<Real>(factor)).run();
    }
  }
  return sum;
}

double visit_floats(const SweepData<float>& data, Range packs, double factor, bool measure) {
  return (measure ? visit<float, true> : visit<float, false>)(data, packs, factor);
}

double visit_doubles(const SweepData<double>& data, Range packs, double factor, bool measure) {
  return (measure ? visit<double, true> : visit<double, false>)(data, packs, factor);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(visit_floats);
HWY_EXPORT(visit_doubles);

double visit_packs(const SweepData<float>& data, Range packs, double factor, bool measure) {
  return HWY_DYNAMIC_DISPATCH(visit_floats)(data, packs, factor, measure);
}

double visit_packs(const SweepData<double>& data, Range packs, double factor, bool measure) {
  return HWY_DYNAMIC_DISPATCH(visit_doubles)(data, packs, factor, measure);
}

}  // namespace darkfield::cpu
#endif
