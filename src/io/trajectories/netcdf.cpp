// Amber's trajectories and restarts in classic NetCDF: CDF-1, CDF-2 and CDF-5.
#include <algorithm>
#include <cstdint>
#include <map>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/trajectory.hpp"
#include "io/trajectories/xdr_stream.hpp"

namespace darkfield {
namespace {

struct NetcdfVariable {
  std::vector<std::size_t> shape;  // without the dimension of frames
  bool per_frame = false;
  std::size_t real_bytes = 0;  // 0 for other types
  std::size_t offset = 0;
  std::size_t bytes = 0;  // in one frame
  double scale = 1;
  std::string units;
};

class NetcdfHeader {
 public:
  explicit NetcdfHeader(const Path& path) : in_(path) {
    const std::string_view magic(in_.take(4), 4);
    version_ = magic[3];
    if (magic == "\x89HDF") {
      fail(
          "{}: this is NetCDF-4, and only classic NetCDF is read; convert it with: nccopy -k "
          "64-bit-offset IN OUT",
          in_.name());
    }
    if (!magic.starts_with("CDF") || (version_ != 1 && version_ != 2 && version_ != 5))
      fail("{}: not a NetCDF file: it does not start with CDF", in_.name());
    claimed_frames = count();
    if (claimed_frames == (version_ == 5 ? UINT64_MAX : UINT32_MAX)) claimed_frames = 0;
    for (std::size_t left = list_size(); left > 0; --left) {
      text(count());
      dimensions_.push_back(count());
    }
    NetcdfVariable of_file;
    read_attributes(of_file);
    for (std::size_t left = list_size(); left > 0; --left) read_variable();
  }

  std::size_t claimed_frames = 0;  // 0 while the file is being written
  std::size_t frame_bytes = 0;
  std::map<std::string, NetcdfVariable> variables;

 private:
  static constexpr std::size_t kFloat = 5, kDouble = 6, kLargest = std::size_t{1} << 46;

  void require(bool holds) const {
    if (!holds) fail("{}: the NetCDF header is damaged", in_.name());
  }
  std::size_t count() {
    return version_ == 5 ? in_.number<std::uint64_t>() : in_.number<std::uint32_t>();
  }
  std::size_t list_size() {
    constexpr std::size_t kMostItems = 8192;
    in_.skip(4);
    const std::size_t size = count();
    require(size <= kMostItems);
    return size;
  }
  std::string text(std::size_t bytes) {
    require(bytes <= XdrStream::kMostBytes);
    const std::string_view padded(in_.take(round_up(bytes, 4)), bytes);
    return std::string(padded.substr(0, padded.find('\0')));
  }
  std::size_t size_of(std::size_t type) const {
    constexpr std::array<std::size_t, 12> kSizes{0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    require(type > 0 && type < kSizes.size());
    return kSizes[type];
  }

  void read_attributes(NetcdfVariable& variable) {
    for (std::size_t left = list_size(); left > 0; --left) {
      const std::string name = text(count());
      const std::size_t type = in_.number<std::uint32_t>(), values = count();
      require(values < kLargest);
      const std::size_t bytes = values * size_of(type);
      if (name == "units") {
        variable.units = lower(trim(text(bytes)));
      } else if (name == "scale_factor") {
        require(values == 1 && (type == kFloat || type == kDouble));
        variable.scale = load_xdr_real(in_.take(bytes), bytes);
      } else {
        in_.skip(round_up(bytes, 4));
      }
    }
  }

  void read_variable() {
    const std::string name = text(count());
    NetcdfVariable variable;
    std::size_t values = 1;
    for (std::size_t left = count(); left > 0; --left) {
      const std::size_t id = count();
      require(id < dimensions_.size() && dimensions_[id] < kLargest / values);
      variable.per_frame = variable.per_frame || dimensions_[id] == 0;
      if (dimensions_[id] == 0) continue;
      variable.shape.push_back(dimensions_[id]);
      values *= dimensions_[id];
    }
    read_attributes(variable);
    const std::size_t type = in_.number<std::uint32_t>();
    variable.real_bytes = type == kFloat || type == kDouble ? size_of(type) : 0;
    variable.bytes = round_up(values * size_of(type), 4);
    count();  // the same size, but cut to 32 bits
    variable.offset = version_ == 1 ? in_.number<std::uint32_t>() : in_.number<std::uint64_t>();
    require(variable.offset < kLargest);
    if (variable.per_frame) frame_bytes += variable.bytes;
    variables[name] = std::move(variable);
  }

  XdrStream in_;
  char version_ = 0;
  std::vector<std::size_t> dimensions_;
};

class NetcdfTrajectory final : public Trajectory {
 public:
  NetcdfTrajectory(const Path& path, Observer& observer) : file_(path) {
    const NetcdfHeader header(path);
    choose_variables(header);
    frame_bytes_ = header.frame_bytes;
    frames_ = SIZE_MAX;
    bool per_frame = false;
    for (const auto& [role, variable] : used_) {
      if (role == kCoordinates) per_frame = variable.per_frame;
      if (!file_.holds(variable.offset, variable.bytes)) report_cut_off(file_.name(), 0, observer);
      const std::size_t rest = file_.size() - variable.offset - variable.bytes;
      if (variable.per_frame) frames_ = std::min(frames_, 1 + rest / frame_bytes_);
    }
    if (!per_frame) frames_ = 1;
    if (per_frame && header.claimed_frames > frames_)
      report_cut_off(file_.name(), frames_, observer);
    if (header.claimed_frames > 0) frames_ = std::min(frames_, header.claimed_frames);
  }

