// GROMACS's TRR trajectories.
#include <cstdint>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/indexed_trajectory.hpp"
#include "io/trajectories/trajectory.hpp"
#include "io/trajectories/xdr_stream.hpp"

namespace darkfield {
namespace {

class TrrTrajectory final : public IndexedTrajectory<TrrTrajectory> {
 public:
  TrrTrajectory(const Path& path, Observer& observer) : IndexedTrajectory(path) {
    index_frames(observer);
    if (frames() == 0)
      fail("{}: the frames hold velocities or forces, but no positions", file_.name());
  }

  void read(std::size_t index, Frame& frame) override {
    const Layout layout = header_of(index);
    const std::size_t width = layout.real_bytes;
    const char* bytes = file_.read(layout.time, (layout.has_box ? 11 : 2) * width);
    Cell cell{};
    for (std::size_t i = 0; i < 9 && layout.has_box; ++i)
      cell.edges[i / 3][i % 3] = kNanometre * load_xdr_real(bytes + (2 + i) * width, width);
    start_frame(frame, {checked_cell(frame_text(file_.name(), index), cell)},
                load_xdr_real(bytes, width));
    load_positions(file_.read(layout.positions, 3 * atoms_ * width), atoms_, width, kNanometre,
                   frame);
    check_frame(file_.name(), index, frame);
  }

 private:
  friend IndexedTrajectory;

  // After the header come the time, λ, the box, two tensors, positions, velocities and forces.
  struct Layout {
    std::size_t real_bytes = 0;
    std::size_t time = 0, positions = 0, after = 0;  // offsets
    bool has_box = false, has_positions = false;

    std::size_t end() const { return after; }
  };

  std::optional<Layout> read_header(std::size_t offset, std::size_t index) {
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
    layout.after = layout.time + 2 * layout.real_bytes + data;
    return layout.after <= file_.size() ? std::optional(layout) : std::nullopt;
  }
};

}  // namespace

Coordinates open_trr(const Path& path, Observer& observer) {
  auto trajectory = std::make_unique<TrrTrajectory>(path, observer);
  const std::size_t atoms = trajectory->atoms();
  return {atoms, std::move(trajectory), {}};
}

}  // namespace darkfield
