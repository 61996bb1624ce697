// DCD trajectories.
#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kControlBytes = 84;  // "CORD" and twenty integers
constexpr std::size_t kCellBytes = 48;
constexpr double kAkmaTime = 0.04888821;  // ps

// The six numbers are a, γ, b, β, α, c, with the angles in degrees or as cosines; or the lower
// triangle of a symmetric matrix whose rows are the cell's edges. CHARMM writes the matrix, and
// the programs that write angles claim to be its version 24 or earlier.
std::optional<Cell> cell_from_record(const std::string& where, const std::array<double, 6>& h,
                                     std::uint32_t version) {
  constexpr std::uint32_t kClaimedVersion = 24;
  const Vec3 lengths{h[0], h[2], h[5]};
  Vec3 angles{h[4], h[3], h[1]};
  const double least = std::ranges::min(angles), most = std::ranges::max(angles);
  if (version <= kClaimedVersion && least >= -1 && most <= 1) {
    for (double& angle : angles) angle = 90 - std::asin(angle) * 180 / std::numbers::pi;
    return checked_cell(where, lengths, angles);
  }
  // No real matrix has such numbers off its diagonal.
  const bool are_degrees = version <= kClaimedVersion || most > 0.5 * std::ranges::min(lengths) ||
                           (least >= 60 && most == std::round(most));
  if (least >= 30 && most <= 150 && are_degrees) return checked_cell(where, lengths, angles);
  if (lengths == Vec3{}) return std::nullopt;
  return checked_cell(where,
                      {{Vec3{h[0], h[1], h[3]}, Vec3{h[1], h[2], h[4]}, Vec3{h[3], h[4], h[5]}}});
}

// The file is a series of Fortran records, each between two markers that give its length.
class DcdTrajectory final : public Trajectory {
 public:
  DcdTrajectory(const Path& path, Observer& observer) : file_(path) {
    find_marker_form();
    read_header();
    if (!file_.holds(start_, frame_bytes(atoms_))) {
      fail("{}: the header claims {}, but the file ends before one frame of them is whole",
           file_.name(), counted(atoms_, "atom"));
    }
    const std::size_t rest = file_.size() - start_ - frame_bytes(atoms_);
    frames_ = 1 + rest / frame_bytes(moving_);
    if (moving_ < atoms_) read(0, first_);
    if (rest % frame_bytes(moving_) == 0) return;
    // In files joined by `cat`, a second header has shifted the last frame, which is then refused.
    Frame last;
    read(frames_ - 1, last);
    report_cut_off(file_.name(), frames_, observer);
  }

  std::size_t atoms() const { return atoms_; }
  std::size_t frames() const override { return frames_; }
  std::unique_ptr<Trajectory> reopen() const override {
    return file_.is_gzipped() || moving_ < atoms_ ? nullptr
                                                  : std::make_unique<DcdTrajectory>(*this);
  }

  // Only the first frame holds the fixed atoms.
  void read(std::size_t index, Frame& frame) override {
    const std::size_t count = index == 0 ? atoms_ : moving_;
    const std::size_t skipped =
        index == 0 ? 0 : frame_bytes(atoms_) + (index - 1) * frame_bytes(moving_);
    const char* next = file_.read(start_ + skipped, frame_bytes(count));
    const auto record = [&](std::size_t bytes) {
      const char* data = next + marker_bytes_;
      if (marker(next) != bytes || marker(data + bytes) != bytes) {
        fail("{}: frame {} is damaged: a record has the wrong length", file_.name(), index);
      }
      next = data + bytes + marker_bytes_;
      return data;
    };

    const double steps = first_step_ + steps_between_ * static_cast<double>(index);
    start_frame(frame, {}, step_ > 0 ? std::optional(steps * step_) : std::nullopt);
    if (has_cell_) {
      const char* data = record(kCellBytes);
      std::array<double, 6> numbers{};
      for (std::size_t i = 0; i < 6; ++i) numbers[i] = load<double>(data + 8 * i, order_);
      frame.cell = cell_from_record(frame_text(file_.name(), index), numbers, version_);
    }
    const std::array<const char*, 3> axes{record(4 * count), record(4 * count), record(4 * count)};
    if (count < atoms_) frame.positions = first_.positions;
    frame.positions.resize(atoms_);
    const bool sound = order_ == std::endian::little
                           ? gather<std::endian::little>(axes, count, frame)
                           : gather<std::endian::big>(axes, count, frame);
    if (!sound) check_frame(file_.name(), index, frame);
  }

 private:
  std::size_t marker(const char* bytes) const {
    return marker_bytes_ == 4 ? load<std::uint32_t>(bytes, order_)
                              : load<std::uint64_t>(bytes, order_);
  }

  void find_marker_form() {
    const char* start = file_.read(0, 12);
    for (const std::size_t bytes : {4, 8}) {
      for (const std::endian order : {std::endian::little, std::endian::big}) {
        marker_bytes_ = bytes;
        order_ = order;
        if (marker(start) != kControlBytes) continue;
        const std::string_view kind(start + bytes, 4);
        if (kind == "CORD") return;
        if (kind == "VELD") fail("{}: holds velocities, not coordinates", file_.name());
      }
    }
    fail("{}: not a DCD file: it does not start with a CORD record", file_.name());
  }

