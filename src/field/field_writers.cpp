// The output formats of a potential: maps, pictures and tables.
#include <memory>

#include "base/readable.hpp"
#include "field/coulomb/potential.hpp"
#include "field/field.hpp"
#include "field/picture/potential_picture.hpp"
#include "io/maps/map_files.hpp"
#include "io/npy.hpp"

namespace darkfield {
namespace {

void draw(OutputFile& file, Scheduler& scheduler, const Field& field, std::span<const float> values,
          const Output& output, Observer& observer) {
  // Molecular viewers use ε = 4r, since in a vacuum a charged molecule's surface has one sign.
  constexpr double kViewerDielectric = 4, kViewerRange = 10, kColourTolerance = 1e-3;
  // Their range is in kcal/mol/e, and surface_range is in kT/e.
  const PotentialUnit &thermal = kPotentialUnits[0], &molar = kPotentialUnits[1];
  const PotentialUnit& unit = field.surface_range > 0 ? thermal : molar;
  const PairLaw viewer{coulomb_constant(unit, field.temperature) / kViewerDielectric, true};
  const std::string over_frames = statistic(field, output);

  // A cell of solvent alone has only slices, but a few waters in the open are a molecule.
  const AtomsValue& source = field.source;
  const bool is_open = source.boundary == Boundary::open;
  SolvedSolute* const solved = field.solved;
  Atoms solute = solved != nullptr || (is_open && !source.has_water) ? Atoms{} : source.solute();
  const Atoms& shown = solved != nullptr               ? solved->atoms()
                       : is_open && solute.size() == 0 ? source.present(solute)
                                                       : solute;
  const Cell cell = source.cell.value_or(Cell{});

  PotentialPicture picture;
  picture.atoms = &shown;
  if (solved != nullptr) picture.probe_radius = solved->probe_radius();
  picture.period = field.period();
  picture.grid = *field.where.targets.grid;
  picture.values = values;
  picture.units = field.unit.name;
  picture.title = field.source.title;
  picture.map_caption = (over_frames.empty() ? "" : over_frames + ", ") + field.medium;
  picture.surface_caption = field.surface_by_map ? field.medium : "ε = 4r";
  if (!over_frames.empty()) picture.surface_caption += ", first frame";
  picture.surface_units = field.surface_by_map ? field.unit.name : unit.name;
  if (!field.surface_by_map && field.surface_range == 0) {
    picture.range_advice = fmt::format("over {:.0f} kT/e",
                                       kViewerRange * coulomb_constant(thermal, field.temperature) /
                                           coulomb_constant(molar, field.temperature));
  }
  picture.surface_range =
      field.surface_range > 0 || field.surface_by_map ? field.surface_range : kViewerRange;
  if (field.ions != nullptr) {
    picture.ions = field.ion_sites();
    picture.map_caption += ", ions included";
  }
  if (field.ions != nullptr || (!field.surface_by_map && shown.size() < source.atoms.size()))
    picture.surface_caption +=
        field.surface_by_map && source.has_water ? ", before the ions" : ", solute alone";
  picture.surface_potential = [&](std::span<const Vec3> points) {
    std::vector<float> colours(points.size());
    const Targets targets{std::nullopt, points};
    if (solved != nullptr) {
      solved->sample(scheduler, targets, colours);
      return colours;
    }
    Potential(Method::automatic, kColourTolerance, observer)
        .compute(scheduler,
                 field.surface_by_map
                     ? PotentialProblem{source.atoms, targets, field.law, source.boundary, cell}
                     : PotentialProblem{shown, targets, viewer},
                 {colours});
    return colours;
  };
  write_potential_picture(file, picture);
}

}  // namespace

void add_field_formats(Results& results, const Field& field, bool has_deviation, Observer& observer,
                       const std::function<Map&(const Output&)>& open) {
  using Values = std::span<const float>;
  const std::optional<Grid>& grid = field.where.targets.grid;
  const auto add = [&](std::string_view extensions, auto write) {
    const auto make = [&field, &grid, open, write](const Output& output) -> Writer {
      if (field.where.suit_output) field.where.suit_output(output);
      if (is_map_file(output.path)) check_map_writable(output.path, grid.value());
      return [&values = open(output), output, write](OutputFile& file, Scheduler& scheduler) {
        write(file, output, values.host(scheduler), scheduler);
      };
    };
    results.add({.extensions = extensions, .open = make, .has_deviation = has_deviation});
  };
  if (grid) {
    add(kMapExtensions, [&, has_warned = std::make_shared<bool>()](
                            OutputFile& file, const Output& output, Values values, Scheduler&) {
      const std::string over_frames = statistic(field, output);
      const std::string title =
          over_frames.empty() ? "electrostatic potential" : "potential (" + over_frames + ")";
      *has_warned = *has_warned || warn_of_axes(output.path, *grid, observer);
      Atoms storage;
      write_map(file, output.path,
                {*grid, values, title, std::string(field.unit.name), &field.source.present(storage),
                 field.temperature, field.period()});
    });
    add(".png", [&](OutputFile& file, const Output& output, Values values, Scheduler& scheduler) {
      draw(file, scheduler, field, values, output, observer);
    });
  } else {
    add(".csv", [&](OutputFile& file, const Output& output, Values values, Scheduler&) {
      file.write(point_csv(field, values, output));
    });
    add(".txt", [&](OutputFile& file, const Output& output, Values values, Scheduler&) {
      file.write(point_table(field, values, output));
    });
  }
  add(".npy", [&](OutputFile& file, const Output&, Values values, Scheduler&) {
    const std::array count{values.size()};
    write_npy(file, grid ? std::span<const std::size_t>(grid->size) : count, values);
  });
}

std::string statistic(const Field& field, const Output& output) {
  if (output.deviation) return "standard deviation over " + counted(field.source.frames, "frame");
  if (output.each_frame || field.source.frames == 1) return "";
  return "mean of " + counted(field.source.frames, "frame");
}

}  // namespace darkfield
