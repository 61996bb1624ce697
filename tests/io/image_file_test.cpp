#include "io/images/image_file.hpp"

#include <stb/stb_image_write.h>
#include <zlib.h>

#include <atomic>

#include "base/threads.hpp"
#include "io/images/image_header.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string number(std::uint32_t value, int bytes, bool big = true) {
  std::string result;
  for (int i = 0; i < bytes; ++i)
    result += static_cast<char>(value >> 8 * (big ? bytes - 1 - i : i));
  return result;
}

std::string chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return number(data.size(), 4) + body +
         number(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()), 4);
}

// Each of `rows` starts with its filter byte.
std::string png(int width, int height, char bits, char type, const std::string& rows,
                const std::string& more = "") {
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  return "\x89PNG\r\n\x1A\n" +
         chunk("IHDR", number(width, 4) + number(height, 4) + bits + type + "\0\0\0"s) + more +
         chunk("IDAT", packed.substr(0, size)) + chunk("IEND", "");
}

std::string tiff(int orientation, bool big) {
  const auto entry = [&](int tag, int value) {
    return number(tag, 2, big) + number(3, 2, big) + number(1, 4, big) + number(value, 2, big) +
           "\0\0"s;
  };
  return (big ? "MM" : "II") + number(42, 2, big) + number(8, 4, big) + number(2, 2, big) +
         entry(0x100, 7) + entry(0x112, orientation);
}

std::string with_segment(const std::string& jpeg, const std::string& body) {
  return jpeg.substr(0, 2) + "\xFF\xE1" + number(body.size() + 2, 2) + body + jpeg.substr(2);
}

void append(void* to, void* bytes, int size) {
  static_cast<std::string*>(to)->append(static_cast<char*>(bytes), size);
}

// 3 x 2 blocks of 8 x 8 pixels, with the greys 40, 80 and so on.
std::string block_jpeg() {
  std::vector<std::uint8_t> pixels(24 * 16);
  for (int i = 0; i < 24 * 16; ++i) pixels[i] = 40 * (1 + i % 24 / 8 + i / 24 / 8 * 3);
  std::string bytes;
  stbi_write_jpg_to_func(append, &bytes, 24, 16, 1, pixels.data(), 100);
  return bytes;
}

std::string small_bmp() {
  std::string bytes;
  stbi_write_bmp_to_func(append, &bytes, 1, 2, 3, "\1\2\3\4\5\6");
  return bytes;
}

class ImageFile : public testing::Test {
 protected:
  Image read(const std::string& bytes) const { return read_image(scratch.write("a.jpg", bytes)); }
  Scratch scratch;
};

TEST_F(ImageFile, IsKnownByExtension) {
  for (const char* name : {"a.jpg", "a.JPEG", "b c.Png", "a.bmp", "a.jfif", "a.gif"})
    EXPECT_TRUE(is_image_file(name));
  for (const char* name : {"jpg", "a.jpg.txt"}) EXPECT_FALSE(is_image_file(name));
}

TEST_F(ImageFile, ReadsEveryKindOfPng) {
  EXPECT_THAT(read(png(2, 1, 8, 0, "\0\1\xFF"s)).samples, ElementsAre(257, 65535));
  EXPECT_THAT(read(png(2, 1, 1, 0, "\0\x40"s)).samples, ElementsAre(0, 65535));
  EXPECT_THAT(read(png(1, 1, 8, 0, "\0\2"s, chunk("tRNS", "\0\2"s))).samples, ElementsAre(514));
  EXPECT_THAT(read(png(1, 1, 8, 4, "\0\2\0"s)).samples, ElementsAre(514));
  EXPECT_THAT(read(png(1, 1, 8, 6, "\0\1\2\3\0"s)).samples, ElementsAre(257, 514, 771));
  EXPECT_THAT(read(png(1, 1, 8, 3, "\0\1"s, chunk("PLTE", "abc\1\2\3"))).samples,
              ElementsAre(257, 514, 771));
  EXPECT_THAT(read(png(1, 1, 16, 4, "\0\1\2\0\0"s)).samples, ElementsAre(258));
  EXPECT_THAT(read(png(1, 1, 16, 6, "\0\1\2\3\4\5\6\0\0"s)).samples, ElementsAre(258, 772, 1286));
}

TEST_F(ImageFile, ReadsBmpFromEitherEnd) {
  std::string bytes = small_bmp();
  EXPECT_THAT(read(bytes).samples, ElementsAre(257, 514, 771, 1028, 1285, 1542));
  bytes.replace(22, 4, number(-2, 4, false));
  EXPECT_THAT(read(bytes).samples, ElementsAre(1028, 1285, 1542, 257, 514, 771));
  bytes[30] = 1;
  EXPECT_ERROR(read(bytes), "the BMP is compressed");
}

