// [ions]: ions, each at the free grid point of lowest energy, or in place of such a water.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "field/coulomb/potential.hpp"
#include "field/field.hpp"
#include "field/ions/ion_placement.hpp"
#include "field/ions/ion_plan.hpp"
#include "field/ions/ion_sites.hpp"
#include "field/maps/grids.hpp"
#include "io/molecules/atom_writers.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

constexpr double kWaterVolume = 29.92;  // Å³ a molecule, at 55.5 mol/l

// How many molecules a water of a coarse-grained model stands for.
int molecules_in(const AtomLabel& water) {
  const std::string name = upper(water.residue_name.view());
  if (is_among(name, "W WF WN PW")) return 4;
  return name == "SW" ? 3 : name == "TW" ? 2 : name == "WT4" ? 11 : 1;
}

// In a cell, a distance that is not given is the first of these that leaves room for every ion.
constexpr std::array<IonDistances, 6> kUsualDistances{
    {{6, 10}, {6, 8}, {6, 6.5}, {5, 5}, {4, 4}, {3, 3}}};

const Field& potential_map(const StageSetup& setup) {
  const Field& field = setup.input<Field>();
  const Place& place = setup.options.place();
  if (!field.where.targets.grid) place.fail("[ions] needs a potential on a [grid]");
  if (field.source.frames > 1) {
    place.fail("[ions] places ions round one structure; pick one of the {} with frames=N",
               counted(field.source.frames, "frame"));
  }
  return field;
}

// Brings places into the cell as the atoms fill it. That may be as the parallelepiped, as the
// axis-aligned brick, or as the space nearest to its centre; a place in any of these stays where it
// is.
void bring_into_cell(std::span<Ion> ions, const AtomsValue& source) {
  constexpr std::size_t kSide = 1000;
  const Cell& cell = source.cell.value();
  const MapPeriod period(Boundary::periodic, cell, source.corner);
  const auto centre_of = [&](bool axis_aligned) {
    const Grid grid = grid_over_cell(
        period, {{1, 1, 1}, Size3{kSide, kSide, kSide}, 0, axis_aligned}, source.atoms.positions);
    return grid.point(Size3{kSide / 2, kSide / 2, kSide / 2});
  };
  const bool has_brick = has_standard_orientation(cell.edges);
  const Vec3 centre = centre_of(false), brick_centre = centre_of(has_brick);
  const NearestImage nearest(cell, source.boundary);
  for (Ion& ion : ions) {
    const Vec3 offset = difference(ion.position, centre);
    Vec3 turns = times(cell.reciprocal(), offset);
    bool in_brick = has_brick;
    for (std::size_t a = 0; a < 3; ++a) {
      const bool repeats = a < 2 || source.boundary == Boundary::periodic;
      turns[a] = repeats ? std::floor(turns[a] + 0.5 + 1e-9) : 0;
      in_brick &= !repeats || std::abs(ion.position[a] - brick_centre[a]) <= cell.edges[a][a] / 2;
    }
    if (in_brick || nearest(offset) == offset) continue;
    ion.position = difference(ion.position, times(turns, cell.edges));
  }
}

class IonsStage final : public Stage {
 public:
  explicit IonsStage(const StageSetup& setup)
      : observer_(setup.observer),
        before_(potential_map(setup)),
        field_(before_),
        source_(field_.source),
        grid_(*field_.where.targets.grid),
        period_(source_.boundary, source_.cell.value_or(Cell{}), source_.corner) {
    const Options& options = setup.options;
    if (is_in_cell() && source_.has_water) waters_ = source_.waters();
    if (!waters_.empty() && field_.has_addend)
      options.place().fail("ions that replace waters cannot feel the map in add=");
    constexpr double kLitres = 1e-27;  // in an Å³
    plan_ = plan_ions(options, source_.atoms.total_charge() + before_.planned_ion_charge,
                      solvent_volume() * kLitres, observer_);
    choose_distances(options);
    field_.ions = &ions_;
    field_.ions_follow_solute |=
        options.given("solute") ? options.flag("solute") : !waters_.empty();
    for (const IonSpecies& ion : plan_.order) field_.planned_ion_charge += ion.charge;
    if (!is_in_cell()) before_.values->keep_on_device();
    if (!waters_.empty()) before_.forgo_values();
    field_.values = &values_;
    add_field_formats(
        setup.results, field_, false, observer_, [this](const Output&) -> auto& {
          writes_map_ = true;
          return values_;
        });
    setup.results.add({".pdb .pqr .gro", [this](const Output& output) -> Writer {
                         writes_atoms_ = true;
                         return [this, output](OutputFile& file, Scheduler&) {
                           write_system(file, output.path, with_ions(field_.ions_follow_solute),
                                        is_in_cell() ? source_.cell : std::nullopt);
                         };
                       }});
  }

