// One pass of ion placement, bound by memory. A thread takes rows along z, with dz² tabulated. For
// each row it marks the excluded points, adds the ion with SIMD, and scans for the minimum.
#include <vector>

#include "base/threads.hpp"
#include "device/cpu/host_buffer.hpp"
#include "device/cpu/simd_targets.hpp"
#include "field/ions/ion_placement.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/ions/ions_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "field/pair_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

template <class L>
struct IonRows {
  static Lowest run(const IonPass& pass, const PairLaw& pair_law, Range rows, float* potential,
                    std::uint8_t* blocked) {
    const L law(pair_law);
    const auto softening2 = static_cast<float>(pair_law.softening * pair_law.softening);
    const auto squared = [&](int axis, std::size_t index) {
      const float delta = static_cast<float>(int(index) - pass.site[axis]) * pass.spacing[axis];
      return delta * delta;
    };
    const std::size_t length = pass.size[2];
    std::vector<float> dz2(round_up(length, kLanes));
    for (std::size_t k = 0; k < length; ++k) dz2[k] = squared(2, k);

    Lowest lowest;
    for (std::size_t row = rows.first; row < rows.first + rows.count; ++row) {
      const float across = squared(0, row / pass.size[1]) + squared(1, row % pass.size[1]);
      float* values = potential + row * length;
      std::uint8_t* taken = blocked + row * length;
      for (std::size_t k = 0; k < length && across < pass.exclusion_squared; ++k) {
        if (across + dz2[k] < pass.exclusion_squared) taken[k] = 1;
      }
      for (std::size_t k = 0; k < length; k += kLanes) {
        const Vector change =
            splat(pass.charge / L::kGain) * law(load(&dz2[k]) + splat(across + softening2));
        if (k + kLanes <= length) {
          store(load(values + k) + change, values + k);
          continue;
        }
        float tail[kLanes];
        store(change, tail);
        for (std::size_t i = k; i < length; ++i) values[i] += tail[i - k];
      }
      for (std::size_t k = 0; k < length; ++k) {
        const float energy = pass.sign * values[k];
        if (energy < lowest.energy && taken[k] == 0) {
          lowest = {energy, static_cast<std::uint32_t>(row * length + k)};
        }
      }
    }
    return lowest;
  }
};

Lowest ion_rows(const IonPass& pass, const PairLaw& law, Range rows, float* potential,
                std::uint8_t* blocked) {
  return with_law<IonRows>(law, pass, law, rows, potential, blocked);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(ion_rows);

class HostIons final : public IonOps {
  Lowest update(const IonPass& pass, const PairLaw& law, Array<float>& potential,
                Array<std::uint8_t>& blocked) override {
    constexpr std::size_t kPointsPerTask = 1 << 16;
    const std::size_t rows = std::size_t(pass.size[0]) * pass.size[1];
    const std::size_t per_task = ceil_div(kPointsPerTask, pass.size[2]);
    std::vector<Lowest> parts(ceil_div(rows, per_task));
    parallel_for(parts.size(), [&](std::size_t i) {
      const Range range{i * per_task, std::min(per_task, rows - i * per_task)};
      parts[i] = HWY_DYNAMIC_DISPATCH(ion_rows)(pass, law, range, host(potential), host(blocked));
    });
    Lowest lowest;
    for (const Lowest& part : parts) lowest.consider(part);
    return lowest;
  }
};

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::IonOps> darkfield::IonOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::HostIons>();
}
#endif
