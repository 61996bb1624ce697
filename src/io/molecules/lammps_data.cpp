// LAMMPS's data files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/text.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"
#include "io/trajectories/lammps.hpp"

namespace darkfield {
namespace {

// An atom's line has its id, these columns, x, y and z, and perhaps three image flags.
struct AtomStyle {
  std::string_view names;
  std::size_t molecule, type, charge, x;  // 0 for a column that it lacks
};

constexpr AtomStyle kAtomicStyle{"atomic", 0, 1, 0, 2}, kChargeStyle{"charge", 0, 1, 2, 3},
    kMolecularStyle{"molecular bond angle", 1, 2, 0, 3}, kFullStyle{"full", 1, 2, 3, 4};
constexpr std::string_view kOtherAtomStyles =
    "amoeba body bpm dielectric dipole dpd edpd electron ellipsoid hybrid line mdpd oxdna peri "
    "rheo smd sph sphere spin tdpd template tri wavepacket";

class DataReader {
 public:
  explicit DataReader(LineReader& reader) : reader_(reader) {}

  Topology read() {
    read_title();
    for (std::string_view line; reader_.next(line);) {
      const std::size_t mark = std::min(line.find('#'), line.size());
      split_words(line.substr(0, mark), words_);
      comment_ = trim(line.substr(std::min(mark + 1, line.size())));
      if (words_.empty()) continue;
      if (atoms_claimed_ > 0 && starts_section()) {
        section_ = fmt::to_string(fmt::join(words_, " "));
        if (section_ == "Atoms") take_style();
      } else if (section_.empty()) {
        take_header();
      } else if (section_ == "Atoms") {
        add_atom();
      } else if (section_ == "Bonds") {
        if (words_.size() < 4) reader_.fail("expected a bond's id, type and two atoms");
        bond_ids_.push_back({reader_.integer(words_[2], "an atom's id"),
                             reader_.integer(words_[3], "an atom's id")});
      } else if (section_ == "Masses" && words_.size() > 1) {
        add_mass();
      } else if (section_ == "Atom Type Labels" && words_.size() > 1) {
        type_labels_[std::string(words_[0])] = words_[1];
      }
    }
    return finish();
  }

 private:
  // write_data ends the title with "units = real".
  void read_title() {
    std::string_view title;
    if (!reader_.next(title)) fail("{}: the file is empty", reader_.name());
    const std::size_t at = title.find("units = ");
    if (at == std::string_view::npos) return;
    title = trim(title.substr(at + 8));
    atoms_.scales =
        lammps_scales(reader_, {title.begin(), std::ranges::find_if_not(title, is_letter)});
    scales_ = *atoms_.scales;
  }

  // A row may start with a type's label, but has a number after it.
  bool starts_section() const {
    return is_letter(words_[0][0]) && (words_.size() == 1 || is_letter(words_[1][0]));
  }

  void take_header() {
    const auto length = [&](std::size_t i) {
      return scales_.length * reader_.real(words_[i], "the box");
    };
    const std::string_view last = words_.back();
    Matrix3& edges = cell_.edges;
    if (words_.size() == 2 && last == "atoms") {
      atoms_claimed_ = reader_.integer(words_[0], "the number of atoms");
      check_atom_count(reader_, atoms_claimed_);
    } else if (words_.size() == 2 && last == "bonds") {
      bonds_claimed_ = reader_.integer(words_[0], "the number of bonds");
    } else if (words_.size() == 3 && words_[1] == "atom" && last == "types") {
      types_ = reader_.integer(words_[0], "the number of atom types");
    } else if (words_.size() == 4 && is_among(last, "xhi yhi zhi")) {
      const int a = last[0] - 'x';
      corner_[a] = length(0);
      edges[a][a] = length(1) - length(0);
      if (edges[a][a] <= 0)
        reader_.fail("the cell is impossible: {} is not above {}", last, words_[2]);
    } else if (words_.size() == 6 && last == "yz") {
      edges[1][0] = length(0);
      edges[2][0] = length(1);
      edges[2][1] = length(2);
    } else if (words_.size() == 4 && is_among(last, "avec bvec cvec")) {
      edges[last[0] - 'a'] = {length(0), length(1), length(2)};
    } else if (words_.size() == 5 && last == "origin") {
      corner_ = {length(0), length(1), length(2)};
    } else if (is_among(last, "xhi yhi zhi yz avec bvec cvec origin")) {
      reader_.fail("this line of the box has too few or too many numbers");
    }
  }

