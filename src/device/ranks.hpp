// The MPI processes that run one job together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace darkfield {

struct Range {
  std::size_t first = 0;
  std::size_t count = 0;
};

// Every rank must make the same collective calls in the same order, on the thread that started the
// job. Any of them throws an Error if another rank has failed.
class Ranks {
 public:
  virtual ~Ranks() = default;

  virtual int rank() const = 0;
  virtual int count() const = 0;
  // Among the ranks on this machine.
  virtual int local_rank() const = 0;
  virtual int local_count() const = 0;

  // Throws if another rank has failed. Non-blocking, and not a collective.
  virtual void poll() = 0;

  virtual void broadcast_bytes(int owner, std::span<std::byte> bytes) = 0;
  virtual void sum(std::span<float> values) = 0;
  virtual void sum(std::span<double> values) = 0;
  virtual double largest(double value) = 0;

  // Gives every rank the owner's values.
  template <class T>
  void broadcast(int owner, std::span<T> values) {
    broadcast_bytes(owner, std::as_writable_bytes(values));
  }
  // For a vector or string whose size only the owner knows.
  template <class List>
  void broadcast_list(int owner, List& list) {
    std::size_t size = list.size();
    broadcast(owner, std::span(&size, 1));
    list.resize(size);
    broadcast(owner, std::span(list));
  }

  // The owner's part of `units`, cut at multiples of `grain`. It may be empty.
  Range share(int owner, std::size_t units, std::size_t grain = 1) const {
    const std::size_t grains = (units + grain - 1) / grain, parts = count();
    const auto edge = [&](std::size_t part) {
      return std::min(units, (grains * part + parts - 1) / parts * grain);
    };
    return {edge(owner), edge(owner + 1) - edge(owner)};
  }
};

// Whether this process is the one that writes and prints. Null is a process on its own.
inline bool is_first(const Ranks* ranks) {
  return ranks == nullptr || ranks->rank() == 0;
}

}  // namespace darkfield
