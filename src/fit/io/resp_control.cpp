#include "fit/io/resp_control.hpp"

#include <algorithm>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/number_text.hpp"

namespace darkfield {
namespace {

using Atom = RespControl::Atom;

// Leaves in `rest` what follows &cntrl on its line.
bool find_namelist(LineReader& reader, std::string& rest) {
  constexpr int kMostTitles = 50;
  std::string_view line;
  for (int i = 0; i < kMostTitles && reader.next(line); ++i) {
    rest = lower(trim(line));
    if (!rest.starts_with("&cntrl") && !rest.starts_with("$cntrl")) continue;
    rest.erase(0, std::string_view("&cntrl").size());
    return true;
  }
  return false;
}

class ControlReader {
 public:
  explicit ControlReader(LineReader& reader) : reader_(reader) { control_.file = reader.name(); }

  RespControl read() {
    read_namelist();
    while (control_.molecules.size() < molecules_) read_molecule();
    if (molecules_ > 1) {
      read_sums(0);
      read_equal_atoms();
    }
    for (const RespControl::Sum& sum : control_.sums) {
      for (const Atom& atom : sum.atoms) check(atom, sum.line);
    }
    return std::move(control_);
  }

 private:
  void read_namelist() {
    std::string text;
    if (!find_namelist(reader_, text))
      fail("{}: no &cntrl line, so this is not a control file of resp", reader_.name());
    std::vector<std::string_view> words;
    for (std::string_view line;; text = lower(line)) {
      text = text.substr(0, text.find('!'));
      const std::size_t end = text.find_first_of("&$/");
      text = text.substr(0, end);
      std::ranges::replace(text, ',', ' ');
      std::ranges::replace(text, '=', ' ');
      split_words(text, words);
      if (words.size() % 2 != 0) reader_.fail("expected KEY = VALUE, or &end");
      for (std::size_t i = 0; i < words.size(); i += 2) set(words[i], words[i + 1]);
      if (end != std::string::npos) return;
      if (!reader_.next(line)) reader_.fail("the file ends before the &end of &cntrl");
    }
  }

