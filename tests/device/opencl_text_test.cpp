#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "device/opencl/driver_data.hpp"

namespace darkfield::opencl {
namespace {

TEST(BuildLog, JoinedLinesBecomeFilesAndLines) {
  const std::string source = "first\n#line 1 \"a.cl\"\none\ntwo\n#line 1 \"b.cl\"\none\n";
  EXPECT_EQ(with_origins("<kernel>:4:7: error\n<kernel>:6:1: note\n<kernel>:1", source),
            "a.cl:2:7: error\nb.cl:1:1: note\nsource:1");
  for (const char* other : {"", "a.cl:3: error", "<kernel>:", "<kernel>:99999999999999999999"})
    EXPECT_EQ(with_origins(other, source), other);
}

TEST(BuildLog, AFilesNameIsNotRewritten) {
  EXPECT_EQ(with_origins("<kernel>:2 <kernel>:3", "#line 1 \"a<kernel>:2\"\none\ntwo\n"),
            "a<kernel>:2:1 a<kernel>:2:2");
}

TEST(XgemmParameters, AreNamesWithWholeNumbers) {
  using testing::Pair;
  EXPECT_THAT(parse_xgemm_parameters(" mwg:128\tSA:0 "),
              testing::UnorderedElementsAre(Pair("MWG", 128), Pair("SA", 0)));
  EXPECT_TRUE(parse_xgemm_parameters(" ").empty());
  for (const char* bad : {"MWG", "128", "MWG:", "MWG:-1", "MWG:1.5", "MWG:1:2"})
    EXPECT_THROW(parse_xgemm_parameters(bad), Error) << bad;
}

}  // namespace
}  // namespace darkfield::opencl
