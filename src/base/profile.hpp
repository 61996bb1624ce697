// Where a run's time went.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace darkfield {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Calls, time and bytes by name, in order of first appearance. Not thread-safe.
class Profile {
 public:
  enum class Kind { plan, setup, layer, kernel, transfer, write };

  struct Row {
    Kind kind;
    std::string name;
    std::size_t calls = 0;
    double seconds = 0;
    std::size_t bytes = 0;
  };

  // Timing each kernel and transfer costs a little, so backends do it only when `detailed`.
  explicit Profile(bool detailed = false) : detailed_(detailed) {}

  void add(Kind kind, std::string_view name, double seconds, std::size_t bytes = 0) {
    auto row =
        std::ranges::find_if(rows_, [&](const Row& r) { return r.kind == kind && r.name == name; });
    if (row == rows_.end()) row = rows_.insert(row, {kind, std::string(name)});
    row->calls += 1;
    row->seconds += seconds;
    row->bytes += bytes;
  }

  double seconds(Kind kind) const {
    double total = 0;
    for (const Row& row : rows_) total += row.kind == kind ? row.seconds : 0;
    return total;
  }

  const std::vector<Row>& rows() const { return rows_; }
  bool detailed() const { return detailed_; }

 private:
  bool detailed_;
  std::vector<Row> rows_;
};

// Adds its own lifetime to a profile. `name` must outlive it.
class Timed {
 public:
  Timed(Profile& profile, Profile::Kind kind, std::string_view name)
      : profile_(profile), kind_(kind), name_(name) {}
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() { profile_.add(kind_, name_, watch_.seconds()); }

 private:
  Profile& profile_;
  Profile::Kind kind_;
  std::string_view name_;
  Stopwatch watch_;
};

}  // namespace darkfield
