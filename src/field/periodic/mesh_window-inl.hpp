// Spreading and interpolation at one site. Included once for each SIMD target, hence the toggling
// guard.
#if defined(DARKFIELD_MESH_WINDOW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKFIELD_MESH_WINDOW_INL
#undef DARKFIELD_MESH_WINDOW_INL
#else
#define DARKFIELD_MESH_WINDOW_INL
#endif

#include "device/cpu/host_buffer.hpp"
#include "device/cpu/vectors-inl.hpp"
#include "field/periodic/ewald_ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

class HostMesh {
 public:
  explicit HostMesh(const EwaldMesh& mesh)
      : steps_(mesh.steps),
        row_(mesh.nodes[2]),
        plane_(mesh.nodes[1] * row_),
        width_(mesh.width),
        powers_(host(mesh.window)),
        values_(host(mesh.values)) {}

  // Adds to the planes from `first` up to `end` alone.
  HWY_INLINE void spread(const Site& site, std::size_t first, std::size_t end) const {
    const std::size_t x = std::uint64_t{site.at[0]} * steps_[0] >> 32;
    if (x >= end || x + width_ <= first) return;
    const Window window = window_at<false>(site.at);
    for (std::size_t k = 0; k < kMost; k += kWide) {
      const Row along = hn::LoadU(d_, window.weights[2] + k) * hn::Set(d_, site.charge);
      for (std::size_t i = std::max(first, x) - x; i < std::min(width_, end - x); ++i) {
        const Row sheet = along * hn::Set(d_, window.weights[0][i]);
        float* nodes = window.first + i * plane_ + k;
        for (std::size_t j = 0; j < width_; ++j, nodes += row_)
          hn::StoreU(hn::MulAdd(sheet, hn::Set(d_, window.weights[1][j]), hn::LoadU(d_, nodes)), d_,
                     nodes);
      }
    }
  }

  // The potential, and with kGradient, its derivative by each fraction.
  template <bool kGradient>
  HWY_INLINE float at(const Fractions& site, Float3& gradient) const {
    const Window window = window_at<kGradient>(site);
    Row sums[4] = {hn::Zero(d_), hn::Zero(d_), hn::Zero(d_), hn::Zero(d_)};
    for (std::size_t k = 0; k < kMost; k += kWide) {
      Row line = hn::Zero(d_), by_a = hn::Zero(d_), by_b = hn::Zero(d_);
      for (std::size_t i = 0; i < width_; ++i) {
        const float* nodes = window.first + i * plane_ + k;
        Row sheet = hn::Zero(d_), tilt = hn::Zero(d_);
        for (std::size_t j = 0; j < width_; ++j, nodes += row_) {
          sheet = hn::MulAdd(hn::Set(d_, window.weights[1][j]), hn::LoadU(d_, nodes), sheet);
          if (kGradient)
            tilt = hn::MulAdd(hn::Set(d_, window.slopes[1][j]), hn::LoadU(d_, nodes), tilt);
        }
        line = hn::MulAdd(hn::Set(d_, window.weights[0][i]), sheet, line);
        if (kGradient) by_a = hn::MulAdd(hn::Set(d_, window.slopes[0][i]), sheet, by_a);
        by_b = hn::MulAdd(hn::Set(d_, window.weights[0][i]), tilt, by_b);
      }
      const Row along = hn::LoadU(d_, window.weights[2] + k);
      sums[0] = hn::MulAdd(by_a, along, sums[0]);
      sums[1] = hn::MulAdd(by_b, along, sums[1]);
      if (kGradient) sums[2] = hn::MulAdd(line, hn::LoadU(d_, window.slopes[2] + k), sums[2]);
      sums[3] = hn::MulAdd(line, along, sums[3]);
    }
    for (int a = 0; kGradient && a < 3; ++a)
      gradient[a] = hn::GetLane(hn::SumOfLanes(d_, sums[a])) * 2 * static_cast<float>(steps_[a]);
    return hn::GetLane(hn::SumOfLanes(d_, sums[3]));
  }

 private:
  static constexpr std::size_t kMost = MeshWindow::kMostWidth;
  using Tag = hn::CappedTag<float, kMost>;
  using Row = hn::Vec<Tag>;
  static constexpr Tag d_{};
  static constexpr std::size_t kWide = hn::MaxLanes(Tag());

  struct Window {
    float* first;
    float weights[3][kMost], slopes[3][kMost];
  };

  template <bool kSlopes>
  HWY_INLINE Window window_at(const Fractions& site) const {
    Window window;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    Size3 node;
#pragma GCC unroll 3
    for (int a = 0; a < 3; ++a) {
      const std::uint64_t place = site[a] * steps_[a];
      node[a] = place >> 32;
      const auto centred = static_cast<std::int32_t>(place ^ 0x80000000U);
      const Row x = hn::Set(d_, static_cast<float>(centred) * 0x1p-31F);
      for (std::size_t k = 0; k < kMost; k += kWide) {
        Row value = hn::LoadU(d_, powers_ + MeshWindow::kDegree * kMost + k), slope = hn::Zero(d_);
#pragma GCC unroll 9
        for (int power = MeshWindow::kDegree - 1; power >= 0; --power) {
          slope = hn::MulAdd(slope, x, value);
          value = hn::MulAdd(value, x, hn::LoadU(d_, powers_ + power * kMost + k));
        }
        hn::StoreU(value, d_, window.weights[a] + k);
        if (kSlopes) hn::StoreU(slope, d_, window.slopes[a] + k);
      }
    }
    window.first = values_ + node[0] * plane_ + node[1] * row_ + node[2];
    return window;
  }

  Size3 steps_;
  std::size_t row_, plane_, width_;
  const float* powers_;
  float* values_;
};

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
