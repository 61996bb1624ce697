#include "picture/lettering.hpp"

#include <stb/stb_truetype.h>

#include <bit>
#include <cmath>
#include <vector>

#include "base/embedded.hpp"

namespace darkfield {
namespace {

const stbtt_fontinfo& font() {
  static const stbtt_fontinfo loaded = [] {
    stbtt_fontinfo info{};
    const auto file = embedded_file("font.ttf");
    if (!file ||
        stbtt_InitFont(&info, reinterpret_cast<const unsigned char*>(file->data()), 0) == 0) {
      fail("the built-in font is missing or damaged");
    }
    return info;
  }();
  return loaded;
}

// Decodes and removes the first UTF-8 character of `text`. A control character becomes a space.
int take_character(std::string_view& text) {
  constexpr int kReplacement = 0xFFFD;
  const auto first = static_cast<unsigned char>(text[0]);
  text.remove_prefix(1);
  const int length = std::countl_one(first);
  if (length == 0) return first < ' ' || first == 0x7F ? ' ' : first;
  if (length == 1 || length > 4) return kReplacement;
  int code = first & (0x7F >> length);
  for (int i = 1; i < length; ++i) {
    if (text.empty() || (text[0] & 0xC0) != 0x80) return kReplacement;
    code = code << 6 | (text[0] & 0x3F);
    text.remove_prefix(1);
  }
  return code;
}

struct Glyph {
  int index;
  double left;
};

struct Line {
  float scale;
  std::vector<Glyph> glyphs;
  double width = 0;

  void append(int character) {
    const int index = stbtt_FindGlyphIndex(&font(), character);
    if (!glyphs.empty()) {
      width += scale * stbtt_GetGlyphKernAdvance(&font(), glyphs.back().index, index);
    }
    glyphs.push_back({index, width});
    int advance = 0;
    stbtt_GetGlyphHMetrics(&font(), index, &advance, nullptr);
    width += scale * advance;
  }
};

Line set_line(std::string_view text, const TextStyle& style) {
  constexpr int kEllipsis = 0x2026;           // one em wide
  constexpr std::size_t kMostGlyphs = 2'000;  // some have no width
  Line line{stbtt_ScaleForMappingEmToPixels(&font(), static_cast<float>(style.size)), {}};
  while (!text.empty() && line.width <= style.max_width && line.glyphs.size() < kMostGlyphs) {
    line.append(take_character(text));
  }
  if (text.empty() && line.width <= style.max_width) return line;
  while (!line.glyphs.empty() && line.width + style.size > style.max_width) {
    line.width = line.glyphs.back().left;
    line.glyphs.pop_back();
  }
  line.append(kEllipsis);
  return line;
}

}  // namespace

double text_width(std::string_view text, const TextStyle& style) {
  return set_line(text, style).width;
}

void draw_text(Canvas& canvas, Point at, std::string_view text, const TextStyle& style) {
  constexpr double kCapitalHeight = 0.73;  // em
  const Line line = set_line(text, style);
  const double start = -line.width * static_cast<int>(style.align) / 2;
  const int baseline = static_cast<int>(std::lround(style.size * kCapitalHeight / 2));
  const int x = static_cast<int>(std::lround(at.x)), y = static_cast<int>(std::lround(at.y));
  std::vector<unsigned char> cover;
  for (const Glyph& glyph : line.glyphs) {
    const double whole = std::floor(start + glyph.left);
    const auto shift = static_cast<float>(start + glyph.left - whole);
    int left = 0, top = 0, right = 0, bottom = 0;
    stbtt_GetGlyphBitmapBoxSubpixel(&font(), glyph.index, line.scale, line.scale, shift, 0, &left,
                                    &top, &right, &bottom);
    const int width = right - left, height = bottom - top;
    cover.assign(static_cast<std::size_t>(width) * height, 0);
    stbtt_MakeGlyphBitmapSubpixel(&font(), cover.data(), width, height, width, line.scale,
                                  line.scale, shift, 0, glyph.index);
    for (int i = 0; i < width * height; ++i) {
      const int along = static_cast<int>(whole) + left + i % width;
      const int down = baseline + top + i / width;
      canvas.blend(x + (style.upward ? down : along), y + (style.upward ? -along : down),
                   style.colour, cover[i] / 255.0F);
    }
  }
}

}  // namespace darkfield
