#include "io/maps/map_files.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "base/units.hpp"
#include "io/maps/mrc_header.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Grid kMapGrid{{1.1, -2.25, 3003.7}, {0.3, 0.7, 1.1}, {3, 4, 7}};

std::vector<float> varied(std::size_t count) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = std::sin(i + 1.0) * std::pow(10.0, i % 9);
  return values;
}

std::vector<float> values_of(const StoredMap& map) {
  return {map.values.begin(), map.values.end()};
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

class MapFiles : public testing::Test {
 protected:
  Path save(std::string_view name, const MapView& map) {
    OutputFile file(scratch_ / name);
    write_map(file, scratch_ / name, map);
    file.commit();
    return scratch_ / name;
  }
  StoredMap parse(std::string_view name, std::string_view bytes) {
    return read_map(scratch_.write(name, bytes));
  }

  Scratch scratch_;
};

TEST_F(MapFiles, AreKnownByExtension) {
  for (const char* name : {"a.dx", "a.DX.GZ", "a.mrc", "a.map.gz", "a.ccp4", "a.Cube", "a.cub"}) {
    EXPECT_TRUE(is_map_file(name)) << name;
  }
  for (const char* name : {"a.npy", "a.gz", "dx", "a.dx.zip"}) EXPECT_FALSE(is_map_file(name));
  EXPECT_ERROR(read_map("a.txt"), "a.txt: a map's name ends in .dx");
}

TEST_F(MapFiles, GiveBackTheGridValuesAndUnits) {
  const auto values = varied(kMapGrid.count());
  for (const char* name : {"m.dx", "m.dx.gz", "m.mrc", "m.MRC.gz", "m.cube", "m.cub.gz"}) {
    for (const PotentialUnit& unit : kPotentialUnits) {
      const Path path = save(name, {kMapGrid, values, "potential", std::string(unit.name)});
      const StoredMap map = read_map(path);
      EXPECT_EQ(map.grid, kMapGrid) << name;
      EXPECT_EQ(read_map_grid(path), kMapGrid) << name;
      EXPECT_EQ(values_of(map), values) << name;
      EXPECT_EQ(map.units, unit.name) << name;
    }
  }
}

TEST_F(MapFiles, KeepAnyTitleInsideTheComment) {
  const auto values = varied(kMapGrid.count());
  const std::string title = "kT/e\norigin 0 0 0\r\xC3\xA5" + std::string(500, 'x');
  for (const char* name : {"m.dx", "m.mrc", "m.cube"}) {
    const StoredMap map = read_map(save(name, {kMapGrid, values, title, "V"}));
    EXPECT_EQ(map.grid, kMapGrid) << name;
    EXPECT_EQ(map.units, "V") << name;
  }
}

constexpr const char* kDx =
    "object 1 class gridpositions counts 1 2 2\norigin 1 2 3\n"
    "delta 0.5 0 0\ndelta 0 1 0\ndelta 0 0 2\nobject 2 class gridconnections counts 1 2 2\n"
    "object 3 class array type \"float\" rank 0 items 4 data follows\n1 2 3\n4\n";

TEST_F(MapFiles, DxTakesOrdinaryVariations) {
  for (const std::string& text : {
           "\xEF\xBB\xBF# note\r\n\r\n" + std::string(kDx),
           replaced(kDx, "1 2 3\n4\n", "+1\t2.e0\r\r# note\r.3D1 4"),
           replaced(kDx, " data follows", "\ndata follows"),
           replaced(kDx, "rank 0", "rank 1 shape 1") + "\nattribute \"dep\" string \"positions\"\n",
       }) {
    const StoredMap map = parse("m.dx", text);
    EXPECT_EQ(map.grid, (Grid{{1, 2, 3}, {0.5, 1, 2}, {1, 2, 2}})) << text;
    EXPECT_THAT(values_of(map), ElementsAre(1, 2, 3, 4)) << text;
    EXPECT_EQ(map.units, "");
  }
  EXPECT_EQ(parse("m.dx", std::string("# POTENTIAL (kT/e)\n") + kDx).units, "kT/e");
}

TEST_F(MapFiles, DxErrorsNameTheLineAndCause) {
  for (const auto& [from, to, message] : std::vector<std::array<const char*, 3>>{
           {"\n4\n", "\n", "m.dx:8: too few values: found the end of the file after 3 of 4"},
           {"\n4\n", "\nattribute\n", "m.dx:9: too few values: found 'attribute'"},
           {"\n4\n", "\n4\n5\n", "m.dx:10: too many values"},
           {"\n4\n", "\nnan\n", "m.dx:9: a value is 'nan', which is not a finite number"},
           {"\n4\n", "\n4,5\n", "m.dx:9: a value is '4,5'"},
           {"\n4\n", "\n1e39\n", "m.dx:9: the value '1e39' is too large"},
           {"\n4\n", "\n4\nobject 4 class array data follows\n", "m.dx:10: a second array"},
           {"0 1 0", "0 0 1", "three steps lie in one plane"},
           {"0 1 0", "0 0 0", "the spacing along y is 0"},
           {"delta 0 0 2\n", "", "2 of 3 'delta' lines"},
           {"origin 1 2 3\n", "", "no 'origin'"},
           {"origin 1", "origin 1e9", "the grid reaches 1e+09"},
           {"counts 1", "counts 0", "m.dx:1: the grid has 0 points along an axis"},
           {"counts 1", "counts 2", "m.dx:6: the counts 1 x 2 x 2 differ"},
           {"items 4", "items 5", "m.dx:7: the array has 5 items"},
           {"rank 0", "rank 1 shape 3", "holds vectors"},
           {"data follows", "binary data follows", "only text"},
           {"object 1", "ATOM 1", "m.dx:1: expected an OpenDX header line"},
       }) {
    const std::string text = replaced(kDx, from, to);
    EXPECT_ERROR(parse("m.dx", text), message);
  }
  EXPECT_ERROR(parse("m.dx", ""), "ends before 'data follows'");
}

constexpr const char* kCube =
    "\n\n 1 1.0 2.0 3.0\n 1 0.5 0 0\n 2 0 1 0\n 2 0 0 2\n 8 8.0 0.0 0.0 0.0\n1 2\n3 4\n";

TEST_F(MapFiles, CubeIsInBohrUnlessCountsAreNegative) {
  const Grid grid = parse("m.cube", kCube).grid;
  EXPECT_NEAR(grid.origin[2], 3 * kBohr, 1e-12);
  EXPECT_NEAR(grid.spacing[0], 0.5 * kBohr, 1e-12);
  EXPECT_EQ(
      parse("m.cube", replaced(kCube, " 1 0.5 0 0\n 2 0 1 0\n 2", "-1 0.5 0 0\n-2 0 1 0\n-2")).grid,
      (Grid{{1, 2, 3}, {0.5, 1, 2}, {1, 2, 2}}));
}

TEST_F(MapFiles, CubeTakesOrbitalsAndFortranNumbers) {
  const std::string text = replaced(replaced(kCube, " 1 1.0 2.0", "-1-1000.5-2000.5"), "1 2\n3 4",
                                    " 1 17\n-1.5E-01-2.5E+00 1.23456-100-4.0D0");
  const StoredMap map = parse("m.cube", text);
  EXPECT_NEAR(map.grid.origin[1], -2000.5 * kBohr, 1e-9);
  EXPECT_THAT(values_of(map), ElementsAre(-0.15F, -2.5F, 0, -4));
  EXPECT_ERROR(parse("m.cube", replaced(text, " 1 17", " 2 17 18")), "count of orbitals is 2");
}

TEST_F(MapFiles, CubeErrorsNameTheLineAndCause) {
  for (const auto& [from, to, message] : std::vector<std::array<const char*, 3>>{
           {"3 4", "3", "m.cube:9: too few values"},
           {"3 4", "3 4 5", "m.cube:9: too many values"},
           {"3 4", "3 -Infinity", "m.cube:9: a value is '-Infinity'"},
           {"3 4", "3 4\nend", "m.cube:10: found 'end' after the values"},
           {"3.0\n", "3.0 4\n", "m.cube:3: the count of values is 4"},
           {" 1 1.0", " 2 1.0", "m.cube:8: expected an atom"},
           {" 2 0 1 0", " 2 1 0 0", "three steps lie in one plane"},
           {" 2 0 1 0", "-2 0 1 0", "m.cube:5: this count is negative"},
           {"\n\n", "a\nb\nc\n", "m.cube:3: expected the count of atoms"},
       }) {
    const std::string text = replaced(kCube, from, to);
    EXPECT_ERROR(parse("m.cube", text), message);
  }
}

TEST_F(MapFiles, CubeListsAtomsInBohr) {
  Atoms atoms{{{kBohr, -2 * kBohr, 0}}, {-0.5}, {}, {}};
  const auto values = varied(kMapGrid.count());
  const MapView view{kMapGrid, values, "potential", "au", &atoms};
  EXPECT_THAT(read_bytes(save("m.cube", view)),
              HasSubstr("\n    0   -0.500000    1.000000   -2.000000    0.000000\n"));
  atoms.labels.emplace_back().atomic_number = 8;
  EXPECT_THAT(read_bytes(save("m.cube", view)), HasSubstr("\n    8   -0.500000"));
  EXPECT_EQ(values_of(read_map(scratch_ / "m.cube")), values);
  EXPECT_THAT(read_bytes(save("m.cube", {kMapGrid, values, "without atoms", "au"})),
              HasSubstr("LOOP: Z\n    1 "));
}

MrcHeader plain_header(const Size3& size) {
  return make_mrc_header("m.mrc", {{}, {1, 2, 3}, size});
}

template <class T>
std::string mrc_bytes(const MrcHeader& header, const std::vector<T>& values) {
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) +
         std::string(std::max(header.extended_bytes, 0), 'x') +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

TEST_F(MapFiles, MrcHasXFastestAndTrueStatistics) {
  const Grid grid{{1.5, 2, 3}, {1, 1, 1}, {261, 259, 35}};  // several blocks, with ragged tiles
  std::vector<float> values(grid.count());
  std::iota(values.begin(), values.end(), 0.0F);
  const std::string bytes = read_bytes(save("m.mrc", {grid, values, "potential", "V"}));
  ASSERT_EQ(bytes.size(), sizeof(MrcHeader) + 4 * values.size());
  MrcHeader header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  EXPECT_THAT(header.origin, ElementsAre(1.5, 2, 3));
  EXPECT_THAT(header.start, ElementsAre(0, 0, 0));
  EXPECT_EQ(header.least, 0);
  EXPECT_EQ(header.greatest, values.back());
  EXPECT_FLOAT_EQ(header.mean, values.back() / 2);
  EXPECT_FLOAT_EQ(header.deviation, values.size() / std::sqrt(12.0));

  std::vector<float> stored(values.size());
  std::memcpy(stored.data(), bytes.data() + sizeof header, 4 * stored.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [x, y, z] = unflatten(i, grid.size);
    if (stored[(z * 259 + y) * 261 + x] != values[i]) FAIL() << x << ' ' << y << ' ' << z;
  }
  EXPECT_TRUE(values_of(read_map(scratch_ / "m.mrc")) == values);
}

TEST_F(MapFiles, Ccp4StartsOnTheLatticeOrIsRefused) {
  const Grid grid{{-0.9, 1.4, 0}, kMapGrid.spacing, kMapGrid.size};
  const Path path = save("m.ccp4", {grid, varied(grid.count()), "potential", "V"});
  MrcHeader header{};
  InputFile(path).read_exactly(&header, sizeof header, "the header");
  EXPECT_THAT(header.start, ElementsAre(-3, 2, 0));
  EXPECT_THAT(header.origin, ElementsAre(0, 0, 0));
  EXPECT_EQ(read_map_grid(path), grid);
  EXPECT_ERROR(check_map_writable("m.ccp4.gz", kMapGrid), "name the file .mrc");
  EXPECT_ERROR(check_map_writable("m.mrc", {{}, {1, 1, 1}, {3'000'000'000, 1, 1}}), "too large");
}

TEST_F(MapFiles, MrcTakesEveryOrderOfAxes) {
  MrcHeader header = plain_header({2, 3, 4});
  header.start = {10, 20, 30};
  header.extended_bytes = 5000;
  const auto stored = varied(24);
  do {
    const StoredMap map = parse("m.mrc", mrc_bytes(header, stored));
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const Size3 index = unflatten(i, map.grid.size);
      const auto along = [&](int n) { return index[header.axes[n] - 1]; };
      ASSERT_EQ(map.values[i], stored[along(0) + 2 * along(1) + 6 * along(2)]);
    }
    EXPECT_EQ(map.grid.spacing, (Vec3{1, 2, 3}));
    EXPECT_EQ(map.grid.origin[header.axes[1] - 1], 20 * header.axes[1]);
  } while (std::next_permutation(header.axes.begin(), header.axes.end()));
}

TEST_F(MapFiles, MrcTakesEveryModeInEitherByteOrder) {
  const auto check = [&]<class T>(int mode, const std::vector<T>& stored, float a, float b) {
    MrcHeader header = plain_header({2, 1, 1});
    header.mode = mode;
    header.space_group = 0;
    std::string bytes = mrc_bytes(header, stored);
    EXPECT_THAT(values_of(parse("m.mrc", bytes)), ElementsAre(a, b)) << mode;
    for (std::size_t at = 0, step = 4; at < bytes.size(); at += step) {
      if (at == sizeof header) step = sizeof(T);
      std::reverse(bytes.data() + at, bytes.data() + at + step);
    }
    EXPECT_THAT(values_of(parse("m.mrc", bytes)), ElementsAre(a, b)) << mode;
  };
  check(0, std::vector<std::int8_t>{-128, 7}, -128, 7);
  check(1, std::vector<std::int16_t>{-300, 7}, -300, 7);
  check(2, std::vector<float>{-0.1F, 7}, -0.1F, 7);
  check(6, std::vector<std::uint16_t>{65000, 7}, 65000, 7);
  check(12, std::vector<std::uint16_t>{0xC100, 1}, -2.5F, 0x1p-24F);
}

TEST_F(MapFiles, MrcErrorsNameTheCause) {
  const MrcHeader good = plain_header({2, 1, 1});
  const auto read = [&](const MrcHeader& header, const std::vector<float>& values) {
    parse("m.mrc", mrc_bytes(header, values));
  };
  EXPECT_ERROR(read(good, {1}), "m.mrc: too few values");
  EXPECT_ERROR(read(good, {1, 2, 3}), "m.mrc: too many values");
  EXPECT_ERROR(read(good, {1, NAN}), "point (1, 0, 0) is not a finite number");
  EXPECT_ERROR(parse("m.mrc", "short"), "ends in the MRC header");
  EXPECT_ERROR(parse("m.mrc", std::string(2000, 'x')), "not an MRC or CCP4 map");
  const auto changed = [&](void (*change)(MrcHeader&)) {
    MrcHeader header = good;
    change(header);
    read(header, {1, 2});
  };
  EXPECT_ERROR(changed([](MrcHeader& h) { h.angles[2] = 180; }), "no cell has the angles");
  EXPECT_ERROR(changed([](MrcHeader& h) { h.mode = 4; }), "mode 4");
  EXPECT_ERROR(changed([](MrcHeader& h) { h.cell[1] = NAN; }), "spacing along y is nan");
  EXPECT_ERROR(changed([](MrcHeader& h) { h.intervals[0] = 0; }), "spacing is unknown");
  EXPECT_ERROR(changed([](MrcHeader& h) { h.extended_bytes = -1; }), "extended header");
}

TEST_F(MapFiles, RefuseAHeaderThatClaimsMoreThanItsFile) {
  const std::string counts = "counts 9000 9000 9000";
  const std::string dx = replaced(replaced(kDx, "counts 1 2 2", counts), "counts 1 2 2", counts);
  const std::string mrc = mrc_bytes(plain_header({9000, 9000, 9000}), varied(4));
  const char* message = "more than the file can hold";
  EXPECT_ERROR(parse("m.dx", dx), message);
  EXPECT_ERROR(parse("m.dx.gz", dx), message);
  EXPECT_ERROR(parse("m.cube", replaced(kCube, " 1 0.5", " 9000000 0.5")), message);
  EXPECT_ERROR(parse("m.mrc.gz", mrc), message);
  EXPECT_ERROR(read_map_grid(scratch_.write("m.mrc", mrc)), message);
}

TEST(RealMaps, DxOfVmdAndGridDataFormats) {
  SKIP_WITHOUT(real_data("maps"));
  const StoredMap small = read_map(real_data("maps/test.dx"));
  EXPECT_EQ(small.grid, (Grid{{20.1, 3, -10}, {1, 1, 1}, {2, 2, 2}}));
  EXPECT_THAT(values_of(small), ElementsAre(1, 1, 1, 1, 1e-6F, -1e6F, 1, 1));
  const StoredMap vmd = read_map(real_data("maps/barnase_vmd_coulomb_1A.dx.gz"));
  EXPECT_EQ(vmd.grid, (Grid{{-17, -18, -23}, {1, 1, 1}, {39, 33, 42}}));
  EXPECT_EQ(values_of(vmd).back(), 23.2906F);
  EXPECT_EQ(vmd.units, "kT/e");
  EXPECT_EQ(vmd.temperature, 298.15);
}

TEST(RealMaps, Ccp4OfAmberAndGemmi) {
  SKIP_WITHOUT(real_data("maps"));
  const StoredMap amber = read_map(real_data("maps/test.ccp4"));
  EXPECT_EQ(amber.grid.size, (Size3{8, 4, 6}));
  EXPECT_NEAR(amber.grid.spacing[2], 2.0 / 3, 1e-7);
  EXPECT_EQ(values_of(amber).back(), 192);
  EXPECT_EQ(read_map(real_data("maps/iota_yzx.ccp4.gz")).grid,
            (Grid{{30, 440, -60}, {30, 22, 20}, {4, 1, 2}}));
}

TEST(RealMaps, CubesOfGaussian) {
  SKIP_WITHOUT(real_data("maps"));
  const StoredMap water = read_map(real_data("maps/cubegen_h2o_5points.cube"));
  EXPECT_NEAR(water.grid.origin[1], -4.962685 * kBohr, 1e-12);
  EXPECT_EQ(water.values[5], 2.93496e-9F);
  const StoredMap methane = read_map(real_data("maps/methane_esp.cub"));
  EXPECT_EQ(methane.grid.size, (Size3{40, 40, 40}));
  EXPECT_EQ(methane.values[1], -1.59473e-4F);
}

}  // namespace
}  // namespace darkfield::test