  std::any value() const override { return &field_; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    constexpr double kCostPerPoint = 15;  // a pass is bound by memory, not by the root
    const auto points = static_cast<double>(map_points());
    // In a cell, the passes are the host's.
    return {
        ions_text(plan_.order, plan_.named), points * (2 * sizeof(float) + 2),
        is_in_cell() ? 0 : kCostPerPoint * points * static_cast<double>(plan_.order.size() + 1)};
  }

  void prepare() override { values_.reset(map_points()); }

  void forward(std::size_t /*frame*/, Scheduler& scheduler) override {
    ions_ = before_.ions != nullptr ? *before_.ions : std::vector<Ion>();
    const std::size_t earlier = ions_.size();
    const IonSum sum = [&](const Atoms& atoms, const Targets& targets, const Exclusions* exclusions,
                           std::span<float> values) {
      Potential(Method::automatic, field_.tolerance, observer_)
          .compute(scheduler,
                   {atoms, targets, field_.law, source_.boundary, source_.cell.value_or(Cell{}),
                    exclusions},
                   {values});
    };
    if (!waters_.empty()) {
      replace_waters(sum);
      if (writes_map_) sum(with_ions(true), field_.where.targets, nullptr, values_.mutable_host());
    } else if (is_in_cell() || !grid_.is_axis_aligned()) {
      const auto sites =
          grid_sites(grid_, period_, sum, before_.values->host(scheduler), values_.mutable_host());
      place(*sites, {source_.atoms.positions, before_.ion_sites()});
    } else {
      place_on_device(scheduler);
    }
    placed_ = ions_.size() - earlier;
    // A topology lists each kind of molecule once, so a salt's cations come before its anions.
    std::stable_partition(ions_.begin() + static_cast<std::ptrdiff_t>(earlier), ions_.end(),
                          [](const Ion& ion) { return ion.charge > 0; });
    if (is_in_cell() && (!waters_.empty() || !field_.where.is_fixed))
      bring_into_cell(std::span(ions_).last(placed_), source_);
  }

  void report(Report& report) const override {
    double charge = source_.atoms.total_charge();
    std::vector<std::string_view> names;
    for (const Ion& ion : ions_) {
      charge += ion.charge;
      names.push_back(ion.name);
    }
    report.json["ion"] = plan_.named.name;
    report.json["ions"] = field_.ion_sites();
    report.json["ion_names"] = names;
    report.lines.push_back(
        {"ions", fmt::format("{}, leaving a charge of {:+.4f} e",
                             ions_text(std::span(plan_.order).first(placed_), plan_.named),
                             std::round(charge * 1e4) / 1e4 + 0.0)});
    if (is_in_cell()) report_cell(report);
    // This stage's file or table holds the earlier stages' ions too.
    if (before_.ions != nullptr) report.table = nullptr;
    if (!writes_atoms_) report.table = [this] { return table(); };
    if (placed_ < plan_.order.size() && report.shortfall.empty()) {
      report.shortfall = fmt::format(
          "no room is left: only {} of {} ions fitted; {}lower solute_distance or ion_distance",
          placed_, plan_.order.size(), is_in_cell() ? "" : "raise margin, or ");
    }
  }

 private:
  bool is_in_cell() const { return source_.boundary != Boundary::open; }

  std::size_t map_points() const { return writes_map_ || waters_.empty() ? grid_.count() : 0; }

  // In Å³: that of the waters, or without any the cell's; 0 if there is neither.
  double solvent_volume() const {
    double molecules = 0;
    for (const auto& water : waters_) molecules += molecules_in(source_.atoms.labels.at(water[0]));
    if (molecules > 0) return kWaterVolume * molecules;
    return source_.boundary == Boundary::periodic ? period_.cell().volume() : 0;
  }

