// The formats of a potential: maps, pictures and tables.
#pragma once

#include "field/values.hpp"

namespace darkfield {

// Adds those that suit the field's targets; `field` must outlive them. `open` is called for each
// output that takes one, and returns the values to write there.
void add_field_formats(Results& results, const Field& field, bool has_deviation, Observer& observer,
                       const std::function<Map&(const Output&)>& open);

// The table that is printed for scattered points.
std::string point_table(const Field& field, std::span<const float> values);

}  // namespace darkfield
