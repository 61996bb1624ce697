#include "molecule/residues.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/labels.hpp"
#include "base/text.hpp"
#include "molecule/structure.hpp"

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

// Amber's PC, PA and OL, and DAPI, may be other things than parts of lipids.
bool is_lipid_residue(std::span<const AtomLabel> residue) {
  const auto count = [&](std::uint8_t element) {
    return std::ranges::count(residue, element, &AtomLabel::atomic_number);
  };
  const bool is_part = residue[0].residue_name.view().size() < 4;
  return residue.size() > 2 && is_lipid(residue[0]) &&
         (count(kHydrogen) < 10 || count(kCarbon) >= (is_part ? 7 : 18));
}

// Marks the lipids that have known names, and the ions.
void mark_small_residues(const Structure& structure, std::vector<ResidueKind>& kinds) {
  const std::span<const AtomLabel> labels = structure.labels();
  const auto is_real = [](const AtomLabel& label) {
    return label.atomic_number != 0 || !is_satellite(label);
  };
  for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    end = listed_residue_end(labels, begin);
    if (kinds[begin] != ResidueKind::other) continue;
    const auto residue = labels.subspan(begin, end - begin);
    if (is_lipid_residue(residue)) {
      std::fill_n(&kinds[begin], residue.size(), ResidueKind::lipid);
    } else if (is_nameless(residue[0])) {
      for (std::size_t i = begin; i < end; ++i) {
        if (std::abs(structure.charges()[i]) > 0.3 && structure.neighbours()[i].empty())
          kinds[i] = ResidueKind::ion;
      }
    } else {
      const bool is_single = std::ranges::count_if(residue, is_real) <= 1;
      const std::uint8_t element = residue[0].atomic_number;
      const bool could_be = element != kHydrogen && (element < kCarbon || element > kOxygen);
      if (is_ion(residue[0])
              ? is_single || residue[0].residue_name.view() == "ION"
              : residue.size() == 1 && could_be && std::abs(structure.charges()[begin]) > 0.6)
        std::fill_n(&kinds[begin], residue.size(), ResidueKind::ion);
    }
  }
}

}  // namespace

std::size_t listed_residue_end(std::span<const AtomLabel> labels, std::size_t begin) {
  const AtomLabel& first = labels[begin];
  const bool has_names = !is_nameless(first);
  std::size_t end = begin + 1;
  while (end < labels.size() && same_residue(first, labels[end]) &&
         same_name(first.residue_name, labels[end].residue_name) &&
         !(has_names && same_name(first.name, labels[end].name)))
    ++end;
  return end;
}

std::string plain_atom_name(const AtomLabel& label) {
  std::string name = upper(label.name.view());
  std::ranges::replace(name, '*', '\'');
  return name;
}

std::vector<ResidueKind> residue_kinds(const Structure& structure) {
  const std::span<const AtomLabel> labels = structure.labels();
  std::vector<ResidueKind> kinds(structure.size());
  Residues residues(labels);
  bool needs_bonds = false;
  for (std::size_t i = 0; i < labels.size() && !needs_bonds; ++i) {
    const std::uint8_t element = labels[i].atomic_number;
    needs_bonds =
        residues.kind_of(i) == ResidueKind::other && is_nonmetal(element) && element < kChlorine;
  }
  if (needs_bonds) residues.follow(structure.bonds());
  for (std::size_t i = 0; i < labels.size(); ++i) kinds[i] = residues.kind_of(i);
  mark_small_residues(structure, kinds);
  if (!needs_bonds) return kinds;
  const Lists& molecules = structure.molecules().atoms;
  for (std::size_t i = 0; i < molecules.size(); ++i) {
    const auto has = [&](ResidueKind kind) {
      return std::ranges::any_of(molecules[i], [&](std::uint32_t a) { return kinds[a] == kind; });
    };
    if (!has(ResidueKind::other) || has(ResidueKind::protein) || has(ResidueKind::nucleic))
      continue;
    const ResidueKind kind =
        has(ResidueKind::lipid) ? ResidueKind::lipid : kind_by_bonds(structure, molecules[i]);
    for (const std::uint32_t atom : molecules[i]) {
      if (kinds[atom] == ResidueKind::other) kinds[atom] = kind;
    }
  }
  return kinds;
}

