#include <cmath>
#include <random>

#include "base/threads.hpp"
#include "field/picture/potential_picture.hpp"
#include "field/picture/slices.hpp"
#include "io/images/image_file.hpp"
#include "molecule/surface.hpp"
#include "picture/colour_scale.hpp"
#include "picture/lettering.hpp"
#include "picture/ticks.hpp"
#include "support/files.hpp"
#include "support/reference.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;

using Pixel = std::array<int, 3>;

bool red(const Pixel& p) {
  return p[0] > p[2] + 60 && p[0] > p[1] + 60;
}
bool blue(const Pixel& p) {
  return p[2] > p[0] + 60;
}
bool yellow(const Pixel& p) {
  return p[1] > p[2] + 80;
}
bool dark(const Pixel& p) {
  return p[0] < 70 && p[1] < 70 && p[2] < 70;
}

// The pixels of some kind in a part of an image.
struct Patch {
  int count = 0;
  Point centre;
  Box box;
};

struct Png {
  std::string png;
  Image decoded;

  explicit Png(const std::function<void(OutputFile&)>& write) {
    const Scratch scratch;
    OutputFile file(scratch / "p.png");
    write(file);
    file.commit();
    png = read_bytes(scratch / "p.png");
    decoded = read_image(scratch / "p.png");
  }

  Pixel at(int x, int y) const {
    const auto* p = &decoded.samples[3 * (y * decoded.width + x)];
    return {p[0] / 257, p[1] / 257, p[2] / 257};  // from 16 bits to 8
  }

  Patch find(const Rect& rect, bool (*wanted)(const Pixel&)) const {
    Patch patch;
    for (int y = rect.top; y < rect.bottom(); ++y) {
      for (int x = rect.left; x < rect.right(); ++x) {
        if (!wanted(at(x, y))) continue;
        ++patch.count;
        patch.centre.x += (x - patch.centre.x) / patch.count;
        patch.centre.y += (y - patch.centre.y) / patch.count;
        patch.box.include(Vec3{1.0 * x, 1.0 * y, 0});
      }
    }
    return patch;
  }
};

constexpr Rect kFront{0, 128, 828, 620}, kBack{832, 128, 800, 620};
constexpr std::array<Rect, 3> kSlices{
    {{30, 930, 530, 400}, {560, 930, 530, 400}, {1090, 930, 530, 400}}};

struct Scene {
  Atoms atoms;
  Grid grid{{-10.1, -10.1, -10.1}, {0.5, 0.5, 0.5}, {41, 41, 41}};
  std::vector<Vec3> ions{};
  std::string title{};
  std::vector<std::vector<Vec3>> calls{};

  Png draw() {
    const PairLaw law{.scale = 100};
    const std::vector<float> values = narrowed(potentials(atoms, law, {grid}));
    const auto at_points = [&](std::span<const Vec3> points) {
      calls.emplace_back(points.begin(), points.end());
      return narrowed(potentials(atoms, law, {std::nullopt, points}));
    };
    return Png([&](OutputFile& file) {
      write_potential_picture(file, {&atoms, kProbeRadius, grid, values, "kT/e", title, "vacuum",
                                     at_points, "ε = 4r", "kT/e", 10, ions});
    });
  }
};

Atoms dipole(const Vec3& positive_end) {
  return {{moved({}, positive_end, -1), positive_end}, {-1, 1}, {}, {}};
}

Atoms cloud(std::size_t count, const Vec3& sides) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit(-0.5, 0.5);
  Atoms atoms;
  for (std::size_t i = 0; i < count; ++i) {
    atoms.positions.push_back(
        {sides[0] * unit(random), sides[1] * unit(random), sides[2] * unit(random)});
    atoms.charges.push_back(unit(random));
  }
  return atoms;
}

