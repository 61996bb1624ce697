// The coordinates of one set of atoms, frame by frame.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "base/input_file.hpp"
#include "base/observer.hpp"

namespace darkfield {

// What a file says of its cell.
enum class CellKind : std::uint8_t {
  simulation,  // a box that the atoms may or may not fill
  crystal,     // a unit cell with a space group, or of an experimental structure
  periodic,    // declared periodic along all three edges
  slab,        // declared periodic along a and b alone
  open,        // declared not periodic
  other,       // declared periodic along some other choice of edges
};

struct Frame {
  std::vector<Vec3> positions;  // Å
  std::optional<Cell> cell;
  CellKind cell_kind = CellKind::simulation;
  Vec3 corner{};                     // where the cell's edges start, if the file says
  std::optional<double> time = {};   // ps
  std::vector<double> charges = {};  // empty unless they may change from frame to frame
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
  std::vector<AtomLabel> labels;  // empty where the file has none
  std::string locations = {};     // likewise: each atom's alternate location, or a blank
};

// DCD, of CHARMM, NAMD and X-PLOR. The file's size gives the number of frames, since writers often
// leave the header's count wrong.
Coordinates open_dcd(const Path& path, Observer& observer);
// GROMACS's XTC, converted from nm to Å. Opening visits every frame's header, to count them.
Coordinates open_xtc(const Path& path, Observer& observer);
// Amber's coordinate and restart files, in their text form.
Coordinates open_inpcrd(const Path& path, Observer& observer);

Coordinates stored_frames(std::vector<Frame> frames, std::vector<AtomLabel> labels);
Coordinates single_frame(Frame frame);
// The same frames, with only the atoms at `indices`.
Coordinates some_atoms_of(Coordinates all, std::vector<std::uint32_t> indices);

// `cell`, unless it is a placeholder for no cell: an edge of 0 or 1 Å.
std::optional<Cell> unless_placeholder(const Cell& cell);

// Throws an Error that names the file and frame if a coordinate is past the limits or not finite.
void check_frame(const std::string& file, std::size_t index, const Frame& frame);

[[noreturn]] void fail_other_atoms(const Place& place, std::size_t frame);

// For a file that ends inside a frame: a warning, or an Error if no frame before it is whole.
void report_cut_off(const std::string& file, std::size_t whole_frames, Observer& observer);

}  // namespace darkfield