  // Leaves out the distances at which the ions' spheres would fill over a quarter of the solvent:
  // placed one by one, spheres jam at 38%.
  void choose_distances(const Options& options) {
    const auto given = [&](const char* key, double usual) {
      return options.given(key) ? options.real(key) : usual;
    };
    for (const IonDistances& usual : kUsualDistances) {
      const IonDistances own{given("solute_distance", usual.solute),
                             given("ion_distance", usual.ion)};
      const double filled =
          double(plan_.order.size()) * std::numbers::pi / 6 * std::pow(own.ion, 3);
      const bool is_crowded = !options.given("ion_distance") && solvent_volume() > 0 &&
                              filled > solvent_volume() / 4 && &usual != &kUsualDistances.back();
      if (is_crowded || (!distances_.empty() && distances_.back() == own)) continue;
      distances_.push_back(own);
      if (!is_in_cell()) return;
    }
  }

  // Adds the ions to `ions_`, and returns their sites.
  std::vector<std::size_t> place(IonSites& sites, const Obstacles& obstacles) {
    std::vector<int> charges;
    charges.reserve(plan_.order.size());
    for (const IonSpecies& ion : plan_.order) charges.push_back(ion.charge);
    std::vector<std::size_t> taken;
    for (const IonDistances& distances : distances_) {
      kept_ = distances;
      taken = sites.place(charges, obstacles, distances, observer_);
      if (taken.size() == charges.size()) break;
    }
    for (std::size_t i = 0; i < taken.size(); ++i)
      ions_.push_back({plan_.order[i], sites.position(taken[i])});
    return taken;
  }

  void place_on_device(Scheduler& scheduler) {
    const std::vector<Vec3> earlier = before_.ion_sites();
    const std::vector<Vec3> sites =
        place_ions(scheduler,
                   {source_.atoms, grid_, *before_.values, field_.law, double(plan_.named.charge),
                    plan_.order.size(), distances_[0].solute, distances_[0].ion, earlier},
                   values_);
    for (const Vec3& site : sites) ions_.push_back({plan_.named, site});
  }

  // The file's own ions are kept at both distances.
  void replace_waters(const IonSum& sum) {
    Atoms system{source_.atoms.positions, source_.atoms.charges, {}, {}};
    Obstacles obstacles{{}, before_.ion_sites()};
    std::vector<bool> is_water(system.size());
    for (const auto& water : waters_) {
      for (const std::uint32_t atom : water) is_water[atom] = true;
    }
    const std::vector<bool> is_ion = source_.matches("ions");
    for (std::size_t i = 0; i < system.size(); ++i) {
      if (!is_water[i]) obstacles.solute.push_back(system.positions[i]);
      if (is_ion[i]) obstacles.ions.push_back(system.positions[i]);
    }
    const std::vector<bool> is_gone = replaced_atoms();
    for (std::size_t i = 0; i < is_gone.size(); ++i) system.charges[i] *= is_gone[i] ? 0 : 1;
    for (const Ion& ion : ions_) {
      system.positions.push_back(ion.position);
      system.charges.push_back(ion.charge);
    }
    std::erase_if(waters_, [&](const auto& water) { return is_gone[water[0]]; });
    const std::size_t earlier = ions_.size();
    const std::vector<std::size_t> taken =
        place(*water_sites(system, waters_, period_, field_.law, sum), obstacles);
    for (std::size_t i = 0; i < taken.size(); ++i) ions_[earlier + i].replaces = waters_[taken[i]];
  }

  std::vector<bool> replaced_atoms() const {
    std::vector<bool> is_gone(source_.atoms.size());
    for (const Ion& ion : ions_) {
      for (const std::uint32_t atom : ion.replaces) is_gone[atom] = true;
    }
    return is_gone;
  }

