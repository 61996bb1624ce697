// Reads and prepares frames on several threads, ahead of the one that uses them.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/read_ahead.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// Frames may be taken in any order, and are soonest ready at an even stride. An error in a frame is
// thrown when that frame is taken, and never otherwise.
template <class Prepared>
class FrameQueue {
 public:
  // `load` reuses the storage of its last argument, and several threads call it at once. There are
  // fewer than `threads` of them if the trajectory cannot be reopened.
  using Load = std::function<void(Trajectory&, std::size_t index, Prepared&)>;
  FrameQueue(std::unique_ptr<Trajectory> trajectory, std::size_t frames, std::size_t threads,
             Load load)
      : frames_(frames), load_(std::move(load)) {
    slots_.emplace_back().reader = std::move(trajectory);
    while (slots_.size() < threads) {
      std::unique_ptr<Trajectory> reader = slots_[0].reader->reopen();
      if (!reader) break;
      slots_.emplace_back().reader = std::move(reader);
    }
  }

  // Exchanges `frame` with the frame at `index`.
  void take(std::size_t index, Prepared& frame) {
    const auto found = find(index);
    Slot& slot = found == slots_.end() ? slots_[0] : *found;
    slot.index.reset();
    if (found == slots_.end()) {
      slot.loading.drop();
      load_(*slot.reader, index, slot.frame);
    } else {
      slot.loading.wait();
    }
    std::swap(frame, slot.frame);
  }

  // Starts on the frames that are likely to follow `index`. Ranks take frames at an even stride,
  // and devices as they become free.
  void expect_after(std::size_t index) {
    const std::size_t stride = index - std::min(last_, index);
    const std::size_t step = stride == stride_ && stride > 0 ? stride : 1;
    last_ = index;
    stride_ = stride;
    std::size_t next = index + step;
    for (Slot& slot : slots_) {
      if (slot.index > index) continue;
      while (find(next) != slots_.end()) next += step;
      if (next >= frames_) return;
      slot.loading.drop();
      slot.index = next;
      slot.loading.start([this, &slot, next] { load_(*slot.reader, next, slot.frame); });
    }
  }

 private:
  struct Slot {
    std::unique_ptr<Trajectory> reader;
    std::optional<std::size_t> index;
    Prepared frame;
    ReadAhead loading;
  };

  auto find(std::size_t index) {
    return std::ranges::find_if(slots_, [&](const Slot& slot) { return slot.index == index; });
  }

  std::size_t frames_;
  Load load_;
  std::size_t last_ = 0;
  std::size_t stride_ = 0;
  std::deque<Slot> slots_;
};

}  // namespace darkfield
