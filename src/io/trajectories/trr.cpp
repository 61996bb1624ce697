// GROMACS's TRR trajectories.
#include <cstdint>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/trajectory.hpp"
#include "io/trajectories/xdr_stream.hpp"

namespace darkfield {
namespace {

class TrrTrajectory final : public Trajectory {
 public:
  TrrTrajectory(const Path& path, Observer& observer) : file_(path) {
    std::vector<std::size_t> offsets;
    std::size_t offset = 0;
    while (const auto layout = read_layout(offset, offsets.size())) {
      if (layout->has_positions) offsets.push_back(offset);
      offset = layout->end;
      observer.check_cancelled();
    }
    if (offset < file_.size() || offset == 0)
      report_cut_off(file_.name(), offsets.size(), observer);
    if (offsets.empty())
      fail("{}: the frames hold velocities or forces, but no positions", file_.name());
    offsets_ = std::make_shared<const std::vector<std::size_t>>(std::move(offsets));
  }

  std::size_t atoms() const { return atoms_; }
  std::size_t frames() const override { return offsets_->size(); }
  std::unique_ptr<Trajectory> reopen() const override {
    return file_.is_gzipped() ? nullptr : std::make_unique<TrrTrajectory>(*this);
  }

  void read(std::size_t index, Frame& frame) override {
    const auto layout = read_layout(offsets_->at(index), index);
    if (!layout) fail("{}: the file ends before frame {}", file_.name(), index);
    const std::size_t width = layout->real_bytes;
    const char* bytes = file_.read(layout->time, (layout->has_box ? 11 : 2) * width);
    Cell cell{};
    for (std::size_t i = 0; i < 9 && layout->has_box; ++i)
      cell.edges[i / 3][i % 3] = kNanometre * load_xdr_real(bytes + (2 + i) * width, width);
    start_frame(frame, {checked_cell(frame_text(file_.name(), index), cell)},
                load_xdr_real(bytes, width));
    load_positions(file_.read(layout->positions, 3 * atoms_ * width), atoms_, width, kNanometre,
                   frame);
    check_frame(file_.name(), index, frame);
  }

 private:
  // After the header come the time, λ, the box, two tensors, positions, velocities and forces.
  struct Layout {
    std::size_t real_bytes = 0;
    std::size_t time = 0, positions = 0, end = 0;  // offsets
    bool has_box = false, has_positions = false;
  };

  // Nothing if the file ends before the frame does.
  std::optional<Layout> read_layout(std::size_t offset, std::size_t index) {
    constexpr std::size_t kHeaderBytes = 76, kTrrMagic = 1993;
    enum Word { kBox = 8, kVirial, kPressure, kPositions = 13, kVelocities, kForces, kAtomCount };
    if (!file_.holds(offset, kHeaderBytes)) return std::nullopt;
    const char* bytes = file_.read(offset, kHeaderBytes);
    const auto word = [&](int n) -> std::size_t {
      return load<std::uint32_t>(bytes + 4 * n, std::endian::big);
    };
    if (word(0) != kTrrMagic && offset == 0)
      fail("{}: not a TRR file: it does not start with {}", file_.name(), kTrrMagic);
    const std::size_t atoms = word(kAtomCount);
    bool sound = word(0) == kTrrMagic && atoms > 0 && atoms <= limits::kAtoms;
    Layout layout{.time = offset + kHeaderBytes};
    std::size_t data = 0;
    for (const Word part : {kBox, kVirial, kPressure, kPositions, kVelocities, kForces}) {
      if (!sound || word(part) == 0) continue;
      const std::size_t reals = part < kPositions ? 9 : 3 * atoms;
      if (layout.real_bytes == 0) layout.real_bytes = word(part) / reals;
      sound = word(part) == reals * layout.real_bytes;
      if (part == kPositions) layout.positions = layout.time + 2 * layout.real_bytes + data;
      data += word(part);
    }
    if (!sound || (layout.real_bytes != 4 && layout.real_bytes != 8))
      fail("{}: frame {} is damaged: its header makes no sense", file_.name(), index);
    if (atoms_ == 0) atoms_ = atoms;
    check_frame_size(file_.name(), index, atoms, atoms_);
    layout.has_box = word(kBox) != 0;
    layout.has_positions = word(kPositions) != 0;
    layout.end = layout.time + 2 * layout.real_bytes + data;
    return layout.end <= file_.size() ? std::optional(layout) : std::nullopt;
  }

  BinaryFile file_;
  std::size_t atoms_ = 0;
  std::shared_ptr<const std::vector<std::size_t>> offsets_;
};

}  // namespace

Coordinates open_trr(const Path& path, Observer& observer) {
  auto trajectory = std::make_unique<TrrTrajectory>(path, observer);
  const std::size_t atoms = trajectory->atoms();
  return {atoms, std::move(trajectory), {}};
}

}  // namespace darkfield
