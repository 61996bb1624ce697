#include "field/solvation/solute.hpp"

#include <algorithm>

#include "base/labels.hpp"
#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "molecule/frame_source.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kFewWaters = 10;

const AtomsValue& checked_solute(const AtomsValue& source) {
  const std::vector<Indices> waters = source.waters();
  if (waters.size() >= kFewWaters &&
      (has_solvent(source) || is_bulk_water(waters, source.atoms.positions, source.is_in))) {
    fail(
        "{}: {} of explicit water would be taken for solute, and [pb] has its own solvent; leave "
        "them out with select='not water and not ions'",
        source.title, counted(waters.size(), "molecule"));
  }
  if (source.source->account().fills_cell) {
    fail(
        "{}: the atoms run on through the periodic cell, as a membrane or a mixed solvent does, "
        "and [pb] is for a solute with solvent all round it; pick one, as with select=protein",
        source.title);
  }
  return source;
}

}  // namespace

// Crystal waters have fewer atoms than their molecule, and lie on its surface.
bool is_bulk_water(const std::vector<Indices>& waters, const std::vector<Vec3>& positions,
                   const std::vector<bool>& is_in) {
  constexpr double kSecondShell = 6;  // Å
  if (waters.size() < kFewWaters) return false;
  std::vector<bool> is_dry = is_in.empty() ? std::vector<bool>(positions.size(), true) : is_in;
  std::size_t wet = 0;
  for (const Indices& water : waters) {
    wet += water.size();
    for (const std::uint32_t atom : water) is_dry[atom] = false;
  }
  const Indices dry = indices_of(is_dry);
  if (wet > dry.size()) return true;
  const Periodicity open;
  const AtomTree tree(positions, dry, open);
  const std::size_t far = std::ranges::count_if(waters, [&](const Indices& water) {
    return !tree.has_near(positions[water[0]], kSecondShell);
  });
  return far >= kFewWaters && 4 * far > waters.size();
}

Solute::Solute(const AtomsValue& source, const PbOptions& options, const Place& binding,
               Observer& observer)
    : source_(checked_solute(source)),
      binding_(binding),
      radii_(assign_radii(source, options.radii)) {
  if (source.is_in.empty()) {
    atoms_ = {{}, {}, radii_.values, source.atoms.labels};
    input_indices_ = source.source->counted_atoms();
  }
  follow();
  if (options.binding.empty()) return;
  is_partner_ = source.matches(options.binding, binding);
  partner();
  warn_of_cut_bonds(observer);
}

void Solute::follow() {
  if (source_.is_in.empty()) {
    atoms_.positions = source_.atoms.positions;
    atoms_.charges = source_.atoms.charges;
    return;
  }
  members_ = indices_of(source_.is_in);
  input_indices_ = values_at(source_.source->counted_atoms(), members_);
  atoms_ = subset(source_.atoms, members_);
  atoms_.radii = values_at(radii_.values, members_);
}

std::vector<bool> Solute::partner() const {
  if (is_partner_.empty()) return {};
  std::vector<bool> mask = source_.is_in.empty() ? is_partner_ : values_at(is_partner_, members_);
  const std::size_t count = std::ranges::count(mask, true);
  if (count == 0 || count == mask.size()) {
    fail(
        "{}: this matches {} of the solute's {}; binding takes one partner, and the rest is the "
        "other",
        binding_.text(), count == 0 ? "none" : "all", counted(mask.size(), "atom"));
  }
  return mask;
}

void Solute::warn_of_cut_bonds(Observer& observer) const {
  const FrameSource& frames = *source_.source;
  const Structure& structure = frames.structure();
  for (const auto& [first, second] : structure.bonds()) {
    const std::uint32_t a = frames.counted_index(first), b = frames.counted_index(second);
    if (a == FollowedAtoms::kNotCounted || b == FollowedAtoms::kNotCounted ||
        is_partner_[a] == is_partner_[b] || !is_nonmetal(structure.element(first)) ||
        !is_nonmetal(structure.element(second)))
      continue;
    observer.warn(fmt::format("{}: the partners are bonded, or clash, at {} and {}",
                              binding_.text(), atom_text(structure.labels(), first),
                              atom_text(structure.labels(), second)));
    return;
  }
}

}  // namespace darkfield
