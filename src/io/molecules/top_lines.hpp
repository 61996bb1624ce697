// The preprocessor of GROMACS's top and itp files.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

using TopLineVisitor = std::function<void(const LineReader&, std::span<const std::string_view>)>;

// Visits the words of each line that counts, without comments and with macros replaced. A force
// field's file that cannot be found is passed over and added to `missing`; any other is an Error.
void visit_top_lines(const Path& path, std::vector<std::string>& missing,
                     const TopLineVisitor& visit);

}  // namespace darkfield
