// The files that [pgs] writes.
#pragma once

#include <span>

#include "base/output_file.hpp"
#include "contacts/contact_forms.hpp"
#include "contacts/solver/pgs.hpp"

namespace darkfield {

// 'u' for u.npy or NAME.u.npy, 'v' likewise, and 'r' for any other name.
char npy_quantity(const Path& name);
// Whether the name of a file that would get r looks as if it were meant for velocities.
bool suggests_velocities(const Path& name);

class SolutionWriter {
 public:
  using Items = std::span<const ConstraintsValue::Item>;

  // `name` is of an HDF5 file, a .npy or a .png. It is an Error if that cannot hold these problems.
  SolutionWriter(const Path& name, Items items);

  // `results` has an element for each of the items.
  void write(OutputFile& file, std::span<const PgsResult> results, double tolerance) const;

  // What the file holds, in words.
  std::string_view contents() const;
  bool writes_impulses_alone() const { return kind_ == Kind::r; }

 private:
  enum class Kind { r, u, v, fclib, plot };

  Kind kind_ = Kind::fclib;
  Items items_;
};

}  // namespace darkfield
