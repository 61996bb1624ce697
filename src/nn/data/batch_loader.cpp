#include "nn/data/batch_loader.hpp"

#include "base/threads.hpp"

namespace darkfield {

void BatchLoader::start(std::size_t index) {
  if (started_ == index) return;
  loading_.drop();
  started_ = index;
  next_.draws = order_(index);
  const std::size_t count = next_.draws.size();
  next_.input.values.reset(count * sample_size_);
  next_.input.molecules.clear();
  const auto load = [this](std::size_t slot) { set_.fill(next_.draws[slot], slot, next_.input); };
  if (set_.reads_files()) return loading_.start(count, thread_count(), load);
  for (std::size_t slot = 0; slot < count; ++slot) load(slot);
}

const LoadedBatch& BatchLoader::take(std::size_t index) {
  start(index);
  loading_.wait();
  started_.reset();
  std::swap(current_, next_);
  return current_;
}

}  // namespace darkfield
