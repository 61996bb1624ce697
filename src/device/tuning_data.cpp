#include "device/tuning_data.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/embedded.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

bool chooses_devices(std::string_view key) {
  return key == "match" || key == "type";
}

bool is_for_opencl_alone(std::string_view key) {
  return is_among(key,
                  "direct_group direct_tile near_group near_tile group pinned_mib clblast_xgemm "
                  "product_tiles tensor_tiles winograd_channels gradient_items gradient_columns "
                  "pgs_lanes pgs_group");
}

bool applies(const Section& section, const opencl::DeviceDescription* device) {
  if (device == nullptr || section.type == "native") {
    return device == nullptr && section.type == "native";
  }
  const Options options(section, tuning_options());
  if (options.given("type") && lower(options.text("type")) != lower(device->type)) return false;
  const std::string names = lower(options.text("match"));
  const std::string described = lower(device->vendor + " " + device->full_name());
  return names.empty() || std::ranges::any_of(split(names, ','), [&](std::string_view name) {
           return !name.empty() && described.find(name) != std::string::npos;
         });
}

std::size_t power_of_two(const Options& options, std::string_view key) {
  const auto value = static_cast<std::size_t>(options.integer(key));
  if (!std::has_single_bit(value)) options.place(key).fail("{} must be a power of two", key);
  return value;
}

TileShape tile_shape(const Options& options, const std::string& kernel) {
  constexpr std::size_t kMostPoints = 64;
  const auto sizes = [&](const std::string& key) {
    const auto [x, y, z] = options.triple(key);
    return Size3{std::size_t(x), std::size_t(y), std::size_t(z)};
  };
  const TileShape shape{sizes(kernel + "_group"), sizes(kernel + "_tile")};
  if (volume(shape.tile) > kMostPoints) {
    options.place(kernel + "_tile").fail("a tile holds at most {} points", kMostPoints);
  }
  return shape;
}

// Each word is ROWS:COLUMNS:SPAN:GROUP:SPEED. The shapes must share out evenly in the kernel.
std::vector<ProductTile> product_tiles(const Options& options, std::string_view key,
                                       bool by_warps) {
  const std::string text = options.text(key);
  std::vector<std::string_view> words;
  split_words(text, words);
  std::vector<ProductTile> tiles;
  for (const std::string_view word : words) {
    std::vector<std::size_t> n;
    for (const std::string_view part : split(word, ':'))
      n.push_back(std::clamp<std::int64_t>(parse_integer(part).value_or(0), 0, 1024));
    bool even = n.size() == 5 && n[4] > 0 &&
                std::all_of(n.begin(), n.end() - 1, std::has_single_bit<std::size_t>);
    if (even) {
      const ProductTile& t =
          tiles.emplace_back(ProductTile{n[0], n[1], n[2], n[3], static_cast<double>(n[4]) / 100});
      const std::size_t workers = by_warps ? t.group / 32 : t.group, least = by_warps ? 16 : 1;
      even = t.span >= (by_warps ? 16 : 4) && t.span <= t.columns && t.group >= 16 &&
             t.group <= 4 * t.rows && workers * t.span >= t.columns &&
             t.rows * t.columns >= least * workers * t.span;
    }
    if (!even)
      options.place(key).fail(
          "{} is not ROWS:COLUMNS:SPAN:GROUP:SPEED, with powers of two that divide the tile",
          quote(word));
  }
  return tiles;
}

