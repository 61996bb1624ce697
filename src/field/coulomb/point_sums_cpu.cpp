// The direct sum, its gradient and the near field at scattered points.
//
// A thread takes 256 points. The direct sums put points across the lanes and broadcast atoms, 256
// at a time, whose float sums are added in double. The near field compacts one point's neighbours
// from the cell list with scalar code, then evaluates them across the lanes.
#include "base/threads.hpp"
#include "device/cpu/simd_targets.hpp"
#include "field/coulomb/potential_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/coulomb/point_sums_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "field/pair_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

constexpr std::size_t kBatch = 256;

// Scattered points have no nearby common origin, so each coordinate is a double-float: high + low.
struct SplitBatch {
  void fill(std::span<const Particle> particles, const Fixed3& origin) {
    for (std::size_t i = 0; i < particles.size(); ++i) {
      for (int a = 0; a < 3; ++a) {
        const Fixed at = particles[i].position[a] - origin[a];
        const auto rounded = static_cast<Fixed>(static_cast<float>(at));
        high[a][i] = to_float(rounded);
        low[a][i] = to_float(at - rounded);
      }
    }
  }
  float high[3][kBatch] = {}, low[3][kBatch] = {};
};

// With one component it sums the potential. With three it sums minus the gradient.
template <class L, int kComponents>
struct AllPairs {
  static void run(std::span<const Particle> atoms, const PairLaw& pair_law,
                  std::span<const Particle> targets, double* totals) {
    const L law(pair_law);
    const Vector softening2 = splat(static_cast<float>(pair_law.softening * pair_law.softening));
    const Vector ignored2 = splat(static_cast<float>(pair_law.ignored_squared()));
    SplitBatch points, sources;
    points.fill(targets, targets[0].position);
    for (std::size_t first = 0; first < atoms.size(); first += kBatch) {
      const auto batch = atoms.subspan(first, std::min(kBatch, atoms.size() - first));
      sources.fill(batch, targets[0].position);
      for (std::size_t p = 0; p < targets.size(); p += kLanes) {
        Vector sums[3] = {splat(0), splat(0), splat(0)};
        for (std::size_t i = 0; i < batch.size(); ++i) {
          Vector delta[3], r2 = splat(0);
#pragma GCC unroll 3
          for (int a = 0; a < 3; ++a) {
            delta[a] = (load(points.high[a] + p) - splat(sources.high[a][i])) +
                       (load(points.low[a] + p) - splat(sources.low[a][i]));
            r2 = hn::MulAdd(delta[a], delta[a], r2);
          }
          const Vector s2 = r2 + softening2, charge = splat(batch[i].charge);
          if constexpr (kComponents == 1) {
            sums[0] = hn::MulAdd(charge, hn::IfThenZeroElse(r2 < ignored2, law.apart(s2)), sums[0]);
          } else {
            const Vector slope = law.slope(s2, law.apart(s2));
            const Vector factor = charge * hn::IfThenZeroElse(r2 < ignored2, slope);
#pragma GCC unroll 3
            for (int a = 0; a < 3; ++a) sums[a] = hn::MulAdd(factor, delta[a], sums[a]);
          }
        }
        for (int a = 0; a < kComponents; ++a) {
          float lanes[kLanes];
          store(sums[a], lanes);
          for (std::size_t i = 0; i < kLanes; ++i)
            totals[kComponents * (p + i) + a] += lanes[i] / L::kGain;
        }
      }
    }
  }
};

template <class L>
using DirectPoints = AllPairs<L, 1>;
template <class L>
using FieldPoints = AllPairs<L, 3>;