  void take_style() {
    const std::string_view name = comment_.substr(0, comment_.find_first_of(" \t/"));
    for (const AtomStyle* style : {&kAtomicStyle, &kChargeStyle, &kMolecularStyle, &kFullStyle}) {
      if (is_among(name, style->names)) style_ = style;
    }
    if (!is_among(name, kOtherAtomStyles)) return;
    reader_.fail(
        "atom style {} is not read, only full, charge, molecular, bond, angle and atomic; write a "
        "dump with: write_dump all custom a.lammpstrj id mol type q x y z",
        name);
  }

  bool is_type(std::string_view word) const {
    const auto number = parse_integer(word);
    return number ? *number >= 1 && (types_ == 0 || *number <= types_) : is_letter(word[0]);
  }

  // Without a hint, the count of columns tells all styles apart but charge and molecular.
  void guess_style() {
    const std::size_t columns = words_.size() > 7 ? words_.size() - 3 : words_.size();
    if (columns < 5 || columns > 7) {
      reader_.fail(
          "an atom with {} columns fits none of the styles full, charge, molecular and atomic",
          words_.size());
    }
    style_ = columns == 5 ? &kAtomicStyle : columns == 6 ? &kChargeStyle : &kFullStyle;
    may_be_molecular_ = columns == 6;
  }

  void add_atom() {
    if (style_ == nullptr) guess_style();
    const AtomStyle& style = *style_;
    if (words_.size() != style.x + 3 && words_.size() != style.x + 6) {
      reader_.fail("an atom of style {} has {} columns, or {} with image flags, not {}",
                   style.names.substr(0, style.names.find(' ')), style.x + 3, style.x + 6,
                   words_.size());
    }
    check_atom_count(reader_, atoms_.ids.size() + 1);
    const std::int64_t id = reader_.integer(words_[0], "the id");
    atoms_.ids.push_back(id);
    Vec3 position{}, images{};
    for (std::size_t a = 0; a < 3; ++a) {
      position[a] = scales_.length * read_decimal(reader_, words_[style.x + a], "a coordinate");
      if (words_.size() > style.x + 3)
        images[a] = static_cast<double>(reader_.integer(words_[style.x + 3 + a], "an image flag"));
    }
    atoms_.positions.push_back(moved(position, times(images, cell_.edges), 1));
    check_position(reader_, atoms_.positions.back());

    const auto molecule = parse_integer(words_[1]);
    may_be_molecular_ = may_be_molecular_ && molecule && is_type(words_[2]);
    if (may_be_molecular_) as_molecular_.push_back(lammps_label(words_[2], *molecule, id));
    if (may_be_molecular_ && (!is_type(words_[1]) || is_letter(words_[2][0])))
      must_be_molecular_ = true;
    if (may_be_molecular_ && must_be_molecular_) return;
    if (must_be_molecular_ || !is_type(words_[style.type]))
      reader_.fail(
          "the columns do not fit the atom style, or the type is not one of the header's; name the "
          "style, as in 'Atoms # full'");
    atoms_.labels.push_back(
        lammps_label(words_[style.type],
                     style.molecule > 0 ? reader_.integer(words_[1], "the molecule") : 0, id));
    if (style.charge == 0) return;
    atoms_.charges.push_back(scales_.charge *
                             read_decimal(reader_, words_[style.charge], "the charge"));
    check_charge(reader_, atoms_.charges.back());
  }

