// GROMACS's top and itp files.
#include <algorithm>
#include <map>

#include "base/elements.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/molecules/gromacs_system.hpp"
#include "io/molecules/readers.hpp"
#include "io/molecules/top_lines.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

class TopReader {
 public:
  GromacsSystem read(const Path& path, Observer& observer) {
    visit_top_lines(path, missing_,
                    [&](const LineReader& reader, Fields fields) { take(reader, fields); });
    const std::string file = path.string();
    if (system_.types.empty())
      fail("{}: has neither GROMACS's [ moleculetype ] nor Amber's %FLAG lines{}", file,
           missing_text());
    if (!lists_molecules_ && system_.types.size() > 1) {
      fail(
          "{}: the file has {} types of molecule, and no [ molecules ] to count them; give the "
          ".top file",
          file, system_.types.size());
    }
    if (!lists_molecules_) system_.blocks.push_back({0, 1});
    if (!missing_.empty()) {
      observer.warn(fmt::format("{}: cannot find {}; using the charges that the molecules state",
                                file, quote(missing_[0])));
    }
    return std::move(system_);
  }

 private:
  using Fields = std::span<const std::string_view>;

  struct AtomType {
    std::int64_t atomic_number = 0;
    double mass = 0, charge = 0;
  };

  std::string missing_text() const {
    if (missing_.empty()) return "";
    return fmt::format(
        "; {} was not found, so set GMXLIB to the folder that holds it, or give the .tpr file",
        quote(missing_.back()));
  }

  void take(const LineReader& reader, Fields fields) {
    if (fields[0].starts_with('[')) return begin_section(reader, fields);
    if (section_ == "atomtypes") {
      add_atom_type(reader, fields);
    } else if (section_ == "moleculetype") {
      indices_[std::string(fields[0])] = system_.types.size();
      system_.types.emplace_back().name = fields[0];
      section_ = "after the name";
    } else if (section_ == "after the name") {
      reader.fail("expected a section such as [ atoms ] after the molecule's name");
    } else if (section_ == "atoms") {
      add_atom(reader, fields);
    } else if (section_ == "molecules") {
      add_block(reader, fields);
    } else if (joins_) {
      add_bonds(reader, fields);
    }
  }

  void begin_section(const LineReader& reader, Fields fields) {
    std::string name;
    for (const std::string_view field : fields) name += lower(field);
    if (name.find(']') == std::string::npos) reader.fail("the section's name has no closing ]");
    name.erase(name.find(']'));
    std::erase_if(name, [](char c) { return c == '[' || c == '_' || c == '-'; });
    section_ = name;
    lists_molecules_ = lists_molecules_ || name == "molecules";
    between_molecules_ = between_molecules_ || name == "intermolecularinteractions";
    joins_ = is_among(name, "bonds constraints settles polarization") ||
             name.starts_with("virtualsites") || name.starts_with("dummies");
    if ((joins_ || name == "atoms") && system_.types.empty())
      reader.fail("this section of a GROMACS topology needs a [ moleculetype ] before it{}",
                  missing_text());
  }

  // The name, perhaps a bonded type, perhaps an atomic number, and then the mass, the charge and a
  // letter for the kind of particle.
  void add_atom_type(const LineReader& reader, Fields fields) {
    for (const std::size_t at : {5, 3, 4}) {
      if (at >= fields.size() || fields[at].size() != 1 || !is_letter(fields[at][0])) continue;
      atom_types_[std::string(fields[0])] = {at > 3 ? parse_integer(fields[at - 3]).value_or(0) : 0,
                                             reader.real(fields[at - 2], "the mass"),
                                             read_charge(reader, fields[at - 1])};
      return;
    }
    reader.fail("expected an atom type's name, [atomic number,] mass, charge and particle type");
  }

