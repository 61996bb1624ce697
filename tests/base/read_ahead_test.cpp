#include "base/read_ahead.hpp"

#include <atomic>

#include "support/files.hpp"

namespace darkfield::test {
namespace {

TEST(ReadAhead, ReadsEachItemOnceOnAnyNumberOfThreads) {
  for (const std::size_t threads : {1, 3, 20}) {
    std::vector<int> reads(7);
    ReadAhead ahead;
    ahead.start(reads.size(), threads, [&](std::size_t i) { ++reads[i]; });
    EXPECT_TRUE(ahead.is_started());
    ahead.wait();
    EXPECT_FALSE(ahead.is_started());
    EXPECT_THAT(reads, testing::Each(1));
  }
}

TEST(ReadAhead, AnErrorComesAfterAllThreadsHaveEndedAndOnlyToOneWhoWaits) {
  std::atomic<int> done = 0;
  const auto read = [&](std::size_t i) {
    if (i == 0) fail("unreadable");
    ++done;
  };
  ReadAhead ahead;
  ahead.start(4, 4, read);
  EXPECT_ERROR(ahead.wait(), "unreadable");
  EXPECT_EQ(done, 3);
  ahead.start(4, 4, read);
  ahead.drop();
  EXPECT_EQ(done, 6);
}

}  // namespace
}  // namespace darkfield::test
