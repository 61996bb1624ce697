// What potentials add to the program: their stages, output formats, tuning and checks.
#pragma once

#include "base/atoms.hpp"
#include "config/options.hpp"
#include "field/values.hpp"
#include "job/registry.hpp"

namespace darkfield {

void register_field(Registry& registry);

StageType grid_stage();
StageType points_stage();
StageType coulomb_stage();
StageType pb_stage();
StageType ions_stage();
StageType map_stage();
StageType difference_stage();
StageType profile_stage();

// Registers the formats that suit the field's targets; `field` must outlive `results`. `open` is
// called for each output in one of them, and returns the values to write there.
void add_field_formats(Results& results, const Field& field, bool has_deviation, Observer& observer,
                       const std::function<Map&(const Output&)>& open);

// What the values are, such as "mean of 10 frames", or "" for a single frame's.
std::string statistic(const Field& field, const Output& output);

// Scattered points under a header row. Those that are atoms also get their names.
std::string point_csv(const Field& field, std::span<const float> values, const Output& output);
// Scattered points as aligned columns under a # comment, as numpy.loadtxt reads them.
std::string point_table(const Field& field, std::span<const float> values,
                        const Output& output = {});

// The grid that the keys of [grid] describe. `corner` is where the cell's edges start.
Grid make_grid(const Options& options, const Atoms& atoms, Boundary boundary = Boundary::open,
               const Cell& cell = {}, const Vec3& corner = {});

}  // namespace darkfield
