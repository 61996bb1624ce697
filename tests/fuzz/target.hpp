// What the fuzz targets share. A target gives one input to each parser of a family.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/input_file.hpp"
#include "base/observer.hpp"

namespace darkfield::fuzz {

using Target = void (*)(std::string_view bytes);
using Targets = std::map<std::string, Target>;

inline Observer quiet;

inline Targets targets;

// Each source registers its targets with one static object of this type.
struct Register {
  explicit Register(Targets more) { targets.merge(more); }
};

// Replaces the file `name` of the working folder, which is a scratch folder.
Path as_file(const char* name, std::string_view bytes);

// Aborts unless `holds`.
void require(bool holds, std::string_view what);

// `parse` may return, or throw an Error of one line. Anything else ends the process.
void attempt(const std::function<void()>& parse);

}  // namespace darkfield::fuzz