  // A comment often names the type, which tells the element of a united atom.
  void add_mass() {
    AtomLabel named;
    named.name = ShortName(comment_.substr(0, comment_.find_first_of(" \t")));
    const double mass = reader_.real(words_[1], "the mass");
    elements_[std::string(words_[0])] = element_from_mass_or_name(mass, named);
    has_real_masses_ = has_real_masses_ || mass != 1;
  }

  void name_types() {
    for (AtomLabel& label : atoms_.labels) {
      auto element = elements_.find(label.name.view());
      if (const auto named = type_labels_.find(label.name.view()); named != type_labels_.end())
        label.name = ShortName(named->second);
      if (element == elements_.end()) element = elements_.find(label.name.view());
      if (element != elements_.end() && has_real_masses_) label.atomic_number = element->second;
    }
  }

  Topology finish() {
    const std::string& file = reader_.name();
    if (atoms_.ids.empty())
      fail("{}: the LAMMPS data file has no count of atoms, or no Atoms section", file);
    if (atoms_claimed_ != std::ssize(atoms_.ids))
      fail("{}: the header claims {} atoms, but Atoms has {}", file, atoms_claimed_,
           atoms_.ids.size());
    if (bonds_claimed_ != std::ssize(bond_ids_))
      fail("{}: the header claims {} bonds, but Bonds has {}", file, bonds_claimed_,
           bond_ids_.size());
    if (may_be_molecular_ && !must_be_molecular_ && bonds_claimed_ == 0)
      fail(
          "{}: the third column of Atoms may be a charge or a type; write 'Atoms # charge' or "
          "'Atoms # molecular'",
          file);
    if (may_be_molecular_) {
      atoms_.labels = std::move(as_molecular_);
      atoms_.charges.clear();
    }
    for (const auto& [number, name] : type_labels_) {
      if (elements_.contains(number)) elements_.try_emplace(name, elements_[number]);
    }
    name_types();
    const std::vector<std::uint32_t> rows = rows_by_id(file, atoms_.ids);
    static_cast<Atoms&>(atoms_) = subset(atoms_, rows);
    atoms_.ids = values_at(atoms_.ids, rows);
    atoms_.has_masses = has_real_masses_;
    for (const auto& [first, second] : bond_ids_) {
      const auto a = index_of_id(atoms_.ids, first), b = index_of_id(atoms_.ids, second);
      if (!a || !b) fail("{}: a bond names atom {}, which is not there", file, a ? second : first);
      atoms_.bonds.push_back({*a, *b});
    }
    if (cell_.edges != Matrix3{}) {
      atoms_.stated = declared_cell(file, cell_, corner_, {true, true, true});
      atoms_.stated.kind = CellKind::simulation;
    }
    if (!atoms_.scales) check_lammps_density(file, atoms_.stated.cell, rows.size());
    return std::move(atoms_);
  }

  LineReader& reader_;
  std::vector<std::string_view> words_;
  std::string_view comment_;
  std::string section_;
  Scales scales_;
  std::int64_t atoms_claimed_ = 0, bonds_claimed_ = 0, types_ = 0;
  Cell cell_{};
  Vec3 corner_{};

  const AtomStyle* style_ = nullptr;
  // Six columns with no hint are read both ways, until a row rules one out.
  bool may_be_molecular_ = false, must_be_molecular_ = false;
  std::vector<AtomLabel> as_molecular_;

  Topology atoms_;
  std::vector<std::array<std::int64_t, 2>> bond_ids_;
  std::map<std::string, std::uint8_t, std::less<>> elements_;  // by type
  std::map<std::string, std::string, std::less<>> type_labels_;
  bool has_real_masses_ = false;
};

}  // namespace

Topology read_lammps_data(LineReader& reader) {
  return DataReader(reader).read();
}

}  // namespace darkfield
