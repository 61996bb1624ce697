// The table of formats that a run can write. It alone matches the extension of an -o.
#pragma once

#include <functional>
#include <vector>

#include "base/output_file.hpp"
#include "device/task.hpp"
#include "job/output.hpp"

namespace darkfield {

// Writes a result's present value: one frame's, or at the end the whole run's.
using Writer = std::function<void(OutputFile&, Scheduler&)>;

struct Format {
  std::string_view extensions;  // separated by blanks
  // Called once for each output, before any work. Returns null to leave it to another format.
  std::function<Writer(const Output&)> open;
  // For a name with %s: returns the name of each input's file, which the run then writes itself.
  std::function<std::vector<Path>(const Output&)> open_each = {};
  bool has_deviation = false;   // over frames, for std:
  std::string_view table = {};  // the prefix that its outputs have, such as "series:"
};

// A Format::open that returns the same writer for every output.
inline std::function<Writer(const Output&)> always(const Writer& writer) {
  return [writer](const Output& /*output*/) { return writer; };
}

class Results {
 public:
  // A later format has priority, so an output gets the last stage's result.
  void add(Format format) { formats_.push_back(std::move(format)); }
  // Only a run over frames accepts %d.
  void allow_frames() { has_frames_ = true; }

  // Both throw a UsageError that lists the formats, if none supports the output.
  Writer open(const Output& output) const;
  std::vector<Path> open_each(const Output& output) const;

 private:
  bool supports(const Format& format, const Output& output) const;
  [[noreturn]] void refuse(const Output& output) const;

  std::vector<Format> formats_;
  bool has_frames_ = false;
};

}  // namespace darkfield
