// The subset of HDF5 that FCLib's files need. In a build without libhdf5, opening one is an Error.
// Not thread-safe.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// Throws the Error that opening `path` would, if libhdf5 is lacking.
void require_hdf5(const Path& path);

class Hdf5File {
 public:
  enum class Mode { read, change, create };

  // `name` is for messages.
  Hdf5File(const Path& path, Mode mode, std::string name);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  const std::string& name() const { return name_; }
  bool has(const std::string& object) const;

  // A whole dataset of any shape. Integers too large for the type are clipped.
  std::vector<double> reals(const std::string& dataset) const;
  std::vector<std::int32_t> integers(const std::string& dataset) const;

  void remove(const std::string& object);
  // Creates any missing parent groups.
  void write(const std::string& dataset, std::span<const double> values);
  // Reports a failure to write, which the destructor cannot.
  void close();

 private:
  std::string name_;
  std::int64_t id_ = -1;
};

}  // namespace darkfield
