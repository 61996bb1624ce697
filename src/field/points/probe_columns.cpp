#include "field/points/probe_columns.hpp"

#include "field/points/riders.hpp"

namespace darkfield {

ProbeColumns::ProbeColumns(const Field& field, bool has_electric)
    : field_(field), per_probe_(has_electric && !has_bonds(field.where) ? 4 : 1) {}

std::vector<std::string> ProbeColumns::names() const {
  const TargetsValue& where = field_.where;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < where.targets.count(); ++i) {
    const std::string probe =
        where.riders != nullptr ? where.riders->name(i) : std::to_string(i + 1);
    const auto add_name = [&](std::string_view quantity, std::string_view unit) {
      names.push_back(fmt::format("{} {} ({})", quantity, probe, unit));
    };
    if (has_bonds(where)) {
      add_name("field", field_.electric_unit.name);
      continue;
    }
    add_name("potential", field_.unit.name);
    for (std::size_t a = 0; a + 1 < per_probe_; ++a)
      add_name(fmt::format("field_{}", "xyz"[a]), field_.electric_unit.name);
  }
  return names;
}

void ProbeColumns::add(std::size_t probe, double potential, const Vec3& electric,
                       std::span<double> row) const {
  const std::span cells = row.subspan(per_probe_ * probe, per_probe_);
  cells[0] +=
      has_bonds(field_.where) ? dot(electric, field_.where.riders->direction(probe)) : potential;
  for (std::size_t a = 0; a + 1 < per_probe_; ++a) cells[a + 1] += electric[a];
}

}  // namespace darkfield
