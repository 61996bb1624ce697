// Which layers feed which.
#pragma once

#include <cstddef>
#include <vector>

#include "job/job.hpp"

namespace darkfield {

// Stands for the input that [net] describes.
inline constexpr std::size_t kNetInput = SIZE_MAX;

// For each layer, the indices of its inputs. A wrong join is an Error that gives both lines.
std::vector<std::vector<std::size_t>> connect_layers(const Job& job);

}  // namespace darkfield