Tuning read_tuning(const Options& options) {
  Tuning tuning;
  tuning.slab_points = options.integer("slab_points");
  tuning.launch_evaluations = options.real("launch_evaluations");
  tuning.band_rows = power_of_two(options, "band_rows");
  tuning.costs = {options.real("cost_point_pair"),
                  options.real("cost_near_pair"),
                  options.real("cost_near_point_pair"),
                  options.real("cost_mesh_node"),
                  options.real("cost_atom"),
                  options.real("cost_grid_point"),
                  options.real("cost_fast_setup")};
  tuning.pgs_domain_rows = options.integer("pgs_domain_rows");
  tuning.pgs_shared_rows = options.integer("pgs_shared_rows");
  tuning.pgs_lanes = power_of_two(options, "pgs_lanes");
  tuning.pgs_group = power_of_two(options, "pgs_group");
  tuning.direct = tile_shape(options, "direct");
  tuning.near = tile_shape(options, "near");
  tuning.group = power_of_two(options, "group");
  tuning.pinned_bytes = options.integer("pinned_mib") << 20;
  tuning.clblast_xgemm = options.text("clblast_xgemm");
  tuning.image_batch = options.integer("image_batch");
  tuning.convolution = static_cast<ConvolutionMethod>(options.choice("convolution"));
  tuning.product_tiles = product_tiles(options, "product_tiles", false);
  tuning.tensor_tiles = product_tiles(options, "tensor_tiles", true);
  tuning.winograd_channels = options.real("winograd_channels");
  tuning.gradient_items = options.integer("gradient_items");
  tuning.gradient_columns = power_of_two(options, "gradient_columns");
  return tuning;
}

}  // namespace

const OptionTable& tuning_options() {
  static const OptionTable table{
      {"match", Type::text, "",
       "In [device]: applies where the vendor or name in 'darkfield devices -v' contains one of "
       "these, separated by commas."},
      {"type",
       Type::choice,
       "",
       "In [device]: applies to this type alone.",
       0,
       0,
       {"GPU", "CPU", "other"}},
      {"slab_points", Type::integer, "1048576", "The most points of a map in one buffer.", 1,
       1 << 30},
      {"launch_evaluations", Type::real, "1e9",
       "The work of one launch, in evaluations of the direct sum.", 1},
      {"direct_group", Type::integers, "1", "Work-items in a group of the direct sum.", 1, 1024},
      {"direct_tile", Type::integers, "1", "Grid points that each of those holds.", 1, 64},
      {"near_group", Type::integers, "1", "Work-items in a group of the near field.", 1, 1024},
      {"near_tile", Type::integers, "1", "Grid points that each of those holds.", 1, 64},
      {"group", Type::integer, "64", "Work-items in a group of the other kernels; a power of two.",
       1, 1024},
      {"band_rows", Type::integer, "8", "Rows in a block of a banded matrix; a power of two.", 4,
       64},
      {"pinned_mib", Type::integer, "16", "Page-locked memory for large transfers; 0 for none.", 0,
       1024},
      {"clblast_xgemm", Type::text, "",
       "All parameters of CLBlast's Xgemm kernel, as NAME:NUMBER separated by blanks."},
      {"image_batch", Type::integer, "1",
       "Images run at once, unless batch is on the command line.", 1, 4096},
      {"convolution",
       Type::choice,
       "auto",
       "Forces a method on the convolutions that it suits; gemm is CLBlast or OpenBLAS.",
       0,
       0,
       {"auto", "gemm", "direct", "winograd"}},
      {"product_tiles", Type::text, "",
       "Tiles that a convolution chooses among, as ROWS:COLUMNS:SPAN:GROUP:SPEED separated by "
       "blanks: cells, filters, a work-item's filters, work-items, and percent of the best speed."},
      {"tensor_tiles", Type::text, "",
       "The same for tensor cores, where SPAN is a warp's filters."},
      {"winograd_channels", Type::real, "48",
       "Winograd's method is used from about this many channels.", 0},
      {"gradient_items", Type::integer, "512",
       "Work-items for each compute unit among which a weight gradient's cells are shared.", 1,
       65536},
      {"gradient_columns", Type::integer, "64",
       "The most filters in a tile of a weight gradient; a power of two.", 32, 64},
      {"pgs_lanes", Type::integer, "8",
       "Bundles of constraint rows that lie side by side in a device's memory; a power of two.", 1,
       256},
      {"pgs_group", Type::integer, "64", "Work-items in a group of the solver; a power of two.", 1,
       1024},
      {"pgs_domain_rows", Type::integer, "2048",
       "Small islands go to one thread or work-group until it has about this many rows.", 1, 1e9},
      {"pgs_shared_rows", Type::integer, "16384",
       "An island with more rows is shared among all threads or work-groups.", 0, 1e9},
      {"cost_point_pair", Type::real, "1",
       "A pair of the direct sum at scattered points, in pairs on a grid, like all costs.", 0},
      {"cost_near_pair", Type::real, "1", "A pair of the near field on a grid.", 0},
      {"cost_near_point_pair", Type::real, "1", "A pair of the near field at scattered points.", 0},
      {"cost_mesh_node", Type::real, "1", "A node of the fast method's mesh.", 0},
      {"cost_atom", Type::real, "1", "Binning, sending and spreading an atom.", 0},
      {"cost_grid_point", Type::real, "1", "Interpolating the mesh at a grid point.", 0},
      {"cost_fast_setup", Type::real, "0", "Planning, and loading the fast method's kernels.", 0},
  };
  return table;
}

