#include "molecule/atoms_stage.hpp"

#include "base/disjoint_sets.hpp"
#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "molecule/frame_source.hpp"
#include "molecule/residues.hpp"
#include "molecule/selection.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

Claim claim_molecule(const Path& path) {
  const MoleculeFile kind = molecule_file_kind(path);
  if (kind == MoleculeFile::none) return Claim::none;
  return kind == MoleculeFile::point_table ? Claim::possible : Claim::certain;
}

MoleculeChoice molecule_choice(const Options& options) {
  MoleculeChoice choice{.has_keys = true,
                        .frames = options.given("frames"),
                        .check_order = options.flag("check_order")};
  if (!options.given("molecule")) return choice;
  const std::string text = options.text("molecule");
  choice.all = lower(text) == "all";
  if (choice.all) return choice;
  const auto index = parse_integer(text);
  if (!index || *index < 0)
    options.place("molecule").fail("molecule must be a number from 0, or all, not {}", quote(text));
  choice.index = *index;
  return choice;
}

Molecule open_files(const StageSetup& setup, std::string& title) {
  for (const char* key : {"center", "rotate", "shift", "turns"}) {
    if (setup.options.given(key))
      setup.options.place(key).fail("{} has an effect only in a network", key);
  }
  const std::vector<Path> files = setup.options.files("file");
  if (files.empty()) {
    fail<UsageError>(
        "{}: [atoms] needs a molecule; name its file on the command line, or set file=. A table "
        "counts only if its first row has a charge, in a fourth column or one called q",
        setup.options.place().text());
  }
  for (const Path& file : files) title += (title.empty() ? "" : ", ") + file.filename().string();
  return open_molecule(files, setup.observer, molecule_choice(setup.options));
}

class AtomsStage final : public Stage {
 public:
  explicit AtomsStage(const StageSetup& setup)
      : source_(setup.options, open_files(setup, value_.title), value_.atoms, setup.observer) {
    refuse_zero_charges(setup.options);
    value_.frames = source_.frames();
    value_.cell = source_.first_cell();
    value_.source = &source_;
    value_.has_water = std::ranges::any_of(value_.atoms.labels, is_water);
    for (const Consumer& later : setup.consumers) {
      const bool has_key = find_option(later.type.options, "boundary") != nullptr;
      if (later.type.asks == AtomsValue::kAsksPeriodic) value_.boundary = Boundary::periodic;
      for (const Boundary each : {Boundary::periodic, Boundary::slab}) {
        if (has_key && later.options.text("boundary") == name_of(each)) value_.boundary = each;
      }
    }
    if (value_.boundary != Boundary::open && !value_.cell)
      fail("{}: there is no cell, which a periodic sum needs", value_.title);
    if (value_.frames > 1) first_frame_ = {value_.atoms.positions, value_.cell};
  }

  std::any value() const override { return &value_; }
  std::optional<std::size_t> frames() const override { return value_.frames; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    const Atoms& atoms = value_.atoms;
    const std::size_t copies = value_.frames > 1 ? 4 : 1;
    return {counted(atoms.size(), "atom"),
            static_cast<double>(atoms.size() * (copies * sizeof(Vec3) + sizeof(double)) +
                                atoms.labels.size() * sizeof(AtomLabel))};
  }

  void forward(std::size_t frame, Scheduler& /*scheduler*/) override {
    value_.cell = source_.advance(frame, value_.atoms.positions);
    for (FollowedAtoms& some : source_.followed)
      some.positions = values_at(value_.atoms.positions, some.counted);
  }

  // A time-averaged map is written with the first frame, the reference for superposition.
  void finish() override {
    if (value_.frames == 1) return;
    value_.atoms.positions = first_frame_.positions;
    value_.cell = first_frame_.cell;
  }

  void describe(Report& report) const override {
    // Rounded well below any file's digits, so that a neutral molecule shows 0 and not -3e-14.
    const double charge = std::round(value_.atoms.total_charge() * 1e9) / 1e9 + 0.0;
    report.json["atoms"] = value_.atoms.size();
    report.json["total_charge"] = charge;
    report.json["frames"] = value_.frames;
    report.lines.push_back({"atoms", readable_count(value_.atoms.size())});
    report.lines.push_back({"charge", fmt::format("{:+.4f} e", charge)});
    if (source_.merged() > 0) {
      report.json["merged_charges"] = source_.merged();
      report.lines.push_back(
          {"merged", counted(source_.merged(), "charge") +
                         " of hydrogens or extra sites left out, into the atoms that bear them"});
    }
    if (value_.frames > 1) report.lines.push_back({"frames", readable_count(value_.frames)});
  }

