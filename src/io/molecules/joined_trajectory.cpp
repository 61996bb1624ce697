#include "io/molecules/joined_trajectory.hpp"

#include <algorithm>

#include "base/labels.hpp"
#include "io/molecules/molecule_formats.hpp"

namespace darkfield {
namespace {

Vec3 half_diagonal(const Cell& cell) {
  return times(Vec3{0.5, 0.5, 0.5}, cell.edges);
}

class JoinedTrajectory final : public Trajectory {
 public:
  JoinedTrajectory(std::shared_ptr<const JoinedFiles> files, std::unique_ptr<Trajectory> first)
      : files_(std::move(files)), open_(std::move(first)) {
    for (const TrajectoryPart& part : files_->parts)
      starts_.push_back(starts_.back() + part.frames);
  }

  std::size_t frames() const override { return starts_.back(); }

  std::unique_ptr<Trajectory> reopen() const override {
    const auto can_seek = [](const TrajectoryPart& part) { return part.closed != nullptr; };
    if (!std::ranges::all_of(files_->parts, can_seek)) return nullptr;
    return std::make_unique<JoinedTrajectory>(files_, nullptr);
  }

  void read(std::size_t index, Frame& frame) override {
    const std::size_t number =
        std::upper_bound(starts_.begin(), starts_.end(), index) - starts_.begin() - 1;
    const TrajectoryPart& part = files_->parts.at(number);
    const ReplacedCells replaced(files_->replaces_cell);
    if (!open_ || number != open_part_) open_ = open_again(part);
    open_part_ = number;
    open_->read(index - starts_[number], frame);
    if (!files_->held.empty() && part.atoms > files_->held.size()) {
      frame.positions = values_at(frame.positions, files_->held);
      frame.charges = values_at(frame.charges, files_->held);
    }
    if (!part.gives_charges || files_->charges.empty()) frame.charges = files_->charges;
    complete_cell(part, frame);
    if (files_->order)
      files_->order->check_some_bonds(part.path.string(), index - starts_[number], frame);
  }

 private:
  static std::unique_ptr<Trajectory> open_again(const TrajectoryPart& part) {
    if (part.closed) return part.closed->reopen();
    Observer warned_already;
    Coordinates file = open_coordinates(part.path, warned_already, part.expected);
    if (file.atoms != part.atoms || file.trajectory->frames() < part.frames)
      fail("{}: the file has changed since it was opened", part.path.string());
    return std::move(file.trajectory);
  }

  // A box that changes its size keeps its centre, in NAMD and LAMMPS.
  void complete_cell(const TrajectoryPart& part, Frame& frame) const {
    const StatedCell& stated = files_->stated;
    if (part.ignores_own_cell || (!frame.cell && frame.cell_kind == CellKind::simulation)) {
      frame.cell = part.fallback.cell;
      frame.cell_kind = part.fallback.kind;
      frame.corner = part.fallback.corner;
    }
    if (!frame.cell) return;
    if (frame.cell_kind == CellKind::simulation && stated.kind != CellKind::crystal)
      frame.cell_kind = stated.kind;
    if (frame.corner == Vec3{} && stated.corner != Vec3{} && stated.cell) {
      frame.corner = moved(stated.corner,
                           difference(half_diagonal(*stated.cell), half_diagonal(*frame.cell)), 1);
    }
  }

  std::shared_ptr<const JoinedFiles> files_;
  std::vector<std::size_t> starts_{0};  // each file's first frame, and then the total
  std::unique_ptr<Trajectory> open_;
  std::size_t open_part_ = 0;
};

}  // namespace

std::unique_ptr<Trajectory> join_files(JoinedFiles files, std::unique_ptr<Trajectory> first) {
  return std::make_unique<JoinedTrajectory>(std::make_shared<const JoinedFiles>(std::move(files)),
                                            std::move(first));
}

}  // namespace darkfield
