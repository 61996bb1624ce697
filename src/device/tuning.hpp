// Sizes and costs that suit one device. The values are data: see data/tuning.cfg.
#pragma once

#include <algorithm>
#include <any>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/geometry.hpp"
#include "config/options.hpp"

namespace darkfield {

// A work-group of `group` work-items, each of which holds `tile` outputs in registers.
struct TileShape {
  Size3 group{};
  Size3 tile{};
};

struct Tuning {
  std::size_t slab_points = 0;
  double launch_evaluations = 0;
  // Only OpenCL reads these three.
  std::size_t group = 0;  // the work-group size of one-dimensional kernels
  std::size_t pinned_bytes = 0;
  std::string clblast_xgemm;

  std::vector<std::any> domains = {};

  // A domain's own values, of the type that it gave to TuningKeys::add.
  template <class T>
  const T& of() const {
    for (const std::any& values : domains) {
      if (const T* found = std::any_cast<T>(&values)) return *found;
    }
    throw std::logic_error("a domain has not registered its tuning");
  }
};

// The keys of tuning files: the device's own, and then each domain's.
struct TuningKeys {
  TuningKeys();

  // T has a constructor from Options, and static `options()` and `kOpenClOnly`.
  template <class T>
  void add() {
    std::ranges::copy(T::options(), std::back_inserter(options));
    opencl_only.append(" ").append(T::kOpenClOnly);
    readers.push_back([](const Options& given) { return std::any(T(given)); });
  }
  // Throws an Error for a value that no kernel can use.
  Tuning read(const Options& given) const;

  OptionTable options;
  std::string opencl_only;  // keys with no effect on the native CPU, separated by blanks
  std::vector<std::any (*)(const Options&)> readers;
};

std::size_t power_of_two(const Options& options, std::string_view key);

}  // namespace darkfield
