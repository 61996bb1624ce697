#include "base/text.hpp"

#include <gtest/gtest.h>

#include "base/input_file.hpp"
#include "base/readable.hpp"
#include "base/units.hpp"

namespace darkfield {
namespace {

TEST(Text, NumbersAreWholeAndFinite) {
  EXPECT_EQ(parse_real("+1.5"), 1.5);
  EXPECT_EQ(parse_real("1.e-6"), 1e-6);
  EXPECT_EQ(parse_real("-0.25D+01"), -2.5);
  for (const char* bad : {"", "1.5x", "nan", "inf", "1e999", "1,5", "+-1", "0x10"}) {
    EXPECT_FALSE(parse_real(bad)) << bad;
  }
  EXPECT_EQ(parse_integer("-12"), -12);
  EXPECT_FALSE(parse_integer("1.0"));
}

TEST(Text, SuggestsOnlyNearNames) {
  const std::vector<std::string> names{"spacing", "margin", "temperature"};
  EXPECT_EQ(suggestion("spcaing", names), "; did you mean 'spacing'?");
  EXPECT_EQ(suggestion("temp", names), "; did you mean 'temperature'?");
  EXPECT_EQ(suggestion("zzz", names), "");
}

TEST(FileNames, StemAndExtensionLookPastGzip) {
  for (const char* name : {"a.b/Pile.u.NPY", "Pile.u.npy.GZ"}) {
    EXPECT_EQ(format_stem(name), "Pile.u");
    EXPECT_EQ(format_extension(name), ".npy");
  }
}

TEST(Readable, PicksTheUnit) {
  EXPECT_EQ(readable_bytes(64 << 20), "64.0 MiB");
  EXPECT_EQ(readable_seconds(0.0075), "7.50 ms");
  EXPECT_EQ(readable_seconds(200), "3 min 20 s");
  EXPECT_EQ(readable_si(3.48e12), "3.48 T");
  EXPECT_EQ(counted(1234567, "atom"), "1,234,567 atoms");
}

TEST(Units, MatchPublishedConstants) {
  EXPECT_NEAR(coulomb_constant(kPotentialUnits[0], 298.15), 560.459322, 1e-6);
  EXPECT_NEAR(coulomb_constant(kPotentialUnits[1], 298.15), 332.063713, 1e-6);
  EXPECT_NEAR(1 / debye_kappa(1, 78.4, 298.15), 3.04, 0.005);
}

}  // namespace
}  // namespace darkfield