TEST_F(ImageFile, TurnsUprightByExif) {
  const std::vector<std::string> expected{"123/456/",  "321/654/",  "654/321/",  "456/123/",
                                          "14/25/36/", "41/52/63/", "63/52/41/", "36/25/14/"};
  for (const bool big : {false, true}) {
    for (int turn = 1; turn <= 8; ++turn) {
      const Image image = read(with_segment(block_jpeg(), "Exif\0\0"s + tiff(turn, big)));
      std::string blocks;
      for (std::size_t y = 4; y < image.height; y += 8) {
        for (std::size_t x = 4; x < image.width; x += 8) {
          blocks += std::to_string((image.samples[(y * image.width + x) * 3] / 257 + 20) / 40);
        }
        blocks += '/';
      }
      EXPECT_EQ(blocks, expected[turn - 1]) << "orientation " << turn;
    }
  }
  EXPECT_THAT(read(png(2, 1, 8, 0, "\0\1\2"s, chunk("eXIf", tiff(2, true)))).samples,
              ElementsAre(514, 257));
}

TEST_F(ImageFile, IgnoresDamagedExif) {
  const std::string whole = tiff(6, false);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_EQ(exif_orientation(whole.substr(0, size)), 1);
  }
  EXPECT_EQ(exif_orientation(tiff(9, true)), 1);
  EXPECT_EQ(exif_orientation("II*\0\xFF\xFF\xFF\xFF"s), 1);
}

TEST_F(ImageFile, RefusesAFileCutAnywhere) {
  const std::string with_thumbnail = with_segment(block_jpeg(), block_jpeg());
  for (const std::string& whole : {with_thumbnail, png(2, 1, 8, 0, "\0\1\2"s), small_bmp()}) {
    EXPECT_EQ(read(whole + "trailing bytes").samples, read(whole).samples);
    const std::size_t unneeded = whole[0] == '\xFF' ? 0 : whole[0] == 'B' ? 1 : 4;
    for (std::size_t size = 8; size < whole.size() - unneeded; ++size) {
      EXPECT_ERROR(read(whole.substr(0, size)), "is cut off after") << size;
    }
  }
}

TEST_F(ImageFile, NamesWhatIsWrong) {
  EXPECT_ERROR(read(""), "a.jpg: the file is empty");
  EXPECT_ERROR(read("<!DOCTYPE html><p>404"), "a.jpg: is an HTML page");
  EXPECT_ERROR(read("RIFF\1\0\0\0WEBPVP8"s), "is a WebP image, not a JPEG");
  EXPECT_ERROR(read("BMW and other cars"), "is text");
  EXPECT_ERROR(read("\1\2\3"), "is not a JPEG, PNG or BMP");
  EXPECT_ERROR(read("\xFF\xD8\xFF\xD9"), "holds no picture");
  EXPECT_ERROR(read(png(2, 2, 8, 0, "\0\1"s)), "cannot decode the PNG");
  EXPECT_ERROR(read_image(scratch / "none.png"), "none.png: cannot open");
  std::string flipped = png(2, 1, 8, 0, "\0\1\2"s);
  flipped[44] ^= 1;
  EXPECT_ERROR(read(flipped), "fails its checksum");
}

TEST_F(ImageFile, RefusesLargeSizesFromTheHeader) {
  EXPECT_ERROR(read(png(100'000, 100'000, 8, 2, "")), "100000 x 100000 pixels; the limit is");
  EXPECT_ERROR(read(png(10'000, 10'000, 8, 2, "")), "more than its data can hold");
  EXPECT_ERROR(read(png(0, 5, 8, 2, "")), "its size is 0 x 5");
  std::string jpeg = block_jpeg();
  const std::size_t frame = jpeg.find("\xFF\xC0");
  EXPECT_ERROR(read(jpeg.replace(frame + 5, 4, "\xFF\xFF\xFF\xFF")), "the limit is");
  EXPECT_ERROR(read(jpeg.replace(frame + 5, 4, "\x20\x20\x20\x20")), "more than its data");
  EXPECT_ERROR(read(jpeg.replace(frame + 1, 1, "\xC9")), "arithmetic-coded");
}

TEST_F(ImageFile, ReadsOnManyThreads) {
  const Path path = scratch.write("a.jpg", block_jpeg());
  const Image expected = read_image(path);
  std::atomic<int> same = 0;
  parallel_for(64, [&](std::size_t) { same += read_image(path).samples == expected.samples; });
  EXPECT_EQ(same, 64);
}

TEST_F(ImageFile, GivesOnePhotographInEveryForm) {
  const Path folder = real_data("darknet/images");
  SKIP_WITHOUT(folder);
  const Image plain = read_image(folder / "person_rgb8.png");
  for (const char* name : {"person_rgba.png", "person_rgb16.png", "person_exif6.jpg"}) {
    const Image image = read_image(folder / name);
    ASSERT_EQ(image.width, plain.width) << name;
    ASSERT_EQ(image.samples.size(), plain.samples.size()) << name;
    double difference = 0;
    for (std::size_t i = 0; i < image.samples.size(); ++i) {
      difference += std::abs(image.samples[i] - plain.samples[i]) / 65535.0;
    }
    EXPECT_LT(difference / plain.samples.size(), 0.02) << name;
  }
  EXPECT_EQ(read_image(folder / "person_grey.png").channels, 1U);
}

}  // namespace
}  // namespace darkfield::test