  void report_cell(Report& report) const {
    report.json["solute_distance"] = kept_.solute;
    report.json["ion_distance"] = kept_.ion;
    std::string text =
        fmt::format("{:g} Å from the solute and {:g} Å from other ions", kept_.solute, kept_.ion);
    if (!waters_.empty()) {
      if (!writes_map_) {
        std::erase_if(report.lines,
                      [](const Report::Line& line) { return is_among(line.label, "grid covers"); });
      }
      Json& oxygens = report.json["replaced_waters"] = Json::array();
      for (const Ion& ion : ions_) oxygens.push_back(ion.replaces.at(0));
      text = fmt::format("in place of {} of {}, {}", readable_count(placed_),
                         counted(waters_.size(), "water"), text);
    }
    report.lines.push_back({"sites", text});
    if (writes_atoms_ && !has_standard_orientation(source_.cell.value().edges))
      report.lines.push_back(
          {"turned", "the written atoms and cell, to put a along x and b in the xy plane"});
  }

  std::string table() const {
    std::string text;
    const bool is_salt = std::ranges::any_of(
        plan_.order, [&](const IonSpecies& ion) { return ion.name != plan_.order[0].name; });
    for (const Ion& ion : ions_) {
      const auto& [x, y, z] = ion.position;
      text += fmt::format("{:12.3f} {:12.3f} {:12.3f}{}{}\n", x, y, z, is_salt ? "  # " : "",
                          is_salt ? ion.name : "");
    }
    return text;
  }

  // The ions' residue numbers follow the highest of the other atoms.
  Atoms with_ions(bool after_others) const {
    const std::vector<bool> is_gone = replaced_atoms();
    std::vector<std::uint32_t> kept;
    for (std::uint32_t i = 0; after_others && i < is_gone.size(); ++i) {
      if (!is_gone[i]) kept.push_back(i);
    }
    Atoms atoms = subset(source_.atoms, kept);
    if (field_.solved != nullptr) atoms.radii = values_at(field_.solved->radii(), kept);
    AtomLabel unnamed{ShortName("X"), ShortName("UNK"), {}, {}, 1};
    atoms.labels.resize(atoms.size(), unnamed);
    atoms.radii.resize(atoms.size(), vdw_radius(0));
    AtomLabel label;
    label.hetero = true;
    for (const AtomLabel& other : atoms.labels)
      label.residue = std::max(label.residue, other.residue);
    if (!atoms.labels.empty()) label.chain = atoms.labels.back().chain;
    for (const Ion& ion : ions_) {
      label.name = label.residue_name = ShortName(ion.name);
      label.atomic_number = element_from_symbol(ion.name);
      ++label.residue;
      atoms.positions.push_back(ion.position);
      atoms.charges.push_back(ion.charge);
      atoms.radii.push_back(ion.radius);
      atoms.labels.push_back(label);
    }
    return atoms;
  }

  Observer& observer_;
  const Field& before_;
  Field field_;
  Map values_;
  const AtomsValue& source_;
  const Grid& grid_;
  MapPeriod period_;
  std::vector<std::vector<std::uint32_t>> waters_;  // that ions may replace
  IonPlan plan_;
  std::vector<IonDistances> distances_;  // to be tried in turn
  IonDistances kept_{};
  bool writes_atoms_ = false;
  bool writes_map_ = false;
  std::size_t placed_ = 0;
  std::vector<Ion> ions_;  // the earlier stages', then this one's
};

}  // namespace

StageType ions_stage() {
  StageType type{
      {"ions",
       "Places ions one by one where their energy is least: on grid points, or in place of a "
       "periodic cell's waters.",
       {Field::kName},
       Field::kName,
       ".pdb, .pqr or .gro",
       {
           {.key = "ion",
            .type = Type::choice,
            .help = "By default NA or CL, whichever opposes the solute's charge.",
            .choices = ion_names()},
           {"count", Type::integer, "", "By default as many as neutralise the solute.", 0, 1e7},
           {"concentration", Type::real, "",
            "In a periodic cell: mol/l of NaCl, or of the chloride of ion, on top of what "
            "neutralises.",
            0, 20},
           {"solute_distance", Type::real, "6",
            "The least distance from any atom but water's, in Å. In a crowded cell the default "
            "gives way.",
            0, 1e4},
           {"ion_distance", Type::real, "10",
            "The least distance between ions, in Å. In a crowded cell the default gives way.", 0,
            1e4},
           {"solute", Type::flag, "0",
            "1 writes the other atoms before the ions, as is the default where ions replace "
            "waters."},
       }},
      make_stage<IonsStage>};
  type.runs_alone = true;
  return type;
}

}  // namespace darkfield
