#include "molecule/residues.hpp"

#include <unordered_set>

#include "base/labels.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

std::unordered_set<std::string_view> name_set(std::string_view names) {
  const std::vector<std::string_view> words = split(names, ' ');
  return {words.begin(), words.end()};
}

// ACE and NMA are also names of small molecules.
bool is_cap(std::string_view name) {
  static const auto kCaps = name_set("ACE NME NMA NHE NH2 NTER CTER NTE CTE NTR CTR");
  return kCaps.contains(name);
}

struct Polymer {
  ResidueKind kind;
  std::array<std::string_view, 3> backbone;  // atoms that each residue has
  std::string_view tail, head;               // bonded from one residue to the next
  std::array<std::string_view, 3> anchors;   // atoms that a cap may be bonded to
  std::array<std::uint8_t, 2> elements;      // of the tail and the head
};

constexpr std::array<Polymer, 2> kPolymers{{
    {ResidueKind::protein, {"N", "CA", "C"}, "C", "N", {"N", "CA", "C"}, {kCarbon, kNitrogen}},
    {ResidueKind::nucleic,
     {"C3'", "C4'", "C5'"},
     "O3'",
     "P",
     {"P", "O3'", "O5'"},
     {kOxygen, kPhosphorus}},
}};

ResidueKind kind_by_name(const AtomLabel& label) {
  if (is_water(label)) return ResidueKind::water;
  if (is_nucleic(label)) return ResidueKind::nucleic;
  const bool amino_acid = is_protein(label) && !is_cap(upper(label.residue_name.view()));
  return amino_acid ? ResidueKind::protein : ResidueKind::other;
}

// Ligands share names with waters (OPC), nucleotides (ADE) and amino acids (MET for methanol), so
// the atoms must agree.
ResidueKind kind_by_atoms(std::span<const AtomLabel> residue, ResidueKind named) {
  const auto count = [&](std::uint8_t element) {
    return std::ranges::count(residue, element, &AtomLabel::atomic_number);
  };
  const auto in_sugar_phosphate = [](const AtomLabel& label) {
    const std::string name = plain_atom_name(label);
    return name.ends_with('\'') || name == "P" || name.starts_with("BB");
  };
  const auto in_amino_acid = [](const AtomLabel& label) {
    return is_among(plain_atom_name(label), "N CA CB BB BAS");
  };
  if (named != ResidueKind::nucleic && named != ResidueKind::other && count(kCarbon) == 0)
    return named;
  if (named == ResidueKind::protein && std::ranges::any_of(residue, in_amino_acid)) return named;
  if (named == ResidueKind::nucleic && std::ranges::any_of(residue, in_sugar_phosphate))
    return named;
  const std::ptrdiff_t oxygens = count(kOxygen);
  const bool water = oxygens > 0 && count(kHydrogen) == 2 * oxygens &&
                     3 * oxygens + count(0) == std::ssize(residue);
  return water ? ResidueKind::water : ResidueKind::other;
}

class Residues {
 public:
  explicit Residues(std::span<const AtomLabel> labels) : labels_(labels) {
    ResidueKind named = ResidueKind::other;
    for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
      const AtomLabel& first = labels[begin];
      while (end < labels.size() && same_named_residue(first, labels[end])) ++end;
      if (begin == 0 || first.residue_name != labels[begin - 1].residue_name)
        named = kind_by_name(first);
      const auto atoms = labels.subspan(begin, end - begin);
      indices_.resize(end, all_.size());
      all_.push_back({atoms, kind_by_atoms(atoms, named)});
    }
  }

  ResidueKind kind_of(std::size_t atom) const { return all_[indices_[atom]].kind; }

  void follow(std::span<const Bond> bonds) {
    std::vector<Bond> links;  // each way round
    for (const auto& [a, b] : bonds) {
      if (indices_[a] == indices_[b] || !is_informative(a, b)) continue;
      links.push_back({a, b});
      links.push_back({b, a});
    }
    for (const Polymer& polymer : kPolymers) {
      for (const auto& [a, b] : links) {
        if (!is_link(polymer, a, b)) continue;
        for (const std::uint32_t atom : {a, b}) all_[indices_[atom]].kind = polymer.kind;
      }
    }
    std::ranges::sort(links);
    for (const Polymer& polymer : kPolymers) extend(polymer, links);
  }

 private:
  struct Residue {
    std::span<const AtomLabel> atoms;
    ResidueKind kind;
    bool renamed = false;  // it is in a chain, with other names for its backbone
  };

  static bool same_named_residue(const AtomLabel& a, const AtomLabel& b) {
    return same_residue(a, b) && same_name(a.residue_name, b.residue_name);
  }

  // Whether the bond could settle the kind of a residue.
  bool is_informative(std::uint32_t a, std::uint32_t b) const {
    return (kind_of(a) == ResidueKind::other || kind_of(b) == ResidueKind::other) &&
           is_nonmetal(labels_[a].atomic_number) && is_nonmetal(labels_[b].atomic_number);
  }

  static bool has_backbone(const Polymer& polymer, const Residue& residue) {
    return std::ranges::all_of(polymer.backbone, [&](std::string_view name) {
      return std::ranges::count(residue.atoms, name, plain_atom_name) > 0;
    });
  }

  // Flood-fills the polymer's kind along `links` to caps, runs of residues with nonstandard
  // backbone names, and atoms listed apart from their residue. `links` are sorted, and so grouped
  // by residue.
  void extend(const Polymer& polymer, std::span<const Bond> links) {
    const auto residue_of = [&](const Bond& link) { return indices_[link[0]]; };
    std::vector<Bond> pending(links.begin(), links.end());
    while (!pending.empty()) {
      const auto [a, b] = pending.back();
      pending.pop_back();
      if (kind_of(a) != polymer.kind || kind_of(b) != ResidueKind::other) continue;
      const std::array elements{labels_[a].atomic_number, labels_[b].atomic_number};
      const bool apart = same_named_residue(labels_[a], labels_[b]);
      if (!apart && std::ranges::count(polymer.anchors, plain_atom_name(labels_[a])) == 0 &&
          !(all_[indices_[a]].renamed && std::ranges::is_permutation(elements, polymer.elements)))
        continue;
      Residue& taken = all_[indices_[b]];
      taken.kind = polymer.kind;
      taken.renamed = !apart && !has_backbone(polymer, taken);
      auto next = std::ranges::lower_bound(links, indices_[b], {}, residue_of);
      for (; next != links.end() && residue_of(*next) == indices_[b]; ++next)
        pending.push_back(*next);
    }
  }

  bool is_link(const Polymer& polymer, std::uint32_t tail, std::uint32_t head) const {
    const auto is_monomer = [&](std::uint32_t atom) {
      return kind_of(atom) == ResidueKind::other && has_backbone(polymer, all_[indices_[atom]]);
    };
    return plain_atom_name(labels_[tail]) == polymer.tail &&
           plain_atom_name(labels_[head]) == polymer.head && is_monomer(tail) && is_monomer(head);
  }

  std::span<const AtomLabel> labels_;
  std::vector<Residue> all_;
  std::vector<std::uint32_t> indices_;  // of each atom's residue
};

}  // namespace

