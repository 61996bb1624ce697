#include "io/models/darknet_files.hpp"

#include <bit>

#include "io/images/image_file.hpp"
#include "io/models/weights_file.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;

std::string words(std::initializer_list<std::uint32_t> values) {
  std::string bytes;
  for (const std::uint32_t value : values) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
  }
  return bytes;
}

std::uint32_t bits(float value) {
  return std::bit_cast<std::uint32_t>(value);
}

class DarknetFiles : public testing::Test {
 protected:
  Path write(const std::string& name, std::string_view bytes = "") const {
    std::filesystem::create_directories((scratch / name).parent_path());
    return scratch.write(name, bytes);
  }
  DataFile data(std::string_view text) const { return read_data_file(write("cfg/a.data", text)); }
  WeightsFile weights(std::string_view bytes) const {
    return WeightsFile(write("a.weights", bytes));
  }
  static std::vector<Path> list(const std::vector<Path>& inputs) { return list_images(inputs); }

  Scratch scratch;
};

TEST_F(DarknetFiles, NamesAreTrimmedLines) {
  EXPECT_THAT(read_names(write("a.names",
                               "\xEF\xBB\xBF"
                               "dog \r\n\r\n\tstop sign\r#1 café")),
              ElementsAre("dog", "stop sign", "#1 café"));
  const Path gapped = write("b.names", "a\n\nb\n\n");
  EXPECT_THAT(read_names(gapped, 3), ElementsAre("a", "", "b"));
  EXPECT_THAT(read_names(gapped, 2), ElementsAre("a", "b"));
  EXPECT_ERROR(read_names(write("a.names", " \n")), "a.names: the file has no names");
}

TEST_F(DarknetFiles, DataFileGivesItsFirstValues) {
  const Path names = write("cfg/my pets.names"), labels = write("cfg/a.list");
  const DataFile file = data(
      "# pets\nClasses= 2 # so far\nclasses=3\ntrain = /none\nlabels=a.list\n"
      "names = my pets.names\r\n;top=4\ntop=5");
  EXPECT_EQ(file.classes, 2U);
  EXPECT_EQ(file.top, 5U);
  EXPECT_EQ(file.names->find(), names);
  EXPECT_EQ(file.train->path, "/none");
  EXPECT_EQ(data("labels=a.list").labels->find(), labels);
  const DataFile bare = data("eval=coco\nnames=");
  EXPECT_TRUE(!bare.classes && !bare.top && !bare.names);
}

TEST_F(DarknetFiles, DataFileFindsNamesNearestFirst) {
  for (const char* place : {"cfg/a.names", "data/a.names", "cfg/data/a.names"}) {
    const Path names = write(place);
    EXPECT_EQ(data("names=data/a.names").names->find().lexically_normal(), names);
    EXPECT_EQ(data("names=\"data\\a.names\"").names->find().lexically_normal(), names);
  }
}

TEST_F(DarknetFiles, DataFileErrorsGiveTheLine) {
  EXPECT_ERROR(data("\nclasses=many"), "a.data:2: classes is 'many'");
  EXPECT_ERROR(data("top=0"), "a.data:1: top is 0");
  EXPECT_ERROR(data("classes 80"), "a.data:1: expected KEY = VALUE");
  EXPECT_ERROR(data("top=1\nnames=none.names").names->find(), "a.data:2: cannot find 'none.names'");
  EXPECT_ERROR(data(""), "has no keys");
}

TEST_F(DarknetFiles, FolderGivesItsVisibleImagesInOrder) {
  const Path b = write("in/b.PNG"), a = write("in/a.jpg");
  for (const char* other : {"in/._a.jpg", "in/a.txt", "in/c.jpg/notes.md"}) write(other);
  EXPECT_THAT(list({"z.jpg", scratch / "in"}), ElementsAre(Path("z.jpg"), a, b));
  EXPECT_ERROR(list({a, scratch / "in/c.jpg"}), "c.jpg: the folder has no .jpg");
}

TEST_F(DarknetFiles, ListKeepsItsOrderAndMissingImages) {
  const Path spaced = write("in/b c.jpg"), hashed = write("#1.jpg");
  const Path file = write("a.LST",
                          "# photos\r\nin/b c.jpg \r\n\r\nnone.jpg\n#1.jpg\n"
                          "\"in\\b c.jpg\"\n" +
                              spaced.string());
  EXPECT_THAT(list({file}), ElementsAre(spaced, scratch / "none.jpg", hashed, spaced, spaced));
  EXPECT_ERROR(list({spaced, write("a.txt", "\n \n")}), "a.txt: the list names no image");
  EXPECT_ERROR(list({scratch / "none.txt"}), "none.txt: cannot open");
}

