#include "field/points/point_results.hpp"

#include <algorithm>
#include <iterator>

#include "base/readable.hpp"
#include "field/coulomb/potential.hpp"
#include "field/field.hpp"
#include "field/points/riders.hpp"
#include "io/npy.hpp"

namespace darkfield {
namespace {

void write_force_table(OutputFile& file, const Field& field) {
  std::string text = fmt::format("# the force's x y z in {}/Å\n", field.unit.energy);
  for (std::size_t i = 0; i < field.forces.size(); i += 3) {
    fmt::format_to(std::back_inserter(text), "{:>15} {:>15} {:>15}\n", field.forces[i],
                   field.forces[i + 1], field.forces[i + 2]);
  }
  file.write(text);
}

Json rows_of_three(std::span<const float> values) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < values.size(); i += 3)
    rows.push_back({values[i], values[i + 1], values[i + 2]});
  return rows;
}

}  // namespace

PointResults::PointResults(const StageSetup& setup, Field& field, bool has_electric)
    : field_(field),
      has_electric_(has_electric),
      columns_(field, has_electric_),
      series_(
          setup, field.source,
          [this] {
            return field_.where.on_atoms
                       ? std::vector{fmt::format("energy ({})", field_.unit.energy)}
                       : columns_.names();
          },
          field.where.riders != nullptr && frame_count() > 1),
      shares_(setup, field, columns_) {
  virial_mean_.values.resize(9);
  statistics_.keep_deviation();
  setup.accumulators.insert(setup.accumulators.end(), {&electric_statistics_, &force_statistics_,
                                                       &virial_mean_, &energy_mean_, &statistics_});
  add_formats(setup.results);
}

void PointResults::add_formats(Results& results) {
  const auto add = [&](Format format, const auto& write) {
    format.open = [this, write](const Output& output) -> Writer {
      if ((output.deviation && frame_count() == 1) ||
          (output.each_frame && output.table == "mean:"))
        return nullptr;
      written_ = true;
      return [write, output](OutputFile& file, Scheduler& /*scheduler*/) { write(file, output); };
    };
    results.add(std::move(format));
  };
  add({".csv", {}, {}, false, "mean:"}, [this](OutputFile& file, const Output& output) {
    file.write(point_csv(field_, field_.values->on_host(), output));
  });
  if (has_bonds(field_.where)) {
    add({".npy", {}, {}, true}, [this](OutputFile& file, const Output& output) {
      write_npy(file, std::array{count()}, output.deviation ? deviations_ : means_);
    });
  }
  if (!field_.where.on_atoms || !has_electric_) return;
  add({".npy", {}, {}, false, "forces:"}, [this](OutputFile& file, const Output& /*output*/) {
    write_npy(file, std::array<std::size_t, 2>{count(), 3}, forces_);
  });
  add({".txt", {}, {}, false, "forces:"},
      [this](OutputFile& file, const Output& /*output*/) { write_force_table(file, field_); });
}

double PointResults::bytes() const {
  const std::size_t per_value = sizeof(float) + (frame_count() > 1 ? sizeof(double) : 0);
  const std::size_t per_point = has_electric_ ? (field_.where.on_atoms ? 6 : 3) * per_value : 0;
  return shares_.bytes() + static_cast<double>(per_point * count());
}

void PointResults::prepare() {
  series_.prepare();
  shares_.prepare();
  if (has_electric_) electric_.reset(3 * count());
  if (field_.where.on_atoms) forces_.reset(electric_.size());
  field_.electric = electric_;
  field_.forces = forces_;
  if (field_.where.riders == nullptr) return;
  means_.resize(columns_.size());
  deviations_.resize(columns_.size());
  if (!has_bonds(field_.where)) return;
  field_.along = means_;
  field_.along_deviation = deviations_;
}

SumOutputs PointResults::outputs(std::span<float> values) {
  return {values, electric_, field_.where.on_atoms && has_electric_ ? &virial_ : nullptr};
}