bool has_water(const Structure& structure, std::span<const std::uint32_t> atoms) {
  const std::span<const AtomLabel> labels = structure.labels();
  bool nameless_oxygen = false, nameless_hydrogen = false;
  for (std::size_t begin = 0, end = 0; begin < labels.size(); begin = end) {
    end = residue_end(labels, begin);
    const auto residue = labels.subspan(begin, end - begin);
    const auto has = [&](std::uint8_t element) {
      return std::ranges::find(residue, element, &AtomLabel::atomic_number) != residue.end();
    };
    if (is_nameless(residue[0])) {
      nameless_oxygen = nameless_oxygen || has(kOxygen);
      nameless_hydrogen = nameless_hydrogen || has(kHydrogen);
    }
    if (has(kCarbon)) continue;
    const ResidueKind named = is_water(residue[0]) ? ResidueKind::water : ResidueKind::other;
    if (kind_by_atoms(residue, named) != ResidueKind::water) continue;
    const auto first = std::ranges::lower_bound(atoms, begin);
    if (first != atoms.end() && *first < end) return true;
  }
  return nameless_oxygen && nameless_hydrogen && std::ranges::any_of(atoms, [&](std::uint32_t i) {
           return structure.kinds()[i] == ResidueKind::water;
         });
}

bool is_nameless(const AtomLabel& label) {
  static const ShortName kUnknown("UNK"), kNumbered("MOL");
  return same_name(label.residue_name, {}) || same_name(label.residue_name, kUnknown) ||
         (same_name(label.residue_name, kNumbered) && same_name(label.segment, kNumbered));
}

// Amber writes Na+ and Cl-, CHARMM ZN2 and SOD, and GROMACS NA and CU1.
bool is_ion(const AtomLabel& label) {
  static const auto kIons = name_set(
      "LI NA K RB CS BE MG CA SR BA MN FE CO NI CU ZN CD HG AG AL F CL BR I "
      "LIT SOD POT RUB CES CAL BAR CLA IOD CIO IB ION");
  const std::string name = upper(label.residue_name.view());
  return kIons.contains(std::string_view(name).substr(0, name.find_first_of("+-123")));
}

bool is_lipid(const AtomLabel& label) {
  static const auto kLipids = name_set(
      "CHL1 CHOL CHL CLR CHSD CHSP ERG ERGO SITO STIG PSM SSM ASM BSM LSM NSM OSM DPCE DPG1 DPG3 "
      "TOCL TOCL1 TOCL2 TMCL1 TMCL2 TLCL1 TLCL2 PVCL2 CDL CDL0 CDL1 CDL2 CER160 CER180 CER181 "
      "CER200 CER220 CER240 CER241 POP POP1 POP2 POP3 POPI13 POPI14 POPI15 POPI24 POPI25 POPI33 "
      "POPI34 POPI35 SAPI13 SAPI14 SAPI15 SAPI24 SAPI25 SAPI33 SAPI34 SAPI35 DPP DMP DOP DOTAP "
      "PC PE PS PGR PGS PH- SPM PA OL MY LAL ST AR DHA SA");
  // Most are named by two letters for their tails, and two for their head.
  static const auto kTails = name_set(
      "DA DB DC DD DE DF DG DH DI DL DM DN DO DP DR DS DT DU DV DX DY PA PD PE PG PI PL PM PO PP "
      "PS "
      "PU PV PY SA SD SL SO YO YP OS LL LP");
  static const auto kHeads = name_set("PC PE PG PS PA PI SM");
  const std::string text = upper(label.residue_name.view());
  const std::string_view name = text;
  return kLipids.contains(name) || (name.size() == 4 && kTails.contains(name.substr(0, 2)) &&
                                    kHeads.contains(name.substr(2)));
}

bool is_water(const AtomLabel& label) {
  static const auto kWaters = name_set(
      "HOH H2O DOD D2O OH2 WAT SOL TIP TIP2 TIP3 TIP4 TIP5 TIP3P TIP4P TIP5P TP3 TP3M TP4 TP4E TP5 "
      "T3P T4P T4E T5P SPC SPCE OPC OPC3 SWM4 SWM6 FB3 FB4 HO4 HO5 W PW WF SW TW WN WT4");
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