  // The next record of the header, which must hold at least `least` bytes.
  const char* header_record(std::size_t least) {
    const std::size_t bytes = marker(file_.read(start_, marker_bytes_));
    start_ += marker_bytes_;
    if (bytes < least || !file_.holds(start_, bytes)) {
      fail("{}: the header is damaged or cut off", file_.name());
    }
    const char* record = file_.read(start_, least);
    start_ += bytes + marker_bytes_;
    return record;
  }

  // Some writers give the title record a wrong length; its count of 80-character lines is then
  // used.
  void skip_title() {
    const std::size_t data = start_ + marker_bytes_;
    const std::size_t lines = load<std::uint32_t>(header_record(4), order_);
    const std::size_t closing = start_ - marker_bytes_;
    const std::size_t shown = std::min<std::size_t>(closing - data - 4, 80);
    // LAMMPS gives the step in the run's own units.
    if (std::string_view(file_.read(data + 4, shown), shown).find("LAMMPS") < shown) step_ = 0;
    if (marker(file_.read(closing, marker_bytes_)) != closing - data) {
      start_ = data + 4 + 80 * lines + marker_bytes_;
    }
  }

  void read_header() {
    const char* control = header_record(kControlBytes);
    const auto field = [&](int n) { return load<std::uint32_t>(control + 4 * n, order_); };
    const std::size_t fixed = field(9);
    version_ = field(20);
    const bool charmm = version_ != 0;  // X-PLOR's time step is a double that covers field 11
    has_cell_ = charmm && field(11) != 0;
    axes_ = charmm && field(12) == 1 ? 4 : 3;
    first_step_ = field(2);
    steps_between_ = field(3);
    // Programs that do not know the step write 0, 0.001 or 1.
    const double step =
        charmm ? load<float>(control + 40, order_) : load<double>(control + 40, order_);
    step_ = step > 0.0011 && step != 1 && steps_between_ > 0 ? step * kAkmaTime : 0;
    skip_title();
    atoms_ = load<std::uint32_t>(header_record(4), order_);
    if (atoms_ > limits::kAtoms || fixed >= atoms_) {
      fail("{}: the header claims {}, {} of them fixed", file_.name(), counted(atoms_, "atom"),
           fixed);
    }
    moving_ = atoms_ - fixed;
    if (fixed == 0) return;
    const char* numbers = header_record(4 * moving_);
    for (std::size_t i = 0; i < moving_; ++i) {
      moving_atoms_.push_back(load<std::uint32_t>(numbers + 4 * i, order_) - 1);
      if (moving_atoms_.back() >= atoms_) {
        fail("{}: the list of atoms that are not fixed is damaged", file_.name());
      }
    }
  }

  std::size_t frame_bytes(std::size_t count) const {
    return (has_cell_ ? kCellBytes + 2 * marker_bytes_ : 0) +
           axes_ * (4 * count + 2 * marker_bytes_);
  }

  // Returns whether every coordinate is within the limits. Without their sign, the bits of floats
  // sort as their values do, with infinity and NaN last.
  template <std::endian kOrder>
  bool gather(std::array<const char*, 3> axes, std::size_t count, Frame& frame) const {
    std::uint32_t largest = 0;
    const auto take = [&](const char* bytes) -> double {
      auto bits = load<std::uint32_t>(bytes, std::endian::native);
      if constexpr (kOrder != std::endian::native) bits = __builtin_bswap32(bits);
      largest = std::max(largest, bits & 0x7fffffffU);
      return std::bit_cast<float>(bits);
    };
    const bool all = count == atoms_;
    for (std::size_t i = 0; i < count; ++i) {
      frame.positions[all ? i : moving_atoms_[i]] = {take(axes[0] + 4 * i), take(axes[1] + 4 * i),
                                                     take(axes[2] + 4 * i)};
    }
    return std::bit_cast<float>(largest) <= limits::kCoordinate;
  }

  BinaryFile file_;
  std::endian order_ = std::endian::little;
  std::size_t marker_bytes_ = 4;
  std::size_t start_ = 0;  // of the first frame, once the header is read
  std::size_t atoms_ = 0;
  std::size_t moving_ = 0;
  std::size_t axes_ = 3;
  std::size_t frames_ = 0;
  std::uint32_t version_ = 0;
  double first_step_ = 0, steps_between_ = 0;
  double step_ = 0;  // ps, or 0 if unknown
  bool has_cell_ = false;
  std::vector<std::uint32_t> moving_atoms_;
  Frame first_;
};

}  // namespace

Coordinates open_dcd(const Path& path, Observer& observer) {
  auto trajectory = std::make_unique<DcdTrajectory>(path, observer);
  const std::size_t atoms = trajectory->atoms();
  return {atoms, std::move(trajectory), {}};
}

}  // namespace darkfield