TuningData::TuningData(std::vector<Entry> overrides, Observer& observer)
    : overrides_(std::move(overrides)) {
  constexpr const char* kShipped = "data/tuning.cfg";
  LineReader shipped(embedded_file(kShipped).value(), kShipped);
  sections_ = read_cfg(shipped, {}, observer);
  shipped_ = sections_.size();
  if (const char* path = std::getenv("DARKFIELD_TUNING"); path != nullptr && *path != '\0') {
    LineReader own{Path(path)};
    for (Section& section : read_cfg(own, {}, observer)) sections_.push_back(std::move(section));
  }
  for (const Section& section : sections_) {
    if (section.type != "native" && section.type != "device") {
      section.place.fail("a tuning file has [native] and [device] sections, not [{}]",
                         section.type);
    }
    read_tuning(Options(section, tuning_options()));
    for (const Entry& entry : section.entries) {
      if (section.type == "native" &&
          (chooses_devices(entry.key) || is_for_opencl_alone(entry.key))) {
        observer.warn(fmt::format("{}: {} has no effect in [native]; it belongs in [device]",
                                  entry.place.text(), entry.key));
      }
    }
  }
  for (const Entry& entry : overrides_) {
    if (chooses_devices(entry.key))
      entry.place.fail("{} is for a tuning file's [device]; -i chooses the device", entry.key);
  }
  tuning(nullptr);
}

std::vector<const Section*> TuningData::users_device_sections() const {
  std::vector<const Section*> found;
  for (const Section& section : std::span(sections_).subspan(shipped_)) {
    if (section.type == "device") found.push_back(&section);
  }
  return found;
}

void TuningData::warn_of_unused(const opencl::DeviceDescription* device, Observer& observer) const {
  for (const Entry& entry : overrides_) {
    if (device == nullptr && is_for_opencl_alone(entry.key)) {
      observer.warn(
          fmt::format("{} has no effect, since this runs on the native CPU; -i chooses "
                      "an OpenCL device",
                      entry.place.text()));
    }
  }
  const std::vector<const Section*> own = users_device_sections();
  if (device == nullptr || own.empty() ||
      std::ranges::any_of(own, [&](const Section* section) { return applies(*section, device); }))
    return;
  observer.warn(fmt::format(
      "{}: no [device] matches the {} {} of {}, so it has the built-in tuning",
      own[0]->place.source, device->type, quote(device->full_name()), quote(device->vendor)));
}

std::vector<std::string> TuningData::unmatched(
    std::span<const opencl::DeviceDescription> devices) const {
  std::vector<std::string> notes;
  for (const Section* section : users_device_sections()) {
    if (std::ranges::none_of(devices, [&](const auto& d) { return applies(*section, &d); }))
      notes.push_back(section->place.text() + ": this [device] matches no device here");
  }
  return notes;
}

Options TuningData::options(const opencl::DeviceDescription* device) const {
  Section merged{"tuning", {}, {}};
  for (const Section& section : sections_) {
    if (!applies(section, device)) continue;
    for (const Entry& entry : section.entries) {
      if (!chooses_devices(entry.key)) merged.set(entry);
    }
  }
  for (const Entry& entry : overrides_) merged.set(entry);
  return {merged, tuning_options()};
}

Tuning TuningData::tuning(const opencl::DeviceDescription* device) const {
  return read_tuning(options(device));
}

}  // namespace darkfield
