#include "nn/tuning.hpp"

#include <bit>

#include "base/text.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

// Each word is ROWS:COLUMNS:SPAN:GROUP:SPEED. A tile must divide evenly among its work-items.
std::vector<ProductTile> read_tiles(const Options& options, std::string_view key, bool by_warps) {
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
  };
}

NetworkTuning::NetworkTuning(const Options& given)
    : image_batch(given.integer("image_batch")),
      convolution(static_cast<ConvolutionMethod>(given.choice("convolution"))),
      product_tiles(read_tiles(given, "product_tiles", false)),
      tensor_tiles(read_tiles(given, "tensor_tiles", true)),
      winograd_channels(given.real("winograd_channels")),
      gradient_items(given.integer("gradient_items")),
      gradient_columns(power_of_two(given, "gradient_columns")) {}

}  // namespace darkfield