TEST_F(DarknetFiles, PathsFallBackOnTheWorkingDirectory) {
  for (const char* name : {"work/a.jpg", "work/b.jpg", "work/a.names", "b.jpg"}) write(name);
  const Path before = std::filesystem::current_path();
  std::filesystem::current_path(scratch / "work");
  EXPECT_THAT(list({write("a.txt", "a.jpg\nb.jpg")}),
              ElementsAre(Path("a.jpg"), scratch / "b.jpg"));
  EXPECT_EQ(data("names=a.names").names->find(), "a.names");
  std::filesystem::current_path(before);
}

TEST_F(DarknetFiles, WeightsHeaderDependsOnTheVersion) {
  EXPECT_EQ(weights(words({0, 1, 0, 9})).header_bytes(), 16U);
  EXPECT_EQ(weights(words({1, 0, 0, 9, 0})).header_bytes(), 20U);
  EXPECT_FALSE(weights(words({0, 2, 5, 9, 0})).transposed());
  EXPECT_TRUE(weights(words({0, 1001, 0, 9, 0})).transposed());
  const WeightsFile early = weights(words({bits(0.001F), bits(0.9F), bits(0.0005F), 9, 0}));
  EXPECT_EQ(early.header_bytes(), 16U);
  EXPECT_TRUE(early.transposed());
}

TEST_F(DarknetFiles, WeightsAreReadAtAnyOffset) {
  const WeightsFile file = weights(words({0, 2, 5, 9, 0, bits(1), bits(-2), bits(3)}) + "x");
  EXPECT_EQ(file.file_bytes(), 33U);
  std::array<float, 2> values{};
  file.read(1, values);
  EXPECT_THAT(values, ElementsAre(-2, 3));
  EXPECT_ERROR(file.read(2, values), "holds 3 weights, and 4 are needed");
  std::filesystem::resize_file(file.name(), 24);
  EXPECT_ERROR(file.read(0, values), "has become shorter");
}

TEST_F(DarknetFiles, OtherFilesAreNotWeights) {
  EXPECT_ERROR(weights(""), "a.weights: the file is empty");
  EXPECT_ERROR(weights(words({0, 2, 0, 9})), "ends in its header, after 16 bytes");
  EXPECT_ERROR(weights(words({0})), "ends in its header");
  EXPECT_ERROR(weights(words({bits(-1), bits(2), bits(3), 0, 0})),
               "does not start with the header");
  EXPECT_ERROR(weights("\n<HTML>Not found — sorry"), "is an HTML page");
  EXPECT_ERROR(weights("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
  EXPECT_ERROR(weights("[net]\nwidth=416\nheight=416\n"), "is text, not darknet weights");
  EXPECT_ERROR(WeightsFile(write("a.gz", words({0, 2, 0, 0, 0}))), "is gzip data");
  EXPECT_ERROR(WeightsFile(scratch / "none"), "cannot open");
  EXPECT_ERROR(WeightsFile(scratch / ""), "is a folder");
}

TEST_F(DarknetFiles, RealModelOpens) {
  const Path folder = real_data("darknet/models");
  SKIP_WITHOUT(folder);
  EXPECT_EQ(WeightsFile(folder / "yolo-fastest-1.1.weights").header_bytes(), 20U);
  const std::vector<std::string> names = read_names(folder / "coco.names");
  ASSERT_EQ(names.size(), 80U);
  EXPECT_EQ(names[16], "dog");
}

TEST_F(DarknetFiles, LabelsAreClippedToTheImage) {
  EXPECT_EQ(label_line(3, {50, 10, 100, 20}, 200, 100), "3 0.500000 0.200000 0.500000 0.200000\n");
  EXPECT_EQ(label_line(0, {-50, 80, 100, 90}, 200, 100), "0 0.125000 0.900000 0.250000 0.200000\n");
  EXPECT_EQ(label_line(0, {210, 0, 10, 10}, 200, 100), "");
}

}  // namespace
}  // namespace darkfield::test
