// [ions]: counter-ions, each at the free grid point of lowest energy.
#include <cmath>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "field/field.hpp"
#include "field/ions/ion_placement.hpp"
#include "io/molecules/atom_writers.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

// The radii are Shannon's for six neighbours.
constexpr std::array<IonSpecies, 6> kSpecies{{{"NA", 1, 1.02F},
                                              {"K", 1, 1.38F},
                                              {"CL", -1, 1.81F},
                                              {"MG", 2, 0.72F},
                                              {"CA", 2, 1.00F},
                                              {"ZN", 2, 0.74F}}};
constexpr const IonSpecies& kSodium = kSpecies[0];
constexpr const IonSpecies& kChloride = kSpecies[2];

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

// As many as come nearest to neutralising `charge`.
std::size_t neutralising_count(const StageSetup& setup, const IonSpecies& species, double charge) {
  const double wanted = -charge / species.charge;
  if (std::abs(charge) >= 0.5 && wanted < 0) {
    fail("{}: {} cannot neutralise a charge of {:+.4g} e; choose another ion, or give count=",
         setup.options.place("ion").text(), species.name, charge);
  }
  // An odd charge leaves half a divalent ion, which rounds down whatever the last digits are.
  const double count = std::max(std::floor(wanted + 0.499), 0.0);
  const double left = charge + count * species.charge;
  if (std::abs(left) > 0.01) {
    setup.observer.warn(
        fmt::format("{:.0f} {} will leave a charge of {:+.4g} e", count, species.name, left));
  }
  return static_cast<std::size_t>(count);
}

class IonsStage final : public Stage {
 public:
  explicit IonsStage(const StageSetup& setup)
      : before_(potential_map(setup)),
        field_(before_),
        solute_(field_.source.atoms),
        grid_(*field_.where.targets.grid),
        solute_distance_(setup.options.real("solute_distance")),
        ion_distance_(setup.options.real("ion_distance")) {
    const Options& options = setup.options;
    const double charge = solute_.total_charge() + before_.planned_ion_charge;
    species_ = charge >= 0.5 ? kChloride : kSodium;
    if (options.given("ion")) species_ = kSpecies.at(options.choice("ion"));
    count_ = options.given("count") ? options.integer("count")
                                    : neutralising_count(setup, species_, charge);
    field_.ions = &ions_;
    field_.ions_follow_solute |= options.flag("solute");
    field_.planned_ion_charge += species_.charge * static_cast<double>(count_);
    before_.values->keep_on_device();
    field_.values = &values_;
    add_field_formats(
        setup.results, field_, false,
        setup.observer, [this](const Output&) -> auto& { return values_; });
    add_format(setup.results, ".pdb", write_pdb);
    add_format(setup.results, ".pqr", write_pqr);
  }

  std::any value() const override { return &field_; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    constexpr double kCostPerPoint = 15;  // a pass is bound by memory, not by the root
    const auto points = static_cast<double>(grid_.count());
    return {fmt::format("{} {}", count_, species_.name), points * (2 * sizeof(float) + 2),
            kCostPerPoint * points * static_cast<double>(count_ + 1)};
  }

  void prepare() override { values_.reset(grid_.count()); }

  void forward(std::size_t /*frame*/, Scheduler& scheduler) override {
    const std::vector<Vec3> earlier = before_.ion_sites();
    const std::vector<Vec3> sites =
        place_ions(scheduler,
                   {solute_, grid_, *before_.values, field_.law, double(species_.charge), count_,
                    solute_distance_, ion_distance_, earlier},
                   values_);
    placed_ = sites.size();
    ions_ = before_.ions != nullptr ? *before_.ions : std::vector<Ion>();
    for (const Vec3& site : sites) ions_.push_back({species_, site});
  }

  void report(Report& report) const override {
    double charge = solute_.total_charge();
    std::vector<std::string_view> names;
    for (const Ion& ion : ions_) {
      charge += ion.charge;
      names.push_back(ion.name);
    }
    report.json["ion"] = species_.name;
    report.json["ions"] = field_.ion_sites();
    report.json["ion_names"] = names;
    report.lines.push_back(
        {"ions", fmt::format("{} {}, leaving a charge of {:+.4f} e", placed_, species_.name,
                             std::round(charge * 1e4) / 1e4 + 0.0)});
    // This stage's file or table holds the earlier stages' ions too.
    if (before_.ions != nullptr) report.table = nullptr;
    if (!written_) report.table = [this] { return table(); };
    if (placed_ < count_ && report.shortfall.empty()) {
      report.shortfall = fmt::format(
          "no room is left: only {} of {} ions fitted; raise margin, or lower solute_distance or "
          "ion_distance",
          placed_, count_);
    }
  }

 private:
  void add_format(Results& results, std::string_view extension,
                  void (*write)(OutputFile&, const Atoms&)) {
    results.add({extension, [this, write](const Output& /*output*/) -> Writer {
                   written_ = true;
                   return [this, write](OutputFile& file, Scheduler&) { write(file, with_ions()); };
                 }});
  }

  std::string table() const {
    std::string text;
    for (const auto& [x, y, z] : field_.ion_sites())
      text += fmt::format("{:12.3f} {:12.3f} {:12.3f}\n", x, y, z);
    return text;
  }

  // The ions' residue numbers follow the solute's highest.
  Atoms with_ions() const {
    Atoms atoms = field_.ions_follow_solute ? solute_ : Atoms{};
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

  const Field& before_;
  Field field_;
  Map values_;
  const Atoms& solute_;
  const Grid& grid_;
  double solute_distance_;
  double ion_distance_;
  IonSpecies species_ = kSodium;
  std::size_t count_ = 0;
  bool written_ = false;
  std::size_t placed_ = 0;
  std::vector<Ion> ions_;  // the earlier stages', then this one's
};

}  // namespace

StageType ions_stage() {
  std::vector<std::string> names;
  names.reserve(kSpecies.size());
  for (const IonSpecies& species : kSpecies) names.emplace_back(species.name);
  StageType type{
      {"ions",
       "Places ions one by one at the grid point of lowest energy, adding each to the map.",
       {Field::kName},
       Field::kName,
       ".pdb or .pqr",
       {
           {.key = "ion",
            .type = Type::choice,
            .help = "By default NA or CL, whichever opposes the solute's charge.",
            .choices = names},
           {"count", Type::integer, "", "By default as many as neutralise the solute.", 0, 1e7},
           {"solute_distance", Type::real, "6", "The least distance from any atom, in Å.", 0, 1e4},
           {"ion_distance", Type::real, "10", "The least distance between ions, in Å.", 0, 1e4},
           {"solute", Type::flag, "0", "1 writes the solute before the ions in a .pdb or .pqr."},
       }},
      make_stage<IonsStage>};
  type.runs_alone = true;
  return type;
}

}  // namespace darkfield
