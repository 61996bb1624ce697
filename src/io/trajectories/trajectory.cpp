#include "io/trajectories/trajectory.hpp"

#include <cmath>

#include "base/labels.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/trajectories/xdr_stream.hpp"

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
  using Indices = std::shared_ptr<const std::vector<std::uint32_t>>;

  SomeAtoms(std::unique_ptr<Trajectory> all, Indices indices)
      : all_(std::move(all)), indices_(std::move(indices)) {}

  std::size_t frames() const override { return all_->frames(); }
  void read(std::size_t index, Frame& frame) override {
    all_->read(index, frame);
    frame.positions = values_at(frame.positions, *indices_);
    frame.charges = values_at(frame.charges, *indices_);
  }
  std::unique_ptr<Trajectory> reopen() const override {
    std::unique_ptr<Trajectory> all = all_->reopen();
    return all ? std::make_unique<SomeAtoms>(std::move(all), indices_) : nullptr;
  }

 private:
  std::unique_ptr<Trajectory> all_;
  Indices indices_;
};

}  // namespace

Coordinates some_atoms_of(Coordinates all, std::vector<std::uint32_t> indices) {
  Coordinates some{indices.size(), nullptr, values_at(all.labels, indices)};
  some.trajectory = std::make_unique<SomeAtoms>(
      std::move(all.trajectory),
      std::make_shared<const std::vector<std::uint32_t>>(std::move(indices)));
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

Vec3 TopologyHints::needed_angles(const std::string& where) const {
  if (angles) return *angles;
  if (ReplacedCells::are_active()) return {};
  fail(
      "{}: the box has no angles, and the topology has only one of them; add a restart file, which "
      "has all three, or give cell=",
      where);
}

void start_frame(Frame& frame, const StatedCell& stated, std::optional<double> time) {
  frame.cell = stated.cell;
  frame.cell_kind = stated.kind;
  frame.corner = stated.corner;
  frame.time = time && std::isfinite(*time) ? time : std::nullopt;
  frame.charges.clear();
  frame.has_other_types = false;
}

void load_positions(const char* bytes, std::size_t atoms, std::size_t width, double scale,
                    Frame& frame) {
  frame.positions.resize(atoms);
  for (Vec3& position : frame.positions) {
    for (double& value : position) {
      value = scale * load_xdr_real(bytes, width);
      bytes += width;
    }
  }
}

std::optional<double> time_in_title(std::string_view title) {
  const std::size_t at = title.rfind("t=");
  if (at == std::string_view::npos || (at > 0 && is_letter(title[at - 1]))) return std::nullopt;
  const std::string_view rest = trim(title.substr(at + 2));
  return parse_real(rest.substr(0, rest.find(' ')));
}

std::string frame_text(const std::string& file, std::size_t index) {
  return fmt::format("{}: frame {}", file, index);
}

void check_frame_size(const std::string& where, std::size_t index, std::size_t atoms,
                      std::size_t in_first) {
  if (atoms == in_first) return;
  fail("{}: frame {} has {}, but frame 0 has {}", where, index, counted(atoms, "atom"),
       readable_count(in_first));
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