TEST(Picture, ShowsEachEndOfADipoleOnItsSide) {
  Scene scene{dipole({1.2, 0, 1.0})};
  const Png image = scene.draw();
  ASSERT_EQ(image.decoded.width, 1800U);
  EXPECT_EQ(image.at(2, 2), (Pixel{255, 255, 255}));
  EXPECT_LT(image.find(kFront, red).centre.x + 200, image.find(kFront, blue).centre.x);
  EXPECT_GT(image.find(kBack, red).centre.x - 200, image.find(kBack, blue).centre.x);
  EXPECT_GT(image.find(kFront, red).count, 30'000);
  EXPECT_GT(image.find(kBack, blue).count, 30'000);

  // x runs to the right in the first two slices, and z upward in the last two.
  for (const Rect& slice : {kSlices[0], kSlices[1]}) {
    EXPECT_LT(image.find(slice, red).centre.x + 30, image.find(slice, blue).centre.x);
  }
  for (const Rect& slice : {kSlices[1], kSlices[2]}) {
    EXPECT_GT(image.find(slice, red).centre.y - 30, image.find(slice, blue).centre.y);
  }
}

TEST(Picture, ShowsTheNearSideInFrontAndTheFarSideBehind) {
  Scene scene{{{{4, 0, 0}, {-4, 0, 0}, {0, 3, 0}, {0, -3, 0}, {0, 0, 1}, {0, 0, -1}},
               {0, 0, 0, 0, 1, -1},
               {},
               {}}};
  const Png image = scene.draw();
  EXPECT_GT(image.find(kFront, blue).count, 20'000);
  EXPECT_EQ(image.find(kFront, red).count, 0);
  EXPECT_GT(image.find(kBack, red).count, 20'000);
  EXPECT_EQ(image.find(kBack, blue).count, 0);
}

TEST(Picture, AsksOnceForPointsAProbeOutsideTheSurface) {
  const Vec3 centre{5000, -3, 2};
  Scene scene{{{centre}, {1}, {2.5F}, {}}};  // far from the grid
  const Png image = scene.draw();
  ASSERT_EQ(scene.calls.size(), 1U);
  EXPECT_GT(scene.calls[0].size(), 10'000U);
  EXPECT_LE(scene.calls[0].size(), 120'000U);
  for (const Vec3& point : scene.calls[0]) {
    ASSERT_NEAR(std::sqrt(distance_squared(point, centre)), 2.5 + 1.4, 0.03);
  }
  const Box ball = image.find(kFront, blue).box;
  EXPECT_NEAR(ball.side(0), ball.side(1), 2);
}

TEST(Picture, SlicesOfOneSignKeepTheirContrastAspectAndOutline) {
  Scene scene{{{{0, 0, 0}}, {-50}, {3}, {}}};
  scene.grid = {{-10.25, -5.25, 0.1}, {0.5, 0.5, 0.5}, {42, 21, 1}};
  const Png image = scene.draw();
  const Box map = image.find(kSlices[0], [](const Pixel& p) { return p[0] > p[2] + 10; }).box;
  EXPECT_NEAR(map.side(0) / map.side(1), 2, 0.02);
  const Rect inside{static_cast<int>(map.low[0]) + 2, static_cast<int>(map.low[1]) + 2,
                    static_cast<int>(map.side(0)) - 4, static_cast<int>(map.side(1)) - 4};
  const Patch outline = image.find(inside, dark);
  EXPECT_NEAR(outline.box.side(0) / map.side(0), 6.0 / 21, 0.01);
  EXPECT_NEAR(outline.centre.x, inside.centre().x, 3);
  EXPECT_GT(image.at(inside.left, inside.top)[1], 180);
  EXPECT_LT(image.at(outline.centre.x, outline.centre.y)[1], 60);
}

TEST(Picture, IonsHideBehindTheMolecule) {
  Scene scene{{{{0, 0, 0}}, {-1}, {4}, {}}};
  scene.ions = {{0, 1, 7}};
  const Png image = scene.draw();
  EXPECT_GT(image.find(kFront, yellow).count, 5'000);
  EXPECT_LT(image.find(kFront, yellow).centre.y, image.find(kFront, red).centre.y);
  EXPECT_EQ(image.find(kBack, yellow).count, 0);
  EXPECT_EQ(image.find(kSlices[0], yellow).count, 0);
  EXPECT_GT(image.find(kSlices[2], yellow).count, 50);
}

TEST(Picture, ShowsAtomsHoweverFarApart) {
  for (const double half : {500.0, 5e6}) {
    Scene scene{dipole({half, 0, 0})};
    const Png image = scene.draw();
    const auto marked = [](const Pixel& p) { return p != Pixel{255, 255, 255}; };
    EXPECT_GT(image.find(kFront, marked).box.side(0), 700) << half;
  }
}

TEST(Picture, HasTheSameBytesOnAnyNumberOfThreads) {
  Scene scene{cloud(60, {14, 10, 8})};
  scene.title = "Å\xFF\n" + std::string(100'000, 'W');
  const int threads = thread_count();
  set_thread_count(1);
  const Png one = scene.draw();
  set_thread_count(3);
  const Png three = scene.draw();
  set_thread_count(threads);
  EXPECT_TRUE(one.png == three.png);
  EXPECT_NEAR(one.find({0, 0, 1800, 75}, dark).box.high[0], 1740, 25);
}

TEST(Picture, HasOnlySlicesWithoutAtoms) {
  Scene empty{};
  EXPECT_EQ(empty.draw().decoded.height, 630);
  EXPECT_TRUE(empty.calls.empty());
}

TEST(Surface, FillsGapsThatTheProbeCannotEnter) {
  const Surface near(dipole({2, 0, 0})), far(dipole({3.5, 0, 0}));
  // The probe touches both atoms at sqrt(3.1² - 2²) from the axis.
  EXPECT_NEAR(near.distance({0, std::sqrt(3.1 * 3.1 - 4) - 1.4, 0}), 0, 0.05);
  EXPECT_LT(near.distance({0, 0, 0}), 0);
  EXPECT_NEAR(near.distance({3.7, 0, 0}), 0, 0.02);
  EXPECT_GT(far.distance({0, 0, 0}), 0);
}

TEST(Surface, StaysSmallForAMillionAtoms) {
  const Surface surface(cloud(1'000'000, {300, 200, 160}));
  EXPECT_LE(surface.grid().count(), 6'000'000U);
  EXPECT_LT(surface.distance({145, 0, 0}), 0);
  EXPECT_GT(surface.distance({155, 0, 0}), 0);
}

TEST(Pose, SortsThePrincipalAxesAndDoesNotMirror) {
  const Pose pose = principal_pose(cloud(5'000, {10, 30, 90}).positions);
  EXPECT_NEAR(pose.axes[0][2], 1, 1e-3);
  EXPECT_NEAR(pose.axes[1][1], 1, 1e-3);
  EXPECT_NEAR(pose.axes[2][0], -1, 1e-3);
  EXPECT_NEAR(distance_squared(pose.world(pose.posed({1, 2, 3})), {1, 2, 3}), 0, 1e-20);
}

TEST(ColourScale, FitsRoundEndsAndIgnoresSpikes) {
  const auto ends = [](float low, float high) {
    std::vector<float> values{1e9F, -1e9F, NAN};
    for (int i = 0; i <= 1000; ++i) values.push_back(low + (high - low) * i / 1000);
    const ColourScale scale = ColourScale::fitted(values);
    return std::array{scale.low(), scale.high()};
  };
  EXPECT_THAT(ends(-28, 11), ElementsAre(-30, 30));
  EXPECT_THAT(ends(-980, -420), ElementsAre(-1000, 1000));
  EXPECT_THAT(ends(0, 0), ElementsAre(-1, 1));
  EXPECT_THAT(ends(3, 3), ElementsAre(-3, 3));
  EXPECT_EQ(ColourScale(10).colour(0).green, 1);
  EXPECT_EQ(ColourScale(10).colour(-10).green, ColourScale(10).colour(-1e30).green);
}

TEST(Slices, PassThroughAnAtomWhereTheCentreIsInTheOpen) {
  const std::vector<Vec3> atoms{{-20, -20, -20}, {10, 10, 10}, {11, 10, 10}};
  EXPECT_EQ(slicing_point(atoms, {0, 0, 0}), atoms[1]);
  EXPECT_EQ(slicing_point(atoms, {9, 9, 9}), (Vec3{9, 9, 9}));
}

TEST(Ticks, AreAtLeastTwoOnAnAxis) {
  EXPECT_THAT(axis_ticks(-12, 12, 8), ElementsAre(-10, 0, 10));
  EXPECT_THAT(axis_ticks(-12, 12, 40), ElementsAre(-10, 10));
  EXPECT_THAT(axis_ticks(101, 104.5, 40), ElementsAre(102, 104));
}

TEST(Ticks, AreRound) {
  EXPECT_EQ(round_step(3), 5);
  EXPECT_EQ(round_step(20), 20);
  EXPECT_THAT(ticks(-7, 10, 5), ElementsAre(-5, 0, 5, 10));
  EXPECT_EQ(tick_label(-3 * 0.1), "−0.3");
  EXPECT_EQ(tick_label(-0.0), "0");
}

TEST(Canvas, ClipsShapesAndAlignsText) {
  Canvas canvas(200, 100);
  canvas.fill({-50, -50, 60, 55}, {1, 0, 0});
  canvas.disc({200, 100}, 20, {0, 0, 1});
  draw_text(canvas, {100, 50}, "HÅH", {.size = 30, .align = Align::centre});
  const Png image([&](OutputFile& file) { canvas.write_png(file); });
  const Rect all{0, 0, 200, 100};
  EXPECT_EQ(image.find(all, red).count, 10 * 5);
  EXPECT_NEAR(image.find(all, blue).count, 314, 15);
  EXPECT_NEAR(image.find(all, dark).centre.x, 100, 2);
  EXPECT_NEAR(image.find(all, dark).centre.y, 50, 2);
  EXPECT_EQ(text_width("\xFF", {}), text_width("\uFFFD", {}));
}

}  // namespace
}  // namespace darkfield::test
