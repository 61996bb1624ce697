#include "field/point_values.hpp"

#include <fmt/core.h>

#include <iterator>

#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

std::span<const float> field_at(const PointValues& table, std::size_t point) {
  return table.fields.empty() ? table.fields : table.fields.subspan(3 * point, 3);
}

}  // namespace

std::string point_values_text(const PointValues& table) {
  std::string text =
      fmt::format("#{:>11} {:>12} {:>12}  potential in {}{}{}\n", "x", "y", "z", table.units,
                  table.fields.empty() ? "" : ", then the field's x y z in that per Å",
                  table.statistic.empty() ? "" : " (" + table.statistic + ")");
  for (std::size_t i = 0; i < table.points.size(); ++i) {
    const auto& [x, y, z] = table.points[i];
    fmt::format_to(std::back_inserter(text), "{:12.5f} {:12.5f} {:12.5f} {:>15}", x, y, z,
                   table.values[i]);
    for (const float part : field_at(table, i))
      fmt::format_to(std::back_inserter(text), " {:>15}", part);
    text += '\n';
  }
  return text;
}

std::string point_values_csv(const PointValues& table) {
  const bool labelled = table.atoms != nullptr && !table.atoms->labels.empty();
  std::string text = table.deviation ? "x,y,z,potential_std" : "x,y,z,potential";
  if (table.atoms != nullptr) text += ",charge";
  if (labelled) text += ",name,resname,resid,chain";
  text += table.fields.empty() ? "\n" : ",field_x,field_y,field_z\n";
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < table.points.size(); ++i) {
    const auto& [x, y, z] = table.points[i];
    fmt::format_to(out, "{:.12g},{:.12g},{:.12g},{}", x, y, z, table.values[i]);
    if (table.atoms != nullptr) fmt::format_to(out, ",{:.9g}", table.atoms->charges[i]);
    if (labelled) {
      const AtomLabel& label = table.atoms->labels[i];
      fmt::format_to(out, ",{},{},{},{}", csv_cell(label.name.view()),
                     csv_cell(label.residue_name.view()), label.residue,
                     csv_cell(label.chain.view()));
    }
    for (const float part : field_at(table, i)) fmt::format_to(out, ",{}", part);
    text += '\n';
  }
  return text;
}

}  // namespace darkfield
