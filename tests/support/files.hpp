// Files for tests: scratch folders, and real data that may be absent.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "base/scratch_folder.hpp"

namespace darkfield::test {

class Scratch : public ScratchFolder {
 public:
  // Gzips the bytes if `name` ends in ".gz". A copy goes to the folder $DARKFIELD_TEST_KEEP.
  Path write(std::string_view name, std::string_view bytes) const;
  std::vector<std::string> listing() const;
};

// The unpacked contents.
std::string read_bytes(const Path& path);

// A file of the real data set: under $DARKFIELD_TEST_DATA, or ../shared/data beside the checkout.
Path real_data(std::string_view relative);

class Warnings : public Observer {
 public:
  void warn(const std::string& message) override { messages.push_back(message); }
  std::vector<std::string> messages;
};

// A clean file for io/ordinary_files_test.cpp, whose `read` sums up the contents in one line.
struct TextSample {
  std::string name;
  std::string (*read)(const Path&);
  std::string expected, text;
  int traits = 0;
};
inline std::vector<TextSample> other_text_samples;  // added by the tests of a domain

}  // namespace darkfield::test

#define SKIP_WITHOUT(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "real data is absent: " << (path)

// `statement` must throw a darkfield::Error whose message contains `text`.
#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT([&] { statement; },     \
              testing::ThrowsMessage<darkfield::Error>(testing::HasSubstr(text)))
