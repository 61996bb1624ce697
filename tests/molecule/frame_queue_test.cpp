#include "molecule/frame_queue.hpp"

#include <memory>

#include "base/error.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

// Frame i has the time i, and frame 13 is damaged.
class CountingFrames final : public Trajectory {
 public:
  std::size_t frames() const override { return 40; }
  void read(std::size_t index, Frame& frame) override {
    if (index == 13) fail("frame 13 is damaged");
    frame.time = static_cast<double>(index);
  }
  std::unique_ptr<Trajectory> reopen() const override { return std::make_unique<CountingFrames>(); }
};

TEST(FrameQueue, GivesFramesInAnyOrderAndOnlyTheirOwnErrors) {
  for (const std::size_t threads : {1, 2, 7}) {
    FrameQueue<Frame> queue(
        std::make_unique<CountingFrames>(), 40, threads,
        [](Trajectory& reader, std::size_t index, Frame& frame) { reader.read(index, frame); });
    Frame frame;
    for (const std::size_t index : {1, 2, 3, 6, 9, 12, 15, 16, 18, 39, 4, 4, 11, 12}) {
      queue.take(index, frame);
      EXPECT_EQ(frame.time, static_cast<double>(index));
      queue.expect_after(index);
    }
    EXPECT_ERROR(queue.take(13, frame), "frame 13 is damaged");
  }
}

}  // namespace
}  // namespace darkfield::test