void PointResults::add(std::size_t frame, const PotentialProblem& problem) {
  for (std::size_t i = 0; i < forces_.size(); ++i)
    forces_[i] = static_cast<float>(problem.atoms.charges[i / 3] * electric_[i]);
  if (const double scale = field_.electric_unit.scale; scale != 1) {
    for (float& part : electric_) part = static_cast<float>(part * scale);
  }
  if (frame_count() > 1) {
    electric_statistics_.add(electric_);
    force_statistics_.add(forces_);
  }
  if (field_.where.on_atoms) {
    const double energy = add_energy();
    if (series_.is_wanted()) series_.add(frame, std::array{energy});
  }
  const bool wants_row =
      field_.where.riders != nullptr || (series_.is_wanted() && !field_.where.on_atoms);
  if (wants_row || shares_.is_wanted()) add_probes(frame, problem);
}

double PointResults::add_energy() {
  const std::span<const float> values = field_.values->on_host();
  const auto frames = static_cast<double>(frame_count());
  const double energy = energy_of(field_.source.atoms, values);
  energy_mean_.value += energy / frames;
  for (std::size_t i = 0; i < 9; ++i) virial_mean_.values[i] += virial_[i / 3][i % 3] / frames;
  return energy;
}

void PointResults::add_probes(std::size_t frame, const PotentialProblem& problem) {
  std::vector<double> row(columns_.size());
  for (std::size_t i = 0; i < count(); ++i) {
    Vec3 electric{};
    if (has_electric_) std::copy_n(electric_.data() + 3 * i, 3, electric.begin());
    columns_.add(i, field_.values->on_host()[i], electric, row);
  }
  if (series_.is_wanted() && !field_.where.on_atoms) series_.add(frame, row);
  if (shares_.is_wanted()) shares_.add(problem, row);
  if (field_.where.riders == nullptr) return;
  std::ranges::transform(row, means_.begin(),
                         [](double value) { return static_cast<float>(value); });
  statistics_.add(means_);
}

void PointResults::finish() {
  if (frame_count() == 1) return;
  electric_statistics_.mean(electric_);
  force_statistics_.mean(forces_);
  statistics_.mean(means_);
  statistics_.deviation(deviations_);
}

void PointResults::report(Report& report) const {
  if (report.shows_json) report_lists(report.json);
  if (field_.where.on_atoms) report_energy(report);
  if (field_.where.riders != nullptr) report_riders(report);
}

void PointResults::report_lists(Json& json) const {
  const std::span<const float> values = field_.values->on_host();
  json["potentials"] = std::vector<float>(values.begin(), values.end());
  if (!has_electric_) return;
  json["fields"] = rows_of_three(electric_);
  json["field_units"] = field_.electric_unit.name;
  for (std::size_t i = 0; i < field_.along.size(); ++i) {
    json["bonds"].push_back({{"name", field_.where.riders->name(i)},
                             {"field", means_[i]},
                             {"field_std", deviations_[i]}});
  }
  if (!field_.where.on_atoms) return;
  json["forces"] = rows_of_three(forces_);
  const std::vector<double>& virial = virial_mean_.values;
  for (std::size_t i = 0; i < 9; i += 3)
    json["virial"].push_back({virial[i], virial[i + 1], virial[i + 2]});
}

void PointResults::report_energy(Report& report) const {
  report.json["energy"] = energy_mean_.value;
  report.json["energy_units"] = field_.unit.energy;
  const std::string mean =
      frame_count() > 1 ? ", the mean of " + counted(frame_count(), "frame") : "";
  report.lines.push_back(
      {"energy", fmt::format("{:.8g} {}{}", energy_mean_.value, field_.unit.energy, mean), true});
}

void PointResults::report_riders(Report& report) const {
  constexpr std::size_t kMostLines = 12;
  if (means_.size() > kMostLines) return;
  const std::vector<std::string> names = columns_.names();
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string spread =
        frame_count() > 1 ? fmt::format(", with a standard deviation of {:.3g}", deviations_[i])
                          : "";
    report.lines.push_back({frame_count() > 1 ? "mean" : "value",
                            fmt::format("{}: {:.5g}{}", names[i], means_[i], spread), true});
  }
}

}  // namespace darkfield
