#include "picture/line_plot.hpp"

#include <cmath>

#include "io/images/image_file.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

// The pixel rows where runs of the first series' blue begin, from the top.
std::vector<int> blue_rows(const LinePlot& plot) {
  const Scratch scratch;
  const Path path = scratch.write("plot.png", "");
  OutputFile file(path);
  write_line_plot(file, plot);
  file.commit();
  const Image image = read_image(path);
  std::vector<int> rows;
  bool before = false;
  for (std::size_t y = 0; y < image.height; ++y) {
    bool blue = false;
    for (std::size_t at = 3 * y * image.width; at < 3 * (y + 1) * image.width; at += 3) {
      blue = blue || (image.samples[at] == 0 && image.samples[at + 2] > 40'000);
    }
    if (blue && !before) rows.push_back(static_cast<int>(y));
    before = blue;
  }
  return rows;
}

TEST(LinePlot, SpacesDotsByItsAxis) {
  LinePlot plot{"", "", "", true, {{"", {0, 1, 2}, {1, 10, 100}, Series::Style::dots}}};
  std::vector<int> rows = blue_rows(plot);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_NEAR(rows[1] - rows[0], rows[2] - rows[1], 1);
  plot.log_y = false;
  rows = blue_rows(plot);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_NEAR(rows[1] - rows[0], 10 * (rows[2] - rows[1]), 10);
}

TEST(LinePlot, BreaksALineAtWhatItCannotShow) {
  for (const double gap : {0.0, double(NAN), double(INFINITY)}) {
    EXPECT_EQ(blue_rows({"", "", "", true, {{"", {0, 1, 2, 3, 4}, {1, 2, gap, 8, 9}}}}).size(), 2);
  }
  EXPECT_EQ(blue_rows({"", "", "", true, {{"", {5}, {NAN}}}}).size(), 0);
  EXPECT_EQ(blue_rows({"", "", "", false, {{"", {5}, {0}, Series::Style::dots}}}).size(), 1);
}

}  // namespace
}  // namespace darkfield::test
