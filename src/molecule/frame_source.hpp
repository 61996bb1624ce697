// The frames of [atoms]: sliced by frames=, superposed by align= and reduced by select=.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/read_ahead.hpp"
#include "config/options.hpp"
#include "io/molecules/molecule_files.hpp"
#include "molecule/atoms_stage.hpp"
#include "molecule/wrapping.hpp"

namespace darkfield {

// Double-buffered: while one frame is in use, a thread prefetches the next.
class FrameSource {
 public:
  // Takes the keys frames, select and align. `atoms` becomes the first chosen frame.
  FrameSource(const Options& options, Molecule molecule, Atoms& atoms, Observer& observer);

  std::size_t frames() const { return count_; }
  // How many unselected atoms had their charge merged into a selected one.
  std::size_t merged() const { return merged_; }
  // Puts frame `index` of those chosen in `positions`, and returns its cell. Each call must have a
  // larger index.
  std::optional<Cell> advance(std::size_t index, std::vector<Vec3>& positions);
  // Until the first `advance`.
  const std::optional<Cell>& first_cell() const { return frame_.cell; }

  std::deque<FollowedAtoms> followed;

 private:
  void choose_frames(const Options& options);
  // Leaves the frame in `ready_`.
  void load(std::size_t index);

  std::unique_ptr<Trajectory> trajectory_;
  Observer& observer_;
  std::size_t first_ = 0;
  std::size_t step_ = 1;
  std::size_t count_ = 0;
  std::size_t merged_ = 0;
  std::size_t current_ = 0;
  std::size_t expected_ = 0;             // the frame that is being read ahead
  std::vector<std::uint32_t> selected_;  // empty for all
  std::vector<std::uint32_t> fit_;
  std::vector<Vec3> reference_;
  std::optional<SplitDetector> detector_;  // dropped once it has warned
  Frame frame_;
  std::vector<Vec3> ready_;
  ReadAhead loading_;
};

}  // namespace darkfield