std::string plain_atom_name(const AtomLabel& label) {
  std::string name = upper(label.name.view());
  std::ranges::replace(name, '*', '\'');
  return name;
}

std::vector<ResidueKind> residue_kinds(const Atoms& atoms, std::span<const Bond> bonds) {
  const std::size_t count = atoms.labels.size();
  Residues residues(atoms.labels);
  std::vector<Bond> found;
  if (bonds.empty() && atoms.positions.size() == count) {
    std::vector<std::uint8_t> elements(count);
    bool unsettled = false;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint8_t element = atoms.labels[i].atomic_number;
      if (!is_nonmetal(element) || residues.kind_of(i) == ResidueKind::water) continue;
      elements[i] = element;
      unsettled = unsettled || (residues.kind_of(i) == ResidueKind::other && element < kChlorine);
    }
    if (unsettled) found = bonds_by_distance(elements, atoms.positions);
  }
  residues.follow(bonds.empty() ? found : bonds);
  std::vector<ResidueKind> kinds(count);
  for (std::size_t i = 0; i < count; ++i) kinds[i] = residues.kind_of(i);
  return kinds;
}

bool is_water(const AtomLabel& label) {
  static const auto kWaters = name_set(
      "HOH H2O DOD D2O OH2 WAT SOL TIP TIP2 TIP3 TIP4 TIP5 TIP3P TIP4P TIP5P TP3 TP3M TP4 TP4E TP5 "
      "T3P T4P T4E T5P SPC SPCE OPC OPC3 SWM4 SWM6 W PW");
  return kWaters.contains(upper(label.residue_name.view()));
}

bool is_protein(const AtomLabel& label) {
  static const auto kAminoAcids = name_set(
      "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL "
      "ASX GLX MSE SEC PYL HYP SEP TPO PTR AIB ORN NLE "
      "HID HIE HIP HSD HSE HSP CYX CYM ASH GLH LYN LYP LSN TYM ARN AR0 "
      "HISA HISB HISD HISE HISH HIS1 CYS1 CYS2 CYSH ASPH ASPP GLUH GLUP LYSH LYSN ARGN");
  const std::string text = upper(label.residue_name.view());
  const std::string_view name = text;
  if (kAminoAcids.contains(name) || is_cap(name)) return true;
  // The residue at an end of a chain: NALA or CALA, and in older files ALAN or ALAC.
  const auto is_end = [](char c) { return c == 'N' || c == 'C'; };
  return name.size() >= 4 &&
         ((is_end(name.front()) && kAminoAcids.contains(name.substr(1))) ||
          (is_end(name.back()) && kAminoAcids.contains(name.substr(0, name.size() - 1))));
}

bool is_nucleic(const AtomLabel& label) {
  static const auto kCharmm = name_set("ADE CYT GUA THY URA");
  const std::string text = upper(label.residue_name.view());
  std::string_view name = text;
  if (kCharmm.contains(name)) return true;
  // A base's letter, perhaps after D or R, and perhaps before the 5, 3 or N of an end.
  const bool sugar = name.starts_with('D') || name.starts_with('R');
  if (sugar) name.remove_prefix(1);
  if (name.ends_with('5') || name.ends_with('3') || (sugar && name.ends_with('N')))
    name.remove_suffix(1);
  if (name == "I") return sugar || label.name.view() != "I";  // inosine, or else iodide
  return name.size() == 1 && std::string_view("ACGTU").find(name[0]) != std::string_view::npos;
}

}  // namespace darkfield
