#include "io/trajectories/trajectory.hpp"

#include <cmath>

#include "base/labels.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"

namespace darkfield {
namespace {

class StoredFrames : public Trajectory {
 public:
  explicit StoredFrames(std::vector<Frame> frames) : frames_(std::move(frames)) {}

  std::size_t frames() const override { return frames_.size(); }
  void read(std::size_t index, Frame& frame) override { frame = frames_.at(index); }

 private:
  std::vector<Frame> frames_;
};

class SomeAtoms : public Trajectory {
 public:
  SomeAtoms(std::unique_ptr<Trajectory> all, std::vector<std::uint32_t> indices)
      : all_(std::move(all)), indices_(std::move(indices)) {}

  std::size_t frames() const override { return all_->frames(); }
  void read(std::size_t index, Frame& frame) override {
    all_->read(index, frame);
    frame.positions = values_at(frame.positions, indices_);
  }

 private:
  std::unique_ptr<Trajectory> all_;
  std::vector<std::uint32_t> indices_;
};

}  // namespace

Coordinates some_atoms_of(Coordinates all, std::vector<std::uint32_t> indices) {
  Coordinates some{indices.size(), nullptr, values_at(all.labels, indices)};
  some.trajectory = std::make_unique<SomeAtoms>(std::move(all.trajectory), std::move(indices));
  return some;
}

Coordinates stored_frames(std::vector<Frame> frames, std::vector<AtomLabel> labels) {
  const std::size_t atoms = frames.at(0).positions.size();
  return {atoms, std::make_unique<StoredFrames>(std::move(frames)), std::move(labels)};
}

Coordinates single_frame(Frame frame) {
  std::vector<Frame> frames;
  frames.push_back(std::move(frame));
  return stored_frames(std::move(frames), {});
}

std::optional<Cell> unless_placeholder(const Cell& cell) {
  for (const double length : cell.lengths()) {
    if (!std::isfinite(length) || length < 1.001) return std::nullopt;
  }
  return cell;
}

void check_frame(const std::string& file, std::size_t index, const Frame& frame) {
  for (std::size_t atom = 0; atom < frame.positions.size(); ++atom) {
    for (const double value : frame.positions[atom]) {
      if (std::abs(value) <= limits::kCoordinate) continue;
      fail("{}: frame {}: atom {} has the coordinate {:g}, which is not within {:g} Å of zero",
           file, index, atom + 1, value, limits::kCoordinate);
    }
  }
}

void fail_other_atoms(const Place& place, std::size_t frame) {
  place.fail("frame {} has another atom here than frame 0; frames list the same atoms in one order",
             frame);
}

void report_cut_off(const std::string& file, std::size_t whole_frames, Observer& observer) {
  if (whole_frames == 0) fail("{}: the file ends before its first frame is whole", file);
  observer.warn(fmt::format("{}: the file is cut off in the middle of a frame; using its {}", file,
                            counted(whole_frames, "whole frame")));
}

}  // namespace darkfield
