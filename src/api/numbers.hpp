// A caller's arrays and grids, checked and copied.
#pragma once

#include <functional>

#include "base/atoms.hpp"
#include "darkfield/darkfield.h"

namespace darkfield::api {

// Calls body(first, end) on all threads, for blocks of `count` cheap steps.
void for_each_stretch(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);

// Each must be within `limit` of zero.
void read_numbers(const void* numbers, df_type type, double* to, std::size_t count, double limit,
                  std::string_view name);
void read_positions(const void* xyz, df_type type, std::size_t count, std::string_view name,
                    std::vector<Vec3>& positions);
void read_atoms(std::size_t count, const void* xyz, df_type xyz_type, const void* charges,
                df_type charge_type, Atoms& atoms);

Grid read_grid(const df_grid& given, const Matrix3& axes = kIdentity);
df_grid public_grid(const Grid& grid);

}  // namespace darkfield::api