template <class L>
struct NearPoints {
  static void run(const Cells& cells, const NearField& field, std::span<const Particle> targets,
                  float* out, float* electric) {
    const Near<L> near(field);
    const Fixed reach = to_fixed(field.cutoff);
    const auto softening2 = static_cast<float>(field.law.softening * field.law.softening);
    const auto self2 = static_cast<float>(field.law.skips_self ? kSelfSquared : 0);
    const Vector touching2 = splat(field.law.smeared() ? 0 : kTouchingSquared);
    const double self_term = L::kGain * field.self_term();
    float s2[kBatch + kLanes] = {}, offsets[3][kBatch + kLanes] = {}, charges[kBatch + kLanes];
    for (std::size_t p = 0; p < targets.size(); ++p) {
      const Fixed3& at = targets[p].position;
      double totals[4] = {};
      std::size_t count = 0;
      const auto flush = [&]() HWY_ATTR {
        store(splat(0), charges + count);
        Vector sums[4] = {splat(0), splat(0), splat(0), splat(0)};
        for (std::size_t i = 0; i < count; i += kLanes) {
          const Vector distances = load(s2 + i), charge = load(charges + i);
          if (electric == nullptr) {
            near.template add<1>(&distances, charge, &sums[3]);
            continue;
          }
          Vector slope;
          sums[3] = hn::MulAdd(charge, near.at(distances, distances < touching2, &slope), sums[3]);
          for (int a = 0; a < 3; ++a)
            sums[a] = hn::MulAdd(charge * slope, load(offsets[a] + i), sums[a]);
        }
        for (int a = 0; a < 4; ++a) totals[a] += hn::GetLane(hn::SumOfLanes(Floats(), sums[a]));
        count = 0;
      };
      cells.for_each({at[0] - reach, at[1] - reach, at[2] - reach},
                     {at[0] + reach, at[1] + reach, at[2] + reach},
                     [&](const Particle& atom) HWY_ATTR {
                       const float dx = offsets[0][count] = to_float(at[0] - atom.position[0]);
                       const float dy = offsets[1][count] = to_float(at[1] - atom.position[1]);
                       const float dz = offsets[2][count] = to_float(at[2] - atom.position[2]);
                       const float r2 = dx * dx + dy * dy + dz * dz;
                       if (r2 < self2) {
                         totals[3] += atom.charge * self_term;
                         return;
                       }
                       s2[count] = r2 + softening2;
                       charges[count] = atom.charge;
                       count += s2[count] < near.cutoff_squared() ? 1 : 0;
                       if (count == kBatch) flush();
                     });
      flush();
      out[p] += static_cast<float>(totals[3] / L::kGain);
      for (int a = 0; electric != nullptr && a < 3; ++a)
        electric[3 * p + a] += static_cast<float>(totals[a] / L::kGain);
    }
  }
};

void direct_batch(std::span<const Particle> atoms, const PairLaw& law,
                  std::span<const Particle> targets, bool accumulate, float* out) {
  double totals[kBatch] = {};
  with_law<DirectPoints>(law, atoms, law, targets, &totals[0]);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    out[i] = static_cast<float>(totals[i] + (accumulate ? out[i] : 0));
  }
}

void field_batch(std::span<const Particle> atoms, const PairLaw& law,
                 std::span<const Particle> targets, bool accumulate, float* out) {
  double totals[3 * kBatch] = {};
  with_law<FieldPoints>(law, atoms, law, targets, &totals[0]);
  for (std::size_t i = 0; i < 3 * targets.size(); ++i) {
    out[i] = static_cast<float>(totals[i] + (accumulate ? out[i] : 0));
  }
}

void near_batch(const Cells& cells, const NearField& near, std::span<const Particle> targets,
                float* out, float* electric) {
  with_law<NearPoints>(near.law, cells, near, targets, out, electric);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {
namespace {

// Calls `body` with each batch of targets and its part of `out`, which has `width` floats a target.
template <class Body>
void for_each_batch(const Array<Particle>& targets, Array<float>& out, std::size_t width,
                    const Body& body) {
  using HWY_NAMESPACE::kBatch;
  const std::span<const Particle> points = host_span(targets);
  float* const values = host(out);
  parallel_for(ceil_div(points.size(), kBatch), [&](std::size_t batch) {
    const std::size_t first = batch * kBatch;
    body(points.subspan(first, std::min(kBatch, points.size() - first)), values + width * first);
  });
}

}  // namespace

HWY_EXPORT(direct_batch);
HWY_EXPORT(field_batch);
HWY_EXPORT(near_batch);

void HostPotential::direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
                           const Array<Particle>& targets, Array<float>& out) {
  const auto sources = host_span(atoms).subspan(range.first, range.count);
  for_each_batch(targets, out, 1, [&](std::span<const Particle> batch, float* values) {
    HWY_DYNAMIC_DISPATCH(direct_batch)(sources, law, batch, range.first > 0, values);
  });
}

void HostPotential::field(const Array<Particle>& atoms, Range range, const PairLaw& law,
                          const Array<Particle>& targets, Array<float>& out) {
  const auto sources = host_span(atoms).subspan(range.first, range.count);
  for_each_batch(targets, out, 3, [&](std::span<const Particle> batch, float* values) {
    HWY_DYNAMIC_DISPATCH(field_batch)(sources, law, batch, range.first > 0, values);
  });
}

void HostPotential::add_near(const CellList& cells, const NearField& near,
                             const Array<Particle>& targets, Array<float>& out,
                             Array<float>* electric) {
  const Cells on_host(cells);
  for_each_batch(targets, out, 1, [&](std::span<const Particle> batch, float* values) {
    float* const fields =
        electric != nullptr ? host(*electric) + 3 * (values - host(out)) : nullptr;
    HWY_DYNAMIC_DISPATCH(near_batch)(on_host, near, batch, values, fields);
  });
}

}  // namespace darkfield::cpu
#endif
