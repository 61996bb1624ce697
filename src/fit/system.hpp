// The molecules of a fit: which charges each conformer has, and what its atoms are.
#pragma once

#include "fit/control_stages.hpp"
#include "fit/plan.hpp"

namespace darkfield {

class FitSystem {
 public:
  using Take = std::function<void(Conformer&, const Species&, double weight)>;

  FitSystem(FitPlan plan, Observer& observer);

  // Streams the conformers, checking that they belong together. One that repeats an earlier one is
  // left out, unless control files list it. What follows is known once `take` has been called on
  // each species, and the counts at the end.
  void read(Observer& observer, const Take& take);

  const FitPlan& plan() const { return plan_; }
  const std::optional<ControlLayout>& layout() const { return layout_; }
  const std::vector<Species>& species() const { return species_; }
  std::size_t charges() const { return species_.back().first + species_.back().size(); }
  std::size_t conformers() const { return conformers_; }
  std::size_t repeats() const { return repeats_; }
  std::size_t points() const { return points_; }
  // The total charge that a potential's file states.
  std::optional<double> stated_total() const { return stated_total_; }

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
  ChargeList initial_;

  std::vector<Species> species_;
  std::string elements_from_;
  std::optional<double> stated_total_;
  std::size_t conformers_ = 0;
  std::size_t repeats_ = 0;
  std::size_t points_ = 0;
};

}  // namespace darkfield