  std::size_t atoms() const { return atoms_; }
  std::size_t frames() const override { return frames_; }
  std::unique_ptr<Trajectory> reopen() const override {
    return file_.is_gzipped() ? nullptr : std::make_unique<NetcdfTrajectory>(*this);
  }

  void read(std::size_t index, Frame& frame) override {
    std::array<Vec3, kCoordinates> small{};
    bool has_time = false;
    for (const auto& [role, variable] : used_) {
      const std::size_t width = variable.real_bytes;
      const char* bytes = file_.read(
          variable.offset + (variable.per_frame ? index * frame_bytes_ : 0), variable.bytes);
      has_time = has_time || role == kTime;
      if (role == kCoordinates) load_positions(bytes, atoms_, width, variable.scale, frame);
      for (std::size_t i = 0; role != kCoordinates && i < variable.bytes / width; ++i)
        small[role][i] = variable.scale * load_xdr_real(bytes + i * width, width);
    }
    start_frame(frame, cell_of(frame_text(file_.name(), index), small),
                has_time ? std::optional(small[kTime][0]) : std::nullopt);
    check_frame(file_.name(), index, frame);
  }

 private:
  enum Role { kTime, kLengths, kAngles, kOrigin, kCoordinates };

  // By Amber's convention, an axis that is not periodic has a length of zero, and so have the
  // angles that it leaves undefined.
  static StatedCell cell_of(const std::string& where, const std::array<Vec3, kCoordinates>& small) {
    Vec3 lengths = small[kLengths];
    const std::array repeats{lengths[0] != 0, lengths[1] != 0, lengths[2] != 0};
    const double longest = std::ranges::max(lengths);
    std::ranges::replace(lengths, 0.0, longest);
    std::optional<Cell> cell = checked_cell(where, lengths, small[kAngles]);
    if (!cell) return {};
    for (int a = 0; a < 3; ++a) {
      if (!repeats[a]) cell->edges[a] = {};
    }
    StatedCell stated = declared_cell(where, *cell, small[kOrigin], repeats);
    if (stated.kind == CellKind::periodic) stated.kind = CellKind::simulation;
    return stated;
  }

  void choose_variables(const NetcdfHeader& header) {
    constexpr std::array kNames{"time", "cell_lengths", "cell_angles", "cell_origin",
                                "coordinates"};
    for (const Role role : {kTime, kLengths, kAngles, kOrigin, kCoordinates}) {
      const auto found = header.variables.find(kNames[role]);
      if (found == header.variables.end()) continue;
      NetcdfVariable variable = found->second;
      const std::vector<std::size_t>& shape = variable.shape;
      if (role == kTime && (variable.real_bytes == 0 || variable.bytes != variable.real_bytes ||
                            !(variable.units.empty() || variable.units.starts_with("pico")))) {
        continue;
      }
      if (role != kTime &&
          (variable.real_bytes == 0 || shape.size() != (role == kCoordinates ? 2 : 1) ||
           shape.back() != 3 || shape[0] > limits::kAtoms)) {
        fail("{}: {} has another shape or type than in Amber's convention", file_.name(),
             kNames[role]);
      }
      if (role != kTime && role != kAngles) variable.scale *= angstroms_in(variable.units);
      if (role == kCoordinates) atoms_ = shape[0];
      used_.emplace_back(role, std::move(variable));
    }
    if (atoms_ == 0)
      fail("{}: the NetCDF file has no coordinates; does it hold only velocities or forces?",
           file_.name());
    // A gzipped file is best read forwards.
    std::ranges::sort(used_, {}, [](const auto& used) { return used.second.offset; });
  }

  double angstroms_in(const std::string& unit) const {
    if (unit.empty() || unit.starts_with("angstrom")) return 1;
    if (unit.starts_with("nanomet")) return kNanometre;
    fail("{}: lengths are in {}, and only angstrom and nanometer are read", file_.name(),
         quote(unit));
  }

  BinaryFile file_;
  std::vector<std::pair<Role, NetcdfVariable>> used_;
  std::size_t atoms_ = 0;
  std::size_t frames_ = 0;
  std::size_t frame_bytes_ = 0;
};

}  // namespace

Coordinates open_netcdf(const Path& path, Observer& observer) {
  auto trajectory = std::make_unique<NetcdfTrajectory>(path, observer);
  const std::size_t atoms = trajectory->atoms();
  return {atoms, std::move(trajectory), {}};
}

}  // namespace darkfield
