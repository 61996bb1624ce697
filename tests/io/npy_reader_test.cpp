#include <numeric>

#include "io/npy.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string two_by_three(std::string_view type, bool fortran, const std::string& data) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': (2, 3)}}",
                                         type, fortran ? "True" : "False");
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(NpyReader, StreamsALargeArrayInParts) {
  const Scratch scratch;
  std::vector<float> values(3 * 20'001), read(values.size());
  std::iota(values.begin(), values.end(), 0.5F);
  OutputFile file(scratch / "a.npy");
  write_npy(file, std::vector<std::size_t>{3, 20'001}, values);
  file.commit();

  NpyReader reader(scratch / "a.npy");
  EXPECT_THAT(reader.shape(), ElementsAre(3, 20'001));
  for (int i = 0; i < 3; ++i) reader.read(std::span(read).subspan(i * 20'001, 20'001));
  EXPECT_EQ(read, values);
  EXPECT_ERROR(reader.read(std::span(read).first(1)), "has 60003 values, and 60004 are needed");
}

TEST(NpyReader, ConvertsTypeAndOrder) {
  const Scratch scratch;
  for (const std::string& bytes : {two_by_three("|u1", true, "\1\4\2\5\3\6"),
                                   two_by_three(">i2", false, "\0\1\0\2\0\3\0\4\0\5\0\6"s)}) {
    NpyReader reader(scratch.write("a.npy", bytes));
    std::array<float, 3> row{};
    reader.read(row);
    EXPECT_THAT(row, ElementsAre(1, 2, 3));
    reader.read(row);
    EXPECT_THAT(row, ElementsAre(4, 5, 6));
  }
}

TEST(NpyReader, RefusesBadFiles) {
  const Scratch scratch;
  std::array<float, 6> all{};
  EXPECT_ERROR(NpyReader(scratch.write("a.npy", two_by_three("<c8", false, ""))), "type is '<c8'");
  EXPECT_ERROR(NpyReader(scratch.write("a.npy", two_by_three("|u1", false, "abc"))).read(all),
               "the file ends in the values");
}

}  // namespace
}  // namespace darkfield::test
