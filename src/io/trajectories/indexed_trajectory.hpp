// Binary trajectories whose frames differ in size, so that opening must find where each starts.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "io/binary_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// Format::read_header(offset, index) gives a frame's header, with `end()` and `has_positions`, or
// nothing if the file ends before the frame does. It sets `atoms_`.
template <class Format>
class IndexedTrajectory : public Trajectory {
 public:
  std::size_t atoms() const { return atoms_; }
  std::size_t frames() const override { return offsets_->size(); }
  std::unique_ptr<Trajectory> reopen() const override {
    if (file_.is_gzipped()) return nullptr;
    return std::make_unique<Format>(static_cast<const Format&>(*this));
  }

 protected:
  explicit IndexedTrajectory(const Path& path) : file_(path) {}

  void index_frames(Observer& observer) {
    std::vector<std::size_t> offsets;
    std::size_t offset = 0;
    while (const auto header = static_cast<Format&>(*this).read_header(offset, offsets.size())) {
      if (header->has_positions) offsets.push_back(offset);
      offset = header->end();
      observer.check_cancelled();
    }
    if (offset < file_.size() || offset == 0)
      report_cut_off(file_.name(), offsets.size(), observer);
    offsets_ = std::make_shared<const std::vector<std::size_t>>(std::move(offsets));
  }

  auto header_of(std::size_t index) {
    const auto header = static_cast<Format&>(*this).read_header(offsets_->at(index), index);
    if (!header) fail("{}: the file ends before frame {}", file_.name(), index);
    return *header;
  }

  BinaryFile file_;
  std::size_t atoms_ = 0;

 private:
  std::shared_ptr<const std::vector<std::size_t>> offsets_;
};

}  // namespace darkfield
