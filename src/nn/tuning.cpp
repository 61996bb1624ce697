#include "nn/tuning.hpp"

#include <bit>

#include "base/text.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

// A tile must divide evenly among its work-items.
bool suits(const ProductTile& t, Engine engine) {
  const bool by_warps = engine >= Engine::warps;
  const std::size_t workers = by_warps ? t.group / 32 : t.group, least = by_warps ? 16 : 1;
  if (engine == Engine::warpgroups &&
      (t.span != t.columns || t.span < 32 || t.span > 128 || t.group < 128))
    return false;
  const auto is_role = [&](std::size_t items) {
    return (items == 128 || items == 256) && items <= 4 * t.rows;
  };
  if (t.items() > t.group &&
      (engine != Engine::warpgroups || !is_role(t.fetchers) || !is_role(t.finishers)))
    return false;
  return std::ranges::all_of(std::array{t.rows, t.columns, t.span, t.group},
                             std::has_single_bit<std::size_t>) &&
         t.speed > 0 && t.stages >= 2 && (t.row_bytes == 64 || (by_warps && t.row_bytes == 128)) &&
         t.span >= (by_warps ? 16 : 4) && t.span <= t.columns && t.group >= 16 &&
         t.group <= 4 * t.rows && workers * t.span >= t.columns &&
         t.rows * t.columns >= least * workers * t.span;
}

// Each word is ROWS:COLUMNS:SPAN:GROUP:SPEED, and may go on with :STAGES:BYTES, and then
// :FETCHERS:FINISHERS.
std::vector<ProductTile> read_tiles(const Options& options, Engine engine) {
  const std::string_view key = NetworkTuning::tiles_key(engine);
  const std::string text = options.text(key);
  std::vector<std::string_view> words;
  split_words(text, words);
  std::vector<ProductTile> tiles;
  for (const std::string_view word : words) {
    std::vector<std::size_t> n;
    for (const std::string_view part : split(word, ':'))
      n.push_back(std::clamp<std::int64_t>(parse_integer(part).value_or(0), 0, 1024));
    if (n.size() == 5) n.insert(n.end(), {ProductTile().stages, ProductTile().row_bytes});
    if (n.size() == 7) n.resize(9);
    if (n.size() == 9)
      tiles.push_back(
          {n[0], n[1], n[2], n[3], static_cast<double>(n[4]) / 100, n[5], n[6], n[7], n[8]});
    if (n.size() != 9 || !suits(tiles.back(), engine))
      options.place(key).fail(
          "{} is not ROWS:COLUMNS:SPAN:GROUP:SPEED, with powers of two that divide the tile",
          quote(word));
  }
  return tiles;
}

}  // namespace

OptionTable NetworkTuning::options() {
  return {
      {"image_batch", Type::integer, "1",
       "Images run at once, unless batch is on the command line.", 1, 4096},
      {"convolution",
       Type::choice,
       "auto",
       "Forces a method on the convolutions that it suits; gemm is CLBlast or OpenBLAS.",
       0,
       0,
       {"auto", "gemm", "direct", "winograd"}},
      {"engine",
       Type::choice,
       "auto",
       "The first way of multiplying tiles to try. One that does not build, or fails its check, "
       "gives way to the one before it in this list. All but portable are NVIDIA's: cp.async, "
       "mma.sync and wgmma.",
       0,
       0,
       {"auto", "portable", "async_copies", "warps", "warpgroups"}},
      {"product_tiles", Type::text, "",
       "Tiles that a convolution chooses among, as ROWS:COLUMNS:SPAN:GROUP:SPEED separated by "
       "blanks: cells, filters, a work-item's filters, work-items, and percent of the best speed."},
      {"tensor_tiles", Type::text, "",
       "The same for tensor cores, where SPAN is a warp's filters. :STAGES:BYTES may follow: the "
       "steps in local memory, 2 by default, and a step's depth, 64 or 128."},
      {"warpgroup_tiles", Type::text, "",
       "The same for Hopper's wgmma, where SPAN is COLUMNS, from 32 to 128, and GROUP at least "
       "128. A further "
       ":FETCHERS:FINISHERS, each 128 or 256, adds work-items that only copy or only store."},
      {"splits", Type::integer, "0",
       "Forces the number of work-groups that share a tile's depth; 0 chooses it.", 0, 1024},
      {"pad_values", Type::integer, "2000000",
       "In 16 bits, an input whose channels are not a multiple of four is first copied with them "
       "padded, if its windows have this many values in all.",
       0, 1e15},
      {"winograd_channels", Type::real, "48",
       "Winograd's method is used from about this many channels.", 0},
      {"gradient_items", Type::integer, "512",
       "The most work-items for each compute unit among which a weight gradient's cells are "
       "shared.",
       1, 65536},
      {"gradient_columns", Type::integer, "64",
       "The most filters in a tile of a weight gradient without tensor cores; a power of two.", 32,
       64},
  };
}

NetworkTuning::NetworkTuning(const Options& given)
    : image_batch(given.integer("image_batch")),
      convolution(static_cast<ConvolutionMethod>(given.choice("convolution"))),
      product_tiles(read_tiles(given, Engine::portable)),
      tensor_tiles(read_tiles(given, Engine::warps)),
      warpgroup_tiles(read_tiles(given, Engine::warpgroups)),
      splits(given.integer("splits")),
      pad_values(given.integer("pad_values")),
      winograd_channels(given.real("winograd_channels")),
      gradient_items(given.integer("gradient_items")),
      gradient_columns(power_of_two(given, "gradient_columns")) {
  if (given.choice("engine") > 0) engine = static_cast<Engine>(given.choice("engine") - 1);
}

}  // namespace darkfield
