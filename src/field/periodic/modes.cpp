// The influence function on real modes, in float or double. Lanes run along the orders of edge c.
//
// The eight products of a cosine or sine along each edge make the four waves (h, ±k, ±l) and their
// opposites. In a skewed cell these differ in length, so they are unmixed, weighted and mixed
// again.
#include "base/threads.hpp"
#include "device/cpu/simd_targets.hpp"
#include "field/periodic/splitting.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/periodic/modes.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "field/pair_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

template <class T>
Symmetric weigh_plane(const Influence& influence, std::size_t h, T* modes) {
  const hn::CappedTag<T, 16> d;
  using V = hn::Vec<decltype(d)>;
  constexpr std::size_t kWide = hn::MaxLanes(decltype(d)());
  const auto set = [&](double value) HWY_ATTR { return hn::Set(d, static_cast<T>(value)); };
  const Splitting& split = influence.splitting;
  const Size3& orders = influence.orders;
  const Size3 size{2 * orders[0], 2 * orders[1], 2 * orders[2]};
  const double to_x = 2 / (split.reach.band * split.reach.band), kappa = split.near.law.kappa;
  T window[kMaxNearDegree + 1];
  std::ranges::copy(split.window, window);
  V virial[7];  // the last is the energy
  for (V& part : virial) part = set(0);

  for (std::size_t k = 0; k < orders[1]; ++k) {
    for (std::size_t first = 0; first < orders[2]; first += kWide) {
      const std::size_t count = std::min(kWide, orders[2] - first);
      const auto row = [&](int i) {
        return modes + flatten({h + (i >> 2) * orders[0], k + (i >> 1 & 1) * orders[1],
                                first + (i & 1) * orders[2]},
                               size);
      };
      V in[8], out[8];
      T lanes[kWide] = {};
      for (int i = 0; i < 8; ++i) {
        if (count < kWide) std::copy_n(row(i), count, lanes);
        in[i] = hn::LoadU(d, count < kWide ? lanes : row(i));
        out[i] = set(0);
      }
      const V l = hn::Iota(d, static_cast<T>(first));
      // A wave counts with its opposite, and comes up twice for each order that is zero.
      const V share = set(influence.factor * (h == 0 ? 0.5 : 1) * (k == 0 ? 0.5 : 1)) *
                      hn::IfThenElse(l == set(0), set(1), set(2));
      for (const double k_sign : {1, -1}) {
        const Vec3 base = times(Vec3{double(h), k_sign * double(k), 0}, influence.waves);
        for (const double l_sign : {1, -1}) {
          V wave[3], k2 = set(0);
          for (int a = 0; a < 3; ++a) {
            wave[a] = hn::MulAdd(l, set(l_sign * influence.waves[2][a]), set(base[a]));
            k2 = hn::MulAdd(wave[a], wave[a], k2);
          }
          const V x = hn::MulAdd(k2, set(to_x), set(-1));
          const auto inside = hn::And(x<set(1), k2> set(0));
          if (hn::AllFalse(d, inside)) continue;
          const V inverse = set(1) / (k2 + set(kappa * kappa));
          V envelope = share * inverse, slope;
          if (split.blur > 0)
            envelope = envelope * hn::Exp(d, hn::Max(k2 * set(-split.blur), set(-80)));
          const V weight =
              hn::IfThenElseZero(inside, envelope * horner_at(x, window, kMaxNearDegree, &slope));
          const V change = hn::IfThenElseZero(
              inside, envelope * slope * set(to_x) - weight * (inverse + set(split.blur)));

          const V s = set(k_sign), t = set(l_sign), st = set(k_sign * l_sign);
          const V real = in[0] - s * in[6] - t * in[5] - st * in[3];
          const V imaginary = in[4] + s * in[2] + t * in[1] - st * in[7];
          const V re = weight * real, im = weight * imaginary;
          const V parts[8] = {re, t * im,          s * im,          hn::Neg(st * re),
                              im, hn::Neg(t * re), hn::Neg(s * re), hn::Neg(st * im)};
          for (int i = 0; i < 8; ++i) out[i] = out[i] + parts[i];

          const V power = real * real + imaginary * imaginary, term = power * change;
          constexpr int kRow[6] = {0, 1, 2, 0, 0, 1}, kColumn[6] = {0, 1, 2, 1, 2, 2};
          for (int i = 0; i < 6; ++i)
            virial[i] = hn::MulAdd(term * wave[kRow[i]], wave[kColumn[i]], virial[i]);
          virial[6] = hn::MulAdd(power, weight, virial[6]);
        }
      }
      for (int i = 0; i < 8; ++i) {
        hn::StoreU(out[i], d, count < kWide ? lanes : row(i));
        if (count < kWide) std::copy_n(lanes, count, row(i));
      }
    }
  }
  Symmetric sum;
  for (int i = 0; i < 6; ++i) {
    sum[i] = hn::GetLane(hn::SumOfLanes(d, hn::MulAdd(virial[6], set(i < 3 ? 0.5 : 0), virial[i])));
  }
  return sum;
}

Symmetric weigh_floats(const Influence& influence, std::size_t h, float* modes) {
  return weigh_plane(influence, h, modes);
}

Symmetric weigh_doubles(const Influence& influence, std::size_t h, double* modes) {
  return weigh_plane(influence, h, modes);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield {
namespace cpu {

HWY_EXPORT(weigh_floats);
HWY_EXPORT(weigh_doubles);

template <class T>
Symmetric weigh_modes(const Influence& influence, T* modes) {
  std::vector<Symmetric> planes(influence.orders[0]);
#pragma omp parallel for schedule(dynamic) if (volume(influence.orders) > 300)
  for (std::size_t h = 0; h < planes.size(); ++h) {
    if constexpr (std::is_same_v<T, float>) {
      planes[h] = HWY_DYNAMIC_DISPATCH(weigh_floats)(influence, h, modes);
    } else {
      planes[h] = HWY_DYNAMIC_DISPATCH(weigh_doubles)(influence, h, modes);
    }
  }
  modes[0] = static_cast<T>(influence.mean);
  Symmetric sum{};
  for (const Symmetric& plane : planes)
    std::ranges::transform(sum, plane, sum.begin(), std::plus());
  return sum;
}

}  // namespace cpu

Symmetric apply_influence(const Influence& influence, float* modes) {
  return cpu::weigh_modes(influence, modes);
}

Symmetric apply_influence(const Influence& influence, double* modes) {
  return cpu::weigh_modes(influence, modes);
}

}  // namespace darkfield
#endif
