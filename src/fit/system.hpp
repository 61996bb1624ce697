// The plan of a fit, and its molecules: which charges each conformer has, and what its atoms are.
#pragma once

#include "field/coulomb/potential_sum.hpp"
#include "fit/bonds.hpp"
#include "fit/io/resp_control.hpp"
#include "fit/reference/conformers.hpp"
#include "fit/stages.hpp"

namespace darkfield {

// One [restraint] section.
struct RestraintPlan {
  struct Group {
    AtomGroup atoms;
    std::optional<double> charge;
    std::string name;  // as it was written, such as "sum=1-6:0"
    Place place;
  };
  enum class Total { automatic, free, given };

  // For one stage or the standard two. With control files, they replace the files' own.
  std::vector<double> strengths;
  double width = 0.1;
  bool hydrogens_free = true;
  bool symmetry = true;
  std::vector<RespControl> controls;

  // These apply in every stage.
  Total total = Total::automatic;
  double total_charge = 0;
  std::vector<Group> equal;
  std::vector<Group> sums;
  std::vector<Group> frozen;
};

struct Learned {
  bool charges = true;
  bool positions = false;
  // Picks the atoms that may move; all may if it is empty.
  std::function<std::vector<std::uint32_t>(const Atoms&)> movable = {};
};

// What a job asks of a fit, as plain data.
struct FitPlan {
  ReferenceFiles reference;
  PairLaw law;  // in Hartree/e
  std::vector<std::uint8_t> elements;
  Path initial;  // a file of starting charges
  std::vector<RestraintPlan> restraints;

  // For gradient descent only.
  Learned learned;
  Method method = Method::automatic;
  double tolerance = 0;
};

class FitSystem {
 public:
  using Take = std::function<void(Conformer&, const Species&, double weight)>;

  FitSystem(FitPlan plan, Observer& observer);

  // Streams the conformers to `take`, checking that they are consistent. Duplicates are skipped,
  // unless control files list them. A species is complete once `take` has seen it; the counts
  // below, once this returns.
  void read(Observer& observer, const Take& take);

  const FitPlan& plan() const { return plan_; }
  const std::optional<ControlLayout>& layout() const { return layout_; }
  const std::vector<Species>& species() const { return species_; }
  std::size_t charges() const { return species_.back().first + species_.back().size(); }
  std::size_t conformers() const { return conformers_; }
  std::size_t repeats() const { return repeats_; }
  std::size_t points() const { return points_; }
  // The first potential's file, for messages.
  std::string name() const { return plan_.reference.potentials[0].string(); }
  // The total charge that a potential's file states, as a constraint.
  std::optional<Constraint> stated_total() const;

  // From the plan's file, or else from a molecule file that has charges.
  StartingCharges starting_charges() const;
  // The atoms that respgen's CHARGE lines give a charge, which the standard stages keep.
  AtomGroup preset_atoms() const;
  // The file that names the atoms, if there is one.
  const Path& molecule_file() const { return files_.molecule_file(); }
  // With the molecule file's names, or else C1, H1, H2 and so on. The charges are 0.
  Atoms atoms(const Species& species) const;

 private:
  void check_initial() const;
  void adopt_elements(Species& species, const Conformer& conformer);

  FitPlan plan_;
  ReferenceSources files_;
  std::vector<const RespControl*> controls_;
  std::optional<ControlLayout> layout_;
  std::vector<std::size_t> species_of_{0};  // for each molecule that the control files list
  ChargeList initial_;

  std::vector<Species> species_;
  std::string elements_from_;
  std::optional<double> stated_total_;
  std::size_t conformers_ = 0;
  std::size_t repeats_ = 0;
  std::size_t points_ = 0;
};

}  // namespace darkfield
