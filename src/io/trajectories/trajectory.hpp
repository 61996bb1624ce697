// The coordinates of one set of atoms, frame by frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "io/trajectories/stated_cell.hpp"

namespace darkfield {

struct Frame {
  std::vector<Vec3> positions;  // Å
  std::optional<Cell> cell;
  CellKind cell_kind = CellKind::simulation;
  Vec3 corner{};                     // where the cell's edges start, if the file says
  std::optional<double> time = {};   // ps
  std::vector<double> charges = {};  // empty unless they may change from frame to frame
  bool has_other_types = false;      // of atoms than its file's first frame
};

class Trajectory {
 public:
  virtual ~Trajectory() = default;

  virtual std::size_t frames() const = 0;
  // Reuses the storage of `frame` and starts no threads. Reading in increasing order is fastest:
  // going back may start the file again.
  virtual void read(std::size_t index, Frame& frame) = 0;
  // Another reader of the same frames, for another thread. It shares the index of frames, and opens
  // the file at its first `read`. Null where frames cannot be sought, as in text or gzipped files.
  // Not to be called during a `read`.
  virtual std::unique_ptr<Trajectory> reopen() const { return nullptr; }
};

// An open file of coordinates, with at least one frame.
struct Coordinates {
  std::size_t atoms = 0;
  std::unique_ptr<Trajectory> trajectory;
  std::vector<AtomLabel> labels;       // empty where the file has none
  std::string locations = {};          // likewise: each atom's alternate location, or a blank
  std::vector<std::int64_t> ids = {};  // likewise: LAMMPS's, in increasing order
};

// A file's units of length, charge and time, in Å, e and ps.
struct Scales {
  double length = 1, charge = 1, time = 1;
};

// What the topology tells a reader whose own format leaves it out.
struct TopologyHints {
  std::size_t atoms = 0;  // 0 without a topology
  bool has_cell = false;
  std::optional<Vec3> angles = Vec3{90, 90, 90};  // nothing if they are skewed but unknown
  std::optional<Scales> scales = {};
  bool is_order_trusted = false;  // so a file need not say which atom is which

  // For a box that has only lengths. Unknown angles are an Error that starts with `where`.
  Vec3 needed_angles(const std::string& where) const;
};

// DCD, of CHARMM, NAMD and X-PLOR. The file's size gives the number of frames, since writers often
// leave the header's count wrong.
Coordinates open_dcd(const Path& path, Observer& observer);
// GROMACS's XTC, converted from nm to Å. Opening visits every frame's header, to count them.
Coordinates open_xtc(const Path& path, Observer& observer);
// GROMACS's TRR, likewise. Frames without positions do not count.
Coordinates open_trr(const Path& path, Observer& observer);
Coordinates open_gro(const Path& path, Observer& observer);
// Amber's coordinate and restart files as text, its text trajectories, and both as NetCDF.
Coordinates open_inpcrd(const Path& path, Observer& observer, const TopologyHints& expected = {});
Coordinates open_mdcrd(const Path& path, Observer& observer, const TopologyHints& expected);
Coordinates open_netcdf(const Path& path, Observer& observer);
Coordinates open_charmm_crd(const Path& path, Observer& observer);
Coordinates open_namd_coor(const Path& path, Observer& observer);
StatedCell read_xsc(const Path& path);
// Atoms are sorted by id, and image flags are applied.
Coordinates open_lammps_dump(const Path& path, Observer& observer,
                             const TopologyHints& expected = {});
// Plain or extended XYZ. Each atom is a residue of its own.
Coordinates open_xyz(const Path& path, Observer& observer);

struct XyzContents {
  bool has_cell = false, has_charges = false, has_frames = false;
};
// Looks no further than the first frame. All false for a file that does not start as XYZ does.
XyzContents peek_xyz(const Path& path);

Coordinates stored_frames(std::vector<Frame> frames, std::vector<AtomLabel> labels);
Coordinates single_frame(Frame frame);
// The same frames, with only the atoms at `indices`.
Coordinates some_atoms_of(Coordinates all, std::vector<std::uint32_t> indices);

// Sets all but the positions, and clears the charges.
void start_frame(Frame& frame, const StatedCell& stated, std::optional<double> time);
// Sets the positions from big-endian reals of `width` bytes, times `scale`.
void load_positions(const char* bytes, std::size_t atoms, std::size_t width, double scale,
                    Frame& frame);
// The number after "t=", as GROMACS writes the time in a title.
std::optional<double> time_in_title(std::string_view title);

// "a.xtc: frame 3"
std::string frame_text(const std::string& file, std::size_t index);
// Throws an Error that starts with `where` unless a frame has as many atoms as the first.
void check_frame_size(const std::string& where, std::size_t index, std::size_t atoms,
                      std::size_t in_first);
// Throws an Error that names the file and frame if a coordinate is past the limits or not finite.
void check_frame(const std::string& file, std::size_t index, const Frame& frame);

[[noreturn]] void fail_other_atoms(const Place& place, std::size_t frame);

// For a file that ends inside a frame: a warning, or an Error if no frame before it is whole.
void report_cut_off(const std::string& file, std::size_t whole_frames, Observer& observer);

}  // namespace darkfield
