#include "device/tuning.hpp"

#include <bit>

namespace darkfield {

TuningKeys::TuningKeys() : opencl_only("group pinned_mib clblast_xgemm") {
  using Type = Option::Type;
  options = {
      {"match", Type::text, "",
       "In [device]: applies where the vendor or name in 'darkfield devices -v' contains one of "
       "these, separated by commas."},
      {.key = "type",
       .type = Type::choice,
       .help = "In [device]: applies to this type alone.",
       .choices = {"GPU", "CPU", "other"}},
      {"slab_points", Type::integer, "1048576", "The most values of a large result in one buffer.",
       1, 1 << 30},
      {"launch_evaluations", Type::real, "1e9",
       "The work of one launch, in evaluations of a reciprocal square root and its sum.", 1},
      {"group", Type::integer, "64", "Work-items in a group of the other kernels; a power of two.",
       1, 1024},
      {"pinned_mib", Type::integer, "16", "Page-locked memory for large transfers; 0 for none.", 0,
       1024},
      {"clblast_xgemm", Type::text, "",
       "All parameters of CLBlast's Xgemm kernel, as NAME:NUMBER separated by blanks."},
  };
}

Tuning TuningKeys::read(const Options& given) const {
  Tuning tuning{.slab_points = static_cast<std::size_t>(given.integer("slab_points")),
                .launch_evaluations = given.real("launch_evaluations"),
                .group = power_of_two(given, "group"),
                .pinned_bytes = static_cast<std::size_t>(given.integer("pinned_mib")) << 20,
                .clblast_xgemm = given.text("clblast_xgemm")};
  for (const auto reader : readers) tuning.domains.push_back(reader(given));
  return tuning;
}

std::size_t power_of_two(const Options& options, std::string_view key) {
  const auto value = static_cast<std::size_t>(options.integer(key));
  if (!std::has_single_bit(value)) options.place(key).fail("{} must be a power of two", key);
  return value;
}

}  // namespace darkfield
