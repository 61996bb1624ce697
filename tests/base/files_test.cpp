#include "support/files.hpp"

#include <fstream>

#include "base/output_file.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;

class BaseFiles : public testing::Test {
 protected:
  Scratch scratch;
};

std::vector<std::string> lines_of(const Path& path) {
  LineReader reader(path);
  std::vector<std::string> lines;
  for (std::string_view line; reader.next(line);) lines.emplace_back(line);
  return lines;
}

TEST_F(BaseFiles, EveryLineEndingGivesTheSameLines) {
  for (const char* text : {"a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb", "\uFEFFa\n\r\nb"}) {
    EXPECT_THAT(lines_of(scratch.write("t.txt", text)), ElementsAre("a", "", "b"));
    EXPECT_THAT(lines_of(scratch.write("t.txt.gz", text)), ElementsAre("a", "", "b"));
  }
}

TEST_F(BaseFiles, CrLfAcrossTheBufferEdgeIsOneEnding) {
  for (std::size_t length = 65533; length < 65539; ++length) {
    const std::string first(length, 'x');
    EXPECT_THAT(lines_of(scratch.write("t.txt", first + "\r\nb")), ElementsAre(first, "b"));
  }
}

TEST_F(BaseFiles, RefusesWhatIsNotText) {
  EXPECT_ERROR(lines_of(scratch.write("t", std::string("a\nb\0c", 5))), "t:2: found a zero byte");
  EXPECT_ERROR(lines_of(scratch.write("t", "\xFF\xFEz")), "UTF-16");
  EXPECT_ERROR(lines_of(scratch.write("t", std::string(3 << 20, 'x'))), "t:1: the line is longer");
  EXPECT_ERROR(lines_of(scratch / "absent"), "cannot open");
  EXPECT_ERROR(lines_of(scratch / ""), "folder");
}

TEST_F(BaseFiles, CutOffGzipIsAnError) {
  const Path path = scratch.write("t.gz", std::string(100000, 'x') + "\n");
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 12);
  EXPECT_ERROR(lines_of(path), "cut off");
}

TEST_F(BaseFiles, OldFileStaysWholeUntilCommit) {
  const Path path = scratch.write("out", "old");
  {
    OutputFile file(path);
    file.write(std::string(3 << 20, 'n'));
  }
  EXPECT_EQ(read_bytes(path), "old");
  EXPECT_THAT(scratch.listing(), ElementsAre("out"));
}

TEST_F(BaseFiles, PiecesComeOutInOrder) {
  for (const char* name : {"out", "out.gz"}) {
    std::string expected = "head";
    OutputFile file(scratch / name);
    file.write("head");
    file.write_pieces(500, [](std::size_t i, std::string& text) { text.append(i, 'a' + i % 26); });
    for (std::size_t i = 0; i < 500; ++i) expected.append(i, 'a' + i % 26);
    file.commit();
    EXPECT_EQ(read_bytes(scratch / name), expected);
  }
}

TEST_F(BaseFiles, WritesThroughASymbolicLink) {
  scratch.write("real", "old");
  std::filesystem::create_symlink("real", scratch / "link");
  scratch.write("link", "new");
  EXPECT_EQ(read_bytes(scratch / "real"), "new");
}

TEST_F(BaseFiles, UnwritablePlacesAreFoundEarly) {
  EXPECT_ERROR(OutputFile::check_writable(scratch / "no/such/out"), "No such file");
  EXPECT_ERROR(OutputFile::check_writable(scratch / ""), "a folder");
  OutputFile::check_writable(scratch / "fine");
  EXPECT_TRUE(scratch.listing().empty());
}

}  // namespace
}  // namespace darkfield::test
