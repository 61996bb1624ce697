// Tables with a row for each scattered target.
#include <iterator>

#include "field/field.hpp"
#include "field/points/point_rows.hpp"
#include "field/points/riders.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

// The electric field at one point, or nothing if the table has no such columns.
std::span<const float> electric_at(const Field& field, const Output& output, std::size_t point) {
  if (output.deviation || field.electric.empty()) return {};
  return field.electric.subspan(3 * point, 3);
}

std::span<const float> along_bonds(const Field& field, const Output& output) {
  return output.deviation ? field.along_deviation : field.along;
}

// Of the atom that a point is, or null.
const AtomLabel* label_at(const Field& field, std::size_t point) {
  if (field.where.riders != nullptr) return field.where.riders->label(point);
  const std::vector<AtomLabel>& labels = field.source.atoms.labels;
  return field.where.on_atoms && !labels.empty() ? &labels[point] : nullptr;
}

}  // namespace

std::string point_csv(const Field& field, std::span<const float> values, const Output& output) {
  const bool on_atoms = field.where.on_atoms, has_electric = !electric_at(field, output, 0).empty();
  const bool has_forces = has_electric && !field.forces.empty();
  const std::span<const float> along = along_bonds(field, output);
  std::string text(kPointCsvHeader);
  if (output.deviation) text += "_std";
  if (on_atoms) text += ",charge";
  if (label_at(field, 0) != nullptr) text += ",name,resname,resid,chain";
  if (has_bonds(field.where)) text += ",bond";
  if (has_forces) text += ",force_x,force_y,force_z";
  if (has_electric) text += ",field_x,field_y,field_z";
  if (!along.empty()) text += output.deviation ? ",field_along_std" : ",field_along";
  text += '\n';
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < field.where.targets.count(); ++i) {
    append_point_csv(text, field.where.targets.points[i], values[i]);
    if (on_atoms) fmt::format_to(out, ",{:.9g}", field.source.atoms.charges[i]);
    if (const AtomLabel* label = label_at(field, i)) {
      fmt::format_to(out, ",{},{},{},{}", csv_cell(label->name.view()),
                     csv_cell(label->residue_name.view()), label->residue,
                     csv_cell(label->chain.view()));
    }
    if (has_bonds(field.where)) text += ',' + csv_cell(field.where.riders->name(i));
    for (std::size_t a = 0; has_forces && a < 3; ++a)
      fmt::format_to(out, ",{}", field.forces[3 * i + a]);
    for (const float part : electric_at(field, output, i)) fmt::format_to(out, ",{}", part);
    if (!along.empty()) fmt::format_to(out, ",{}", along[i]);
    text += '\n';
  }
  return text;
}

std::string point_table(const Field& field, std::span<const float> values, const Output& output) {
  const std::string over_frames = statistic(field, output);
  const std::span<const float> along = along_bonds(field, output);
  std::string text = point_text_header(field.unit.name);
  if (!electric_at(field, output, 0).empty())
    text += ", then the field's x y z in " + field.electric_unit.name;
  if (!along.empty()) text += ", then the field along the bond";
  text += over_frames.empty() ? "\n" : " (" + over_frames + ")\n";
  const auto out = std::back_inserter(text);
  for (std::size_t i = 0; i < field.where.targets.count(); ++i) {
    append_point_text(text, field.where.targets.points[i], values[i]);
    for (const float part : electric_at(field, output, i)) fmt::format_to(out, " {:>15}", part);
    if (!along.empty()) fmt::format_to(out, " {:>15}  # {}", along[i], field.where.riders->name(i));
    text += '\n';
  }
  return text;
}

}  // namespace darkfield
