// Reduces the models, poses or concatenated files in a PQR, PDBQT or MOL2 file to one molecule.
#include <cmath>

#include "base/labels.hpp"
#include "base/readable.hpp"
#include "io/molecules/repeated_atoms.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {
namespace {

// Docking programs renumber the residue in each MODEL or MOLECULE. Without such a record, a
// different residue number means a different molecule.
bool same_labels(const FilePart& a, const FilePart& b) {
  const bool declared = a.declared || b.declared;
  const auto same = [&](const AtomLabel& x, const AtomLabel& y) {
    return x.name == y.name && x.atomic_number == y.atomic_number && x.chain == y.chain &&
           x.residue_name == y.residue_name && (declared || same_residue(x, y));
  };
  return std::ranges::equal(a.labels, b.labels, same);
}

// Poses may differ a little in their charges, as those of AM1-BCC do.
bool same_molecule(const FilePart& a, const FilePart& b) {
  const auto near = [](double x, double y) { return std::abs(x - y) < 0.2; };
  return same_labels(a, b) && a.bonds == b.bonds &&
         std::ranges::equal(a.charges, b.charges, near) && near(a.total_charge(), b.total_charge());
}

void keep_first_locations(const std::string& file, FilePart& part, Observer& observer) {
  const bool in_names = part.locations.empty();
  if (in_names) part.locations = locations_in_residue_names(part.labels);
  const auto kept = first_locations(file, part.labels, part.locations, observer);
  if (kept.empty()) return;
  for (const std::uint32_t i : kept) {
    ShortName& name = part.labels[i].residue_name;
    if (in_names && part.locations[i] != ' ') name = ShortName(name.view().substr(1));
  }
  static_cast<Atoms&>(part) = subset(part, kept);
  part.bonds.clear();
}

class PartChooser {
 public:
  PartChooser(const std::string& file, std::vector<FilePart> parts, const MoleculeChoice& choice,
              Observer& observer)
      : file_(file), parts_(std::move(parts)), choice_(choice), observer_(observer) {}

  Topology choose() {
    if (choice_.index && (parts_.size() > 1 || !choice_.among_files)) {
      if (*choice_.index >= parts_.size()) {
        fail("{}: molecule={} picks none of its {}, numbered from 0", file_, *choice_.index,
             counted(parts_.size(), "molecule"));
      }
      std::swap(parts_[0], parts_[*choice_.index]);
      parts_.resize(1);
    }
    Observer warned_already;
    bool warned = false;
    for (FilePart& part : parts_) {
      const std::size_t before = part.labels.size();
      keep_first_locations(file_, part, warned ? warned_already : observer_);
      warned = warned || part.labels.size() < before;
    }
    if (choice_.all) return joined_parts(parts_);

    std::vector<std::size_t> starts{0};
    if (parts_.size() > 1 && are_poses()) {
      take_poses();
    } else if (parts_.size() > 1) {
      refuse_alternatives();
    }
    for (const FilePart& part : parts_) starts.push_back(starts.back() + part.labels.size());
    Topology molecule = joined_parts(parts_);
    if (const auto twice = repeated_atom(molecule, starts)) {
      fail(
          "{}: {} repeats {} in about the same place, as a second frame, pose or alternate "
          "location would; keep one, or put each frame between MODEL and ENDMDL lines{}",
          file_, atom_text(molecule.labels, (*twice)[1]), atom_text(molecule.labels, (*twice)[0]),
          choice_.has_keys ? ", or count both with molecule=all" : "");
    }
    return molecule;
  }

 private:
  Place place_of(const FilePart& part) const { return {file_, part.line}; }

  std::string advice() const {
    if (!choice_.has_keys) return "give a file that holds one";
    return fmt::format("pick one with molecule=N, from 0 to {}, or sum them with molecule=all",
                       parts_.size() - 1);
  }

