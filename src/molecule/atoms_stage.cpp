#include "molecule/atoms_stage.hpp"

#include <algorithm>
#include <cmath>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "molecule/frame_source.hpp"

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
                        .check_order = options.flag("check_order"),
                        .replaces_cell = options.given("cell")};
  choice.subsets = [&options](const Atoms& atoms, std::span<const Bond> bonds) {
    return likely_subsets(options, atoms, bonds);
  };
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

std::string describe_cell(const Cell& cell) {
  const auto [a, b, c] = cell.lengths();
  const Vec3 angles = cell.degrees();
  const auto is_right = [](double angle) { return std::abs(angle - 90) < 0.005; };
  return fmt::format("{:.3f} x {:.3f} x {:.3f} Å", a, b, c) +
         (std::ranges::all_of(angles, is_right)
              ? ""
              : fmt::format(", at {:.2f}°, {:.2f}° and {:.2f}°", angles[0], angles[1], angles[2]));
}

class AtomsStage final : public Stage {
 public:
  explicit AtomsStage(const StageSetup& setup)
      : source_(setup.options, boundary_request(setup.consumers), open_files(setup, value_.title),
                value_, setup.observer),
        // Rounded well below any file's digits, so that a neutral molecule shows 0 and not -3e-14.
        charge_(std::round(value_.atoms.total_charge() * 1e9) / 1e9 + 0.0),
        count_(value_.atoms.size() - std::ranges::count(value_.is_in, false)),
        cell_(value_.cell) {
    refuse_zero_charges(setup.options);
  }

  std::any value() const override { return &value_; }
  std::optional<std::size_t> frames() const override { return value_.frames; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    return {counted(count_, "atom"), source_.bytes()};
  }

  void forward(std::size_t frame, Scheduler& /*scheduler*/) override { source_.advance(frame); }

  // A time-averaged map is written with the first frame, the reference for superposition.
  void finish() override {
    if (value_.frames > 1) source_.show_first();
  }

  void describe(Report& report) const override {
    const FrameSource::Account& account = source_.account();
    const char* at_first = value_.charges_vary ? " in the first frame" : "";
    report.json["atoms"] = count_;
    report.json["total_charge"] = charge_;
    report.json["frames"] = value_.frames;
    report.lines.push_back(
        {"atoms",
         readable_count(count_) +
             (value_.is_in.empty() ? "" : " in the first frame, and selected anew in each")});
    report.lines.push_back({"charge", fmt::format("{:+.4f} e{}", charge_, at_first)});
    if (account.solvent > 0) {
      report.json["solvent_atoms"] = account.solvent;
      report.lines.push_back(
          {"solvent", counted(account.solvent, "atom") + " of water and free ions left out"});
    }
    if (account.merged > 0) {
      report.json["merged_charges"] = account.merged;
      report.lines.push_back(
          {"merged", counted(account.merged, "charge") +
                         " of hydrogens or extra sites left out, into the atoms that bear them"});
    }
    if (value_.frames > 1) report.lines.push_back({"frames", readable_count(value_.frames)});
    describe_boundary(report);
    if (value_.frames == 1) return;
    report.json["aligned"] = value_.aligned;
    if (value_.aligned)
      report.lines.push_back(
          {"aligned", "each frame is superposed on the first, by " + account.fit});
  }

 private:
  void describe_boundary(Report& report) const {
    const FrameSource::Account& account = source_.account();
    report.json["boundary"] = name_of(value_.boundary);
    if (account.has_stale_cell)
      report.lines.push_back({"cell", "ignored, as the atoms do not fit in it; the sum is open"});
    if (!cell_) return;
    report.json["cell"] = cell_->edges;
    report.lines.push_back({"cell", describe_cell(*cell_)});
    report.lines.push_back(
        {"boundary", fmt::format("{}, {}", name_of(value_.boundary), account.boundary_reason)});
    if (account.is_turned) {
      report.lines.push_back(
          {"molecules", "left in place, as a fit has turned them without the cell"});
    } else if (value_.boundary == Boundary::slab) {
      if (account.has_moved) report.lines.push_back({"slab", "joined across the cell's c face"});
    } else if (account.unwraps && (account.has_moved || value_.frames > 1)) {
      report.lines.push_back({"molecules", "made whole and gathered"});
    }
  }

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
         source_.account().merged > 0 ? " once they have those of their hydrogens" : "");
  }

  AtomsValue value_;
  FrameSource source_;
  double charge_;  // these three are of the first frame
  std::size_t count_;
  std::optional<Cell> cell_;
};

}  // namespace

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
            .help = "Charges: .pqr .pdbqt .mol2 .psf .prmtop .tpr .top .data, or a table or .npy "
                    "of x y z q. Coordinates: .pdb .cif .gro .rst7 .crd .coor .xsc .dcd .xtc .trr "
                    ".nc .mdcrd .lammpstrj .xyz.",
            .claim = claim_molecule},
           {"frames", Type::text, "",
            "N, or FIRST:LAST:STEP with any part left out. Frames count from 0, LAST is included, "
            "and -1 is the last. All by default, but of the poses in a PQR, PDBQT or MOL2 file, "
            "the first."},
           {"molecule", Type::text, "",
            "Of the molecules or models in a PQR, PDBQT or MOL2 file: N, counted from 0, or all "
            "to sum them."},
           {"check_order", Type::flag, "1",
            "0 takes coordinates whose elements or bond lengths do not fit the topology, or whose "
            "molecules seem split."},
           {"select", Type::text, "",
            "The atoms to use, such as 'protein and chain A'. All by default."},
           {"align", Type::text, "",
            "Superposes each frame on the first by these atoms, or none. By default an open sum "
            "takes the solute's heavy atoms, and a periodic sum none."},
           {"cell", Type::text, "",
            "In place of the file's: a,b,c in Å, or a,b,c,α,β,γ, or the nine numbers of three "
            "edges. The sum is then periodic, unless a solute is selected. none ignores the "
            "file's."},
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
