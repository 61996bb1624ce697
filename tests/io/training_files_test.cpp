// IDX arrays and tables of samples.
#include "io/models/idx.hpp"
#include "io/models/sample_table.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;

std::string idx_header(char type, const std::vector<std::uint32_t>& shape) {
  std::string bytes{0, 0, type, static_cast<char>(shape.size())};
  for (const std::uint32_t side : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(side >> shift);
  }
  return bytes;
}

TEST(Idx, IsKnownByItsName) {
  for (const char* name : {"t10k-images-idx3-ubyte.gz", "TRAIN.IDX1-UBYTE", "a.idx"})
    EXPECT_TRUE(is_idx_file(name)) << name;
  EXPECT_FALSE(is_idx_file("ubyte/index.npy"));
}

TEST(Idx, GivesItsShapeAndBytes) {
  const Scratch scratch;
  for (const char* name : {"a.idx", "a.idx.gz"}) {
    const IdxArray array =
        read_idx(scratch.write(name, idx_header(8, {2, 1, 2}) + "\x01\x02\x80\xFF"));
    EXPECT_THAT(array.shape, ElementsAre(2, 1, 2));
    EXPECT_THAT(array.values, ElementsAre(1, 2, 128, 255));
  }
  const std::string large = idx_header(8, {3'000'000}) + std::string(2'999'999, 'a') + "z";
  const IdxArray array = read_idx(scratch.write("a.idx", large));
  EXPECT_EQ(std::string(array.values.begin(), array.values.end()), large.substr(8));
}

TEST(Idx, NamesWhatIsWrong) {
  const Scratch scratch;
  const auto read = [&](const std::string& bytes) { read_idx(scratch.write("a.idx", bytes)); };
  EXPECT_ERROR(read(""), "not an IDX file");
  EXPECT_ERROR(read(idx_header(8, {1, 1, 1, 1, 1}) + "a"), "not an IDX file");
  EXPECT_ERROR(read(idx_header(13, {1}) + "abcd"), "has type 0x0d");
  EXPECT_ERROR(read(idx_header(8, {2, 0})), "has no values");
  EXPECT_ERROR(read(idx_header(8, {2, 2}).substr(0, 10)), "ends in the header");
  EXPECT_ERROR(read(idx_header(8, {4}) + "abc"), "ends in the values, after 3 of 4 bytes");
  EXPECT_ERROR(read(idx_header(8, {~0U, ~0U, ~0U}) + "a"), "more than the file holds");
}

class SampleTables : public testing::Test {
 protected:
  SampleTables() {
    for (const char* name : {"a.png", "b, \"c\".png", "two\nlines.png"}) scratch.write(name, "");
  }
  // Each row as FILE|TARGET|...@LINE.
  std::vector<std::string> read(std::string_view text) const {
    std::vector<std::string> rows;
    for (const SampleRow& row : read_sample_table(scratch.write("t.csv", text))) {
      rows.push_back(row.file.filename().string());
      for (const std::string& target : row.targets) rows.back() += "|" + target;
      rows.back() += fmt::format("@{}", row.place.line);
    }
    return rows;
  }

  Scratch scratch;
};

TEST_F(SampleTables, WithoutAHeaderTheFileComesFirst) {
  EXPECT_THAT(read("a.png,1,2\n# note\n.\\a.png,3,4\n"), ElementsAre("a.png|1|2@1", "a.png|3|4@3"));
  EXPECT_THAT(read("a.png 1.5\n"), ElementsAre("a.png|1.5@1"));
  EXPECT_THAT(read("a.png\n"), ElementsAre("a.png@1"));
}

TEST_F(SampleTables, AHeaderPicksTheColumns) {
  EXPECT_THAT(read("id;Target B;Path;note;Label\n7;1,5;a.png;x;cat\n"),
              ElementsAre("a.png|1,5|cat@2"));
}

TEST_F(SampleTables, QuotedCellsHoldAnyText) {
  EXPECT_THAT(read("\"b, \"\"c\"\".png\",\"=x;y\"\n\"two\nlines.png\",z\n"),
              ElementsAre("b, \"c\".png|=x;y@1", "two\nlines.png|z@3"));
}

TEST_F(SampleTables, TheFirstLinesSettleTheSeparatorForAll) {
  std::string text;
  for (int i = 0; i < 1200; ++i) text += fmt::format("a.png;{},5\n", i);
  const std::vector<std::string> rows = read(text);
  EXPECT_EQ(rows.size(), 1200);
  EXPECT_EQ(rows.back(), "a.png|1199,5@1200");
}

TEST_F(SampleTables, NameWhatIsWrong) {
  EXPECT_ERROR(read("file,target\n"), "no row names a file");
  EXPECT_ERROR(read("gone.png,1\na.png,2\n"), "t.csv:1: cannot find the file 'gone.png'");
  EXPECT_ERROR(read("file,target\n,cat\na.png,dog\n"), "t.csv:2: cannot find the file ''");
  EXPECT_ERROR(read("file,target\na.png,1,5\n"), "t.csv:2: this row has 3 cells, and the header 2");
}

}  // namespace
}  // namespace darkfield::test