 private:
  void refuse_zero_charges(const Options& options) const {
    if (std::ranges::any_of(value_.atoms.charges, [](double charge) { return charge != 0; }))
      return;
    if (!options.given("select")) {
      fail(
          "{}: every charge is zero, so there is no potential; assign charges with pdb2pqr, "
          "antechamber or Open Babel",
          value_.title);
    }
    fail("{}: every charge of these atoms of {} is zero{}, so there is no potential",
         options.place("select").text(), value_.title,
         source_.merged() > 0 ? " once they have those of their hydrogens" : "");
  }

  AtomsValue value_;
  FrameSource source_;
  Frame first_frame_;
};

}  // namespace

const FollowedAtoms& AtomsValue::follow(std::string_view selection, const Place& /*place*/) const {
  const std::vector<std::uint32_t> found = select_atoms(selection, atoms);
  return source->followed.emplace_back(FollowedAtoms{found, found, values_at(atoms.labels, found),
                                                     values_at(atoms.positions, found)});
}

std::vector<bool> AtomsValue::matches(std::string_view selection, const Place& /*place*/) const {
  std::vector<bool> mask(atoms.size());
  for (const std::uint32_t i : select_atoms(selection, atoms)) mask[i] = true;
  return mask;
}

std::pair<Cell, Vec3> AtomsValue::cell_of(std::size_t /*frame*/) const {
  return {cell.value(), corner};
}

Exclusions AtomsValue::exclusions(Exclude what, std::span<const Bond> targets) const {
  if (what == Exclude::none) return bonded_exclusions(atoms.size(), {}, targets);
  if (what == Exclude::residue) return group_exclusions(residues(), targets);
  std::vector<std::uint8_t> elements;
  for (const AtomLabel& label : atoms.labels)
    elements.push_back(is_nonmetal(label.atomic_number) ? label.atomic_number : 0);
  const std::vector<Bond> bonds = bonds_by_distance(elements, atoms.positions);
  if (what == Exclude::bonded) return bonded_exclusions(atoms.size(), bonds, targets);
  DisjointSets sets(atoms.size());
  for (const auto& [a, b] : bonds) sets.join(a, b);
  std::vector<std::uint32_t> groups(atoms.size());
  for (std::uint32_t i = 0; i < groups.size(); ++i) groups[i] = sets.first(i);
  return group_exclusions(groups, targets);
}

std::vector<std::uint32_t> AtomsValue::residues() const {
  std::vector<std::uint32_t> found(atoms.size());
  for (std::size_t i = 1; i < atoms.labels.size(); ++i)
    found[i] = found[i - 1] + (same_residue(atoms.labels[i - 1], atoms.labels[i]) ? 0 : 1);
  return found;
}

Atoms AtomsValue::solute() const {
  return atoms.labels.empty() ? atoms : subset(atoms, select_atoms("not water", atoms));
}

std::vector<std::vector<std::uint32_t>> AtomsValue::waters() const {
  std::vector<std::vector<std::uint32_t>> found;
  for (std::uint32_t i = 0; i < atoms.labels.size(); ++i) {
    if (!is_water(atoms.labels[i])) continue;
    if (i == 0 || found.empty() || !same_residue(atoms.labels[i - 1], atoms.labels[i]))
      found.emplace_back();
    found.back().push_back(i);
  }
  return found;
}

StageType atoms_stage() {
  return {
      {"atoms",
       "Reads a molecule: charges from one file, and coordinates from it or from others.",
       {},
       AtomsValue::kName,
       "",
       {
           {.key = "file",
            .type = Type::files,
            .help = "Charges: .pqr .pdbqt .mol2 .psf .prmtop, or a table or .npy of x y z q. "
                    "Coordinates: .pdb .cif .inpcrd .rst7 .dcd .xtc.",
            .claim = claim_molecule},
           {"frames", Type::text, "",
            "N, or FIRST:LAST:STEP with any part left out. Frames count from 0, LAST is included, "
            "and -1 is the last. All by default, but of the poses in a PQR, PDBQT or MOL2 file, "
            "the first."},
           {"molecule", Type::text, "",
            "Of the molecules or models in a PQR, PDBQT or MOL2 file: N, counted from 0, or all "
            "to sum them."},
           {"check_order", Type::flag, "1",
            "0 takes coordinates whose elements or bond lengths do not fit the topology."},
           {"select", Type::text, "",
            "The atoms to use, such as 'protein and chain A'. All by default."},
           {"align", Type::text, "", "Superposes each frame on the first by these atoms."},
           {"center", Type::flag, "1",
            "In a network: moves the mean of each molecule's atoms to the origin."},
           {.key = "rotate",
            .type = Type::flag,
            .fallback = "0",
            .help = "In a network: 1 gives each training sample a new random turn.",
            .for_training = true},
           {"shift", Type::real, "0",
            "In a network: the most Å along each axis by which each training sample is moved at "
            "random.",
            0, 1e3},
           {"turns", Type::integer, "1",
            "In a network: a prediction is the mean over this many turns and shifts, the same for "
            "every molecule. The first leaves it as it is.",
            1, 4096},
       }},
      make_stage<AtomsStage>};
}

}  // namespace darkfield
