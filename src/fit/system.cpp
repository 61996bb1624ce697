#include "fit/system.hpp"

#include <set>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "fit/reference/unit_checks.hpp"

namespace darkfield {
namespace {

template <class T>
std::size_t hash_of(const std::vector<T>& values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

}  // namespace

FitSystem::FitSystem(FitPlan plan, Observer& observer)
    : plan_(std::move(plan)), files_(plan_.reference, observer) {
  for (const RestraintPlan& restraint : plan_.restraints) {
    for (const RespControl& control : restraint.controls) controls_.push_back(&control);
  }
  if (!controls_.empty()) species_of_ = layout_.emplace(controls_).species_of;
  for (std::size_t i = 1; i < controls_.size(); ++i) {
    if (controls_[i]->start != RespControl::Start::zero) continue;
    fail(
        "{0} starts from 0, and so discards the charges of {1}; if {0} is the first stage, swap "
        "the control files, or else give it iqopt = 2",
        controls_[i]->file, controls_[i - 1]->file);
  }
  if (plan_.initial.empty()) return;
  LineReader reader(plan_.initial);
  initial_ = read_charge_list(reader);
}

void FitSystem::read(Observer& observer, const Take& take) {
  species_ = layout_ ? layout_->species : std::vector<Species>{{0, plan_.elements}};
  elements_from_ = layout_ ? controls_[0]->file : plan_.elements.empty() ? "" : "elements=";
  conformers_ = repeats_ = points_ = 0;
  const std::size_t listed = species_of_.size();
  std::set<std::array<std::size_t, 4>> seen;
  read_conformers(files_, observer, [&](Conformer& conformer) {
    const std::array hashes{hash_of(conformer.sites), hash_of(conformer.elements),
                            hash_of(conformer.points), hash_of(conformer.values)};
    if (listed == 1 && !seen.insert(hashes).second) {
      ++repeats_;
      return;
    }
    const std::size_t molecule = listed == 1 ? 0 : conformers_;
    if (molecule >= listed)
      fail("{} has nmol = {}, but {} is one more", controls_[0]->file, listed, conformer.name);
    Species& species = species_[species_of_[molecule]];
    adopt_elements(species, conformer);
    if (conformer.total_charge && !layout_) {
      if (stated_total_.value_or(*conformer.total_charge) != *conformer.total_charge)
        fail("{}: the total charge differs from an earlier conformer's", conformer.name);
      stated_total_ = conformer.total_charge;
    }
    ++species.conformers;
    ++conformers_;
    points_ += conformer.points.size();
    // resp weighs a molecule's errors before it squares them.
    take(conformer, species, layout_ ? std::pow(controls_[0]->molecules[molecule].weight, 2) : 1);
  });
  if (conformers_ < listed) {
    fail("{} has nmol = {}, but the potentials are of {}", controls_[0]->file, listed,
         counted(conformers_, "conformer"));
  }
  check_initial();
}

// A plain list of starting charges must cover every molecule of the control files, or give a single
// molecule once, or once for each conformer.
void FitSystem::check_initial() const {
  const std::size_t given = initial_.charges.size();
  std::size_t listed = 0;
  for (const std::size_t index : species_of_) listed += species_[index].size();
  if (given == 0 || given == listed || (initial_.by_atom && given < listed)) return;
  if (initial_.by_atom)
    fail("{}: there is no atom {} among the {}", plan_.initial.string(), given, listed);
  for (const std::size_t copies : {std::size_t{1}, conformers_, conformers_ + repeats_}) {
    if (species_.size() == 1 && given == copies * charges()) return;
  }
  fail("{}: the file has charges for {}, but the fit has {}", plan_.initial.string(),
       counted(given, "atom"), listed);
}

std::optional<Constraint> FitSystem::stated_total() const {
  if (!stated_total_) return std::nullopt;
  return sum_of(species_[0].charges(), *stated_total_,
                fmt::format("the total charge {:g} that the file states", *stated_total_));
}

AtomGroup FitSystem::preset_atoms() const {
  AtomGroup atoms;
  for (std::size_t i = 0; initial_.by_atom && i < std::min(initial_.charges.size(), charges());
       ++i) {
    if (initial_.charges[i]) atoms.push_back(i);
  }
  return atoms;
}

void FitSystem::adopt_elements(Species& species, const Conformer& conformer) {
  if (species.elements.empty()) {
    species.elements = conformer.elements;
    elements_from_ = conformer.name;
  }
  if (species.size() != conformer.sites.size()) {
    fail("{} has {}, but {} has {}", conformer.name, counted(conformer.sites.size(), "atom"),
         elements_from_, species.size());
  }
  for (std::size_t i = 0; i < species.size(); ++i) {
    const std::uint8_t element = conformer.elements[i];
    if (species.elements[i] == 0 && !layout_) species.elements[i] = element;
    if (element == 0 || species.elements[i] == 0 || element == species.elements[i]) continue;
    fail("atom {} is {} in {}, but {} in {}; the atoms must be in the same order", i + 1,
         element_symbol(element), conformer.name, element_symbol(species.elements[i]),
         elements_from_);
  }
  if (species.conformers == 0) {
    species.positions = conformer.sites;
    const std::string source =
        layout_ || elements_from_ == "elements=" ? elements_from_ : molecule_file().string();
    const std::string doubt = doubt_about_elements(species.elements, species.positions);
    if (!doubt.empty() && !source.empty()) {
      plan_.reference.refuse(
          source, doubt + "; check the order of the elements, or set accept=any if it is meant so");
    }
  } else if (const auto bond = broken_bond(species.elements, species.positions, conformer.sites)) {
    plan_.reference.refuse(
        conformer.name,
        fmt::format("atom {} is {}bonded to atom {}, unlike in the first conformer; the atoms must "
                    "be in the same order, or set accept=any if the bonds do change",
                    bond->atom + 1, bond->in_first ? "not " : "", bond->other + 1));
  }
}

StartingCharges FitSystem::starting_charges() const {
  StartingCharges start(charges());
  const std::vector<double>& own = files_.molecule().charges;
  if (own.size() == start.size() && std::ranges::any_of(own, [](double q) { return q != 0; }))
    std::ranges::copy(own, start.begin());

  // A list runs through the control files' molecules, so it may repeat a charge; take the mean.
  std::vector<double> times(start.size());
  std::size_t next = 0;
  for (const std::size_t index : species_of_) {
    for (const std::size_t i : species_[index].charges()) {
      if (next == initial_.charges.size()) return start;
      if (const std::optional<double>& value = initial_.charges[next++]) {
        start[i] = (start[i].value_or(0) * times[i] + *value) / (times[i] + 1);
        times[i] += 1;
      }
    }
  }
  return start;
}

Atoms FitSystem::atoms(const Species& species) const {
  const Atoms& named = files_.molecule();
  const bool same = species.first == 0 && named.labels.size() == species.size();
  Atoms atoms{species.positions, std::vector<double>(species.size()),
              same ? named.radii : std::vector<float>(),
              same ? named.labels : std::vector<AtomLabel>(species.size())};
  std::array<int, kElements + 1> numbers{};
  for (std::size_t i = 0; i < species.size(); ++i) {
    AtomLabel& label = atoms.labels[i];
    const std::uint8_t element = label.atomic_number = species.elements[i];
    const std::string_view symbol = element == 0 ? "X" : element_symbol(element);
    const std::string name = fmt::format("{}{}", symbol, ++numbers.at(element));
    if (label.name == ShortName()) label.name = ShortName(name);
    if (label.residue_name == ShortName()) label.residue_name = ShortName("MOL");
    if (label.residue == 0) label.residue = static_cast<int>(&species - species_.data()) + 1;
  }
  return atoms;
}

}  // namespace darkfield
