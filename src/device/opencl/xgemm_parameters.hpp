// The tuning key clblast_xgemm.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

namespace darkfield::opencl {

// `text` is like "MWG:128 NWG:128". The names come back in upper case, as CLBlast has them.
std::unordered_map<std::string, std::size_t> parse_xgemm_parameters(std::string_view text);

}  // namespace darkfield::opencl