  void add_atom(const LineReader& reader, Fields fields) {
    MoleculeType& molecule = system_.types.back();
    AtomLabel label;
    if (fields.size() < 5 || !read_residue(fields[2], label))
      reader.fail(
          "expected number, type, residue number and name, atom name, charge group, charge, mass");
    if (reader.integer(fields[0], "the atom's number") != std::ssize(molecule.labels) + 1)
      reader.fail("expected atom {}; a molecule's atoms are numbered from 1, in order{}",
                  molecule.labels.size() + 1, missing_text());
    if (fields.size() > 5 && has_point(fields[5]))
      reader.fail("expected a charge group's number before the charge, not {}", quote(fields[5]));
    check_atom_count(reader, molecule.labels.size() + 1);
    label.residue_name = ShortName(fields[3]);
    label.name = ShortName(fields[4]);
    const auto found = atom_types_.find(fields[1]);
    const bool is_known = found != atom_types_.end();
    if (!is_known && fields.size() < 7)
      reader.fail("the atom has no charge, and no [ atomtypes ] has {}{}", quote(fields[1]),
                  missing_text());
    const AtomType type = is_known ? found->second : AtomType();
    const double mass = fields.size() > 7 ? reader.real(fields[7], "the mass") : type.mass;
    label.atomic_number = is_known || fields.size() > 7
                              ? gromacs_element(type.atomic_number, mass, label)
                              : guess_element(label);
    molecule.charges.push_back(fields.size() > 6 ? read_charge(reader, fields[6]) : type.charge);
    molecule.labels.push_back(label);
  }

  void add_bonds(const LineReader& reader, Fields fields) {
    MoleculeType& molecule = system_.types.back();
    const auto atom = [&](std::size_t field, std::int64_t offset = 0) {
      if (field >= fields.size()) reader.fail("too few atoms for [ {} ]", section_);
      const std::int64_t number = reader.integer(fields[field], "an atom's number");
      const std::size_t atoms = between_molecules_ ? limits::kAtoms : molecule.labels.size();
      if (number < 1 || number > static_cast<std::int64_t>(atoms) - offset)
        reader.fail("the line names atom {}, but there are {}", number, atoms);
      return static_cast<std::uint32_t>(number + offset - 1);
    };
    std::vector<Bond>& links = between_molecules_ ? system_.links : molecule.links;
    std::vector<Bond>& bonds = between_molecules_ ? system_.links : molecule.bonds;
    const std::string_view function = fields.size() > 2 ? fields[2] : "1";
    if (section_ == "settles") {
      for (const int hydrogen : {1, 2}) bonds.push_back({atom(0), atom(0, hydrogen)});
    } else if (section_ == "constraints") {
      (function == "1" ? bonds : links).push_back({atom(0), atom(1)});
    } else if (section_ != "bonds") {
      links.push_back({atom(0), atom(section_.ends_with("sn") ? 2 : 1)});
    } else if (is_among(function, "1 2 3 4 5 7 8")) {
      bonds.push_back({atom(0), atom(1)});
    } else if (function == "6" && fields.size() > 3 &&
               parse_real(fields[3]).value_or(1) <= kLongestLink) {
      links.push_back({atom(0), atom(1)});
    }
  }

  // A name may differ in case, if no other is nearer.
  void add_block(const LineReader& reader, Fields fields) {
    if (fields.size() < 2) reader.fail("expected a molecule's name and count");
    auto found = indices_.find(fields[0]);
    if (found == indices_.end()) {
      found = std::ranges::find_if(
          indices_, [&](const auto& known) { return lower(known.first) == lower(fields[0]); });
    }
    if (found == indices_.end())
      reader.fail("no [ moleculetype ] is called {}{}", quote(fields[0]), missing_text());
    const std::int64_t count = reader.integer(fields[1], "the count of molecules");
    if (count < 0) reader.fail("the count of molecules is negative");
    check_atom_count(reader, count);
    system_.blocks.push_back({found->second, static_cast<std::size_t>(count)});
  }

  GromacsSystem system_;
  std::map<std::string, AtomType, std::less<>> atom_types_;
  std::map<std::string, std::size_t, std::less<>> indices_;  // of the types of molecule
  std::vector<std::string> missing_;
  std::string section_;
  bool joins_ = false;  // whether the section has bonds or links
  bool lists_molecules_ = false, between_molecules_ = false;
};

}  // namespace

GromacsSystem read_top_system(const Path& path, Observer& observer) {
  return TopReader().read(path, observer);
}

}  // namespace darkfield