  void set(std::string_view key, std::string_view value) {
    const auto whole = [&](std::int64_t least, std::int64_t most) {
      const std::int64_t number = reader_.integer(value, key);
      if (number < least || number > most)
        reader_.fail("{} must be from {} to {}, not {}", key, least, most, number);
      return number;
    };
    if (key == "qwt") {
      control_.strength = reader_.real(value, key);
      if (control_.strength < 0 || control_.strength > 1e6)
        reader_.fail("qwt must be from 0 to 1e6");
    } else if (key == "nmol") {
      molecules_ = std::max<std::int64_t>(whole(0, 99'999), 1);
    } else if (key == "ihfree") {
      control_.hydrogens_free = whole(0, 1) == 1;
    } else if (key == "irstrnt") {
      control_.restraint = static_cast<RespControl::Restraint>(whole(0, 2));
    } else if (key == "iqopt") {
      control_.start = static_cast<RespControl::Start>(std::max<std::int64_t>(whole(0, 3) - 1, 0));
    } else if (is_among(key, "inopt iunits iwmod ipol ipermdip")) {
      if (reader_.integer(value, key) != 0)
        reader_.fail("{} = {} is a feature of resp that Darkfield lacks", key, value);
    } else if (!is_among(
                   key,
                   "ioutopt ich iuniq ialg rcond ireornt iquad igdm exc12 exc13 pwt virtual")) {
      const std::vector<std::string> known{"qwt", "nmol", "ihfree", "irstrnt", "iqopt", "ioutopt"};
      reader_.fail("&cntrl has no key {}{}", quote(key), suggestion(key, known));
    }
  }

  std::string_view line(std::string_view what) {
    std::string_view text;
    if (!reader_.next(text)) reader_.fail("the file ends before {}", what);
    return text;
  }

  // Users write remarks after a line's numbers. As in Fortran, a blank field is 0.
  std::int64_t take_integer(std::string_view& text, std::string_view what) const {
    const std::string_view word = take_number(text);
    return word.empty() ? 0 : reader_.integer(word, what);
  }

  void read_molecule() {
    const std::size_t number = control_.molecules.size();
    RespControl::Molecule& molecule = control_.molecules.emplace_back();
    const std::string name = fmt::format("molecule {}", number + 1);
    std::string_view text;
    while (text.empty()) text = trim(line("the weight of " + name));
    const double weight = reader_.real(take_number(text), "the weight of " + name);
    if (weight < 0 || weight > 1e6) reader_.fail("the weight must be from 0 to 1e6");
    if (molecules_ > 1) molecule.weight = weight;
    line("the title of " + name);

    text = line("the charge and the count of atoms of " + name);
    molecule.line = reader_.place().line;
    constexpr std::int64_t kNoTotal = -99;
    if (const auto total = take_integer(text, "the total charge"); total > kNoTotal)
      molecule.total_charge = total;
    const std::int64_t count = take_integer(text, "the count of atoms");
    if (count < 1) reader_.fail("expected the total charge and the count of atoms of {}", name);
    for (std::int64_t i = 1; i <= count; ++i) {
      const std::string atom = fmt::format("atom {} of {}", i, count);
      text = line(atom);
      if (trim(text).empty()) reader_.fail("expected {}, found a blank line", atom);
      const std::int64_t element = take_integer(text, "the atomic number");
      const std::int64_t vary = take_integer(text, "ivary");
      if (element < 0 || element > kElements) reader_.fail("{} is no atomic number", element);
      if (vary > count) reader_.fail("ivary is {}, but there are {}", vary, counted(count, "atom"));
      RespControl::Centre centre{std::uint8_t(element), vary < 0, {}, reader_.place().line};
      if (vary > 0 && vary != i) centre.follows = Atom{number, std::size_t(vary - 1)};
      molecule.centres.push_back(centre);
    }
    read_sums(number);
  }

  // Pairs of a molecule and an atom, eight to a line.
  std::vector<Atom> read_atoms(std::int64_t count) {
    constexpr int kPerLine = 8;
    std::vector<Atom> atoms;
    while (std::ssize(atoms) < count) {
      std::string_view text = trim(line("the end of a list of atoms"));
      if (text.empty()) reader_.fail("the list ends after {} of {} atoms", atoms.size(), count);
      for (int i = 0; i < kPerLine || (!text.empty() && is_digit(trim(text)[0])); ++i) {
        if (text.empty() || std::ssize(atoms) == count) break;
        const std::int64_t molecule = take_integer(text, "a molecule's number");
        const std::int64_t atom = take_integer(text, "an atom's number");
        if (molecule < 1 || atom < 1)
          reader_.fail("expected pairs of a molecule and an atom, from 1");
        atoms.push_back({std::size_t(molecule - 1), std::size_t(atom - 1)});
      }
    }
    return atoms;
  }

  // A blank line, a count of 0 or the end of the file ends a series of groups.
  std::int64_t group_size(std::string_view& text) {
    if (!reader_.next(text)) return 0;
    const std::int64_t count = take_integer(text, "the count of atoms in a group");
    if (count < 0) reader_.fail("the count of atoms in a group is negative");
    return count;
  }

  // Group sums. In those listed under a molecule, molecule 1 means that molecule.
  void read_sums(std::size_t under) {
    std::string_view text;
    while (const std::int64_t count = group_size(text)) {
      RespControl::Sum sum{{}, 0, reader_.place().line};
      const std::string_view word = take_number(text);
      if (!word.empty()) sum.charge = read_charge(reader_, word);
      if (sum.charge != 0 && !has_point(word))
        reader_.fail("write the charge {} with a decimal point; resp divides it by 100,000", word);
      sum.atoms = read_atoms(count);
      for (Atom& atom : sum.atoms) {
        if (atom.molecule == 0) atom.molecule = under;
      }
      control_.sums.push_back(std::move(sum));
    }
  }

  // Equivalences between molecules, which override the atoms' own ivary.
  void read_equal_atoms() {
    std::string_view text;
    while (const std::int64_t count = group_size(text)) {
      const std::vector<Atom> atoms = read_atoms(count);
      const long at = reader_.place().line;
      for (const Atom& atom : atoms) {
        check(atom, at);
        if (atom == atoms[0]) continue;
        RespControl::Centre& centre = control_.molecules[atom.molecule].centres[atom.index];
        centre = {centre.element, false, atoms[0], at};
      }
    }
  }

  void check(const Atom& atom, long at) const {
    if (atom.molecule < molecules_ && atom.index < control_.molecules[atom.molecule].centres.size())
      return;
    Place{control_.file, at}.fail("there is no atom {} of molecule {}", atom.index + 1,
                                  atom.molecule + 1);
  }

  LineReader& reader_;
  RespControl control_;
  std::size_t molecules_ = 1;
};

}  // namespace

bool is_resp_control(const Path& path) {
  const std::string extension = format_extension(path);
  if (extension == ".in" || extension.starts_with(".respin")) return true;
  try {
    LineReader reader(path);
    std::string rest;
    return find_namelist(reader, rest);
  } catch (const Error&) {
    return false;
  }
}

RespControl read_resp_control(LineReader& reader) {
  return ControlReader(reader).read();
}

}  // namespace darkfield