  bool are_poses() const {
    const auto is_copy = [&](const FilePart& part) { return same_molecule(parts_[0], part); };
    if (!std::ranges::all_of(parts_, is_copy)) return false;
    return parts_[1].declared || choice_.frames ||
           positions_overlap(parts_[0].positions, parts_[1].positions);
  }

  void take_poses() {
    if (!choice_.frames) {
      observer_.warn(
          fmt::format("{}: the file has {} models or poses of one molecule; using the first{}",
                      place_of(parts_[1]).text(), readable_count(parts_.size()),
                      choice_.has_keys ? ", unless frames= or molecule= picks others" : ""));
    }
    for (std::size_t i = 1; i < parts_.size() && choice_.frames; ++i) {
      if (parts_[i].charges != parts_[0].charges) {
        place_of(parts_[i]).fail(
            "this pose has other charges than the first, and frames share theirs; pick one pose "
            "with molecule=N in place of frames=");
      }
      parts_[0].later_poses.push_back(
          {std::move(parts_[i].positions), parts_[i].stated.cell, parts_[i].stated.kind});
    }
    parts_.resize(1);
  }

  // Accepts only parts that form one system: concatenated files, each with its END.
  void refuse_alternatives() const {
    if (std::ranges::count(parts_, true, &FilePart::declared) > 1) {
      const auto other = std::find_if(parts_.begin(), parts_.end() - 1, [&](const FilePart& part) {
        return !same_molecule(parts_[0], part);
      });
      place_of(*other).fail("the file holds {} molecules, and this one differs from the first; {}",
                            readable_count(parts_.size()), advice());
    }
    // Two frames of a protein overlap or lie apart; only the chains of an oligomer touch.
    constexpr std::size_t kChainAtoms = 100, kMostCompared = 1000;
    const std::span<const FilePart> parts(parts_.data(), std::min(parts_.size(), kMostCompared));
    std::vector<bool> settled(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const FilePart* copy = nullptr;
      bool touches = false;
      for (std::size_t j = i + 1; j < parts.size() && !settled[i]; ++j) {
        if (!same_labels(parts[i], parts[j])) continue;
        const bool overlap = positions_overlap(parts[i].positions, parts[j].positions);
        if (!overlap && !same_molecule(parts[i], parts[j])) continue;
        settled[j] = true;
        if (copy == nullptr) copy = &parts[j];
        touches = touches || (!overlap && parts[i].labels.size() >= kChainAtoms &&
                              positions_touch(parts[i].positions, parts[j].positions));
      }
      if (copy == nullptr || touches) continue;
      place_of(*copy).fail(
          "the atoms from line {} come again here, and may be another frame or pose, or a second "
          "molecule; {}",
          parts[i].line, advice());
    }
  }

  const std::string& file_;
  std::vector<FilePart> parts_;
  const MoleculeChoice& choice_;
  Observer& observer_;
};

}  // namespace

Topology joined_parts(std::vector<FilePart>& parts) {
  const bool bonded = std::ranges::all_of(
      parts, [](const FilePart& part) { return !part.bonds.empty() || part.labels.size() == 1; });
  Topology whole = std::move(parts[0]);
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (const FilePart& part : std::span(parts).subspan(1)) {
    const auto offset = static_cast<std::uint32_t>(whole.labels.size());
    for (const auto& [a, b] : part.bonds) whole.bonds.push_back({a + offset, b + offset});
    append(whole.positions, part.positions);
    append(whole.charges, part.charges);
    append(whole.radii, part.radii);
    append(whole.labels, part.labels);
  }
  if (!bonded) whole.bonds.clear();
  if (whole.charges.size() != whole.labels.size()) whole.charges.clear();
  return whole;
}

Topology choose_molecule(const std::string& file, std::vector<FilePart> parts,
                         const MoleculeChoice& choice, Observer& observer) {
  return PartChooser(file, std::move(parts), choice, observer).choose();
}

}  // namespace darkfield
