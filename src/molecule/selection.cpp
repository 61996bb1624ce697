#include "molecule/selection.hpp"

#include <bitset>
#include <functional>
#include <set>

#include "base/elements.hpp"
#include "base/error.hpp"
#include "base/labels.hpp"
#include "base/text.hpp"
#include "molecule/residues.hpp"

namespace darkfield {
namespace {

using Mask = std::vector<bool>;
using Test = std::function<bool(const AtomLabel&)>;

constexpr int kDeepest = 100;

const std::vector<std::string>& keywords() {
  static const std::vector<std::string> kAll{
      "all",     "protein", "nucleic", "water", "backbone", "hydrogen", "chain", "segment", "segid",
      "segname", "resname", "resid",   "name",  "element",  "and",      "or",    "not"};
  return kAll;
}

// Glob matching: * stands for any text and ? for one character.
bool matches(std::string_view pattern, std::string_view text) {
  std::size_t p = 0, t = 0, star = std::string_view::npos, resume = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool is_backbone_hydrogen(const AtomLabel& label, ResidueKind kind) {
  if (label.atomic_number != kHydrogen) return false;
  const std::string name = plain_atom_name(label);
  if (kind == ResidueKind::protein)
    return is_among(name, "H HN H1 H2 H3 HT1 HT2 HT3 HN1 HN2 1H 2H 3H HA HA1 HA2 HA3 1HA 2HA");
  return kind == ResidueKind::nucleic &&
         is_among(name, "H3' H4' H5' H5'' H5\" H5'1 H5'2 1H5' 2H5' H5T H3T HO5' HO3'");
}

bool is_backbone(const AtomLabel& label, ResidueKind kind) {
  const std::string name = plain_atom_name(label);
  if (kind == ResidueKind::protein) return is_among(name, "N CA C O");
  return kind == ResidueKind::nucleic && is_among(name, "P OP1 OP2 O1P O2P O5' C5' C4' C3' O3'");
}

AtomLabel residue_called(std::string_view name) {
  return {{}, ShortName(name), {}, {}};
}

bool is_ion_name(std::string_view name) {
  return is_among(name.substr(0, name.find_first_of("+-2")),
                  "NA K CL MG CA ZN LI RB CS BR SOD POT CLA CAL LIT CES ION");
}

// A message if an unmatched residue name looks mistyped, or "". One selection may serve many files,
// so a name that is merely absent is no mistake. `others` are the file's names that no pattern
// matched.
std::string doubt_about_residues(std::span<const std::string> unmatched, bool any_matched,
                                 std::span<const std::string> others) {
  const auto is_water_name = [](std::string_view name) { return is_water(residue_called(name)); };
  const auto is_histidine = [](std::string_view name) {
    return is_among(name, "HID HIE HIP HSD HSE HSP");
  };
  for (const std::string& name : unmatched) {
    const auto instead = [&](const auto& is_like) {
      const auto found = std::ranges::find_if(others, is_like);
      return found == others.end() ? "" : "; the file has " + quote(*found);
    };
    std::string hint;
    if (is_water_name(name) || is_ion_name(name)) {
      if (!any_matched) hint = is_ion_name(name) ? instead(is_ion_name) : instead(is_water_name);
    } else if (name == "HIS") {
      hint = instead(is_histidine);
    } else if (!is_protein(residue_called(name)) && !is_nucleic(residue_called(name))) {
      hint = suggestion(name, others);
    }
    if (!hint.empty()) return "no residue is called " + quote(name) + hint;
  }
  return "";
}

struct Word {
  std::string_view text;
  std::string key;  // in lower case; empty if the word was in quotes
};

struct ResidueRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  char insertion_code = '\0';  // any, if none is given

  bool has(const AtomLabel& label) const {
    return label.residue >= first && label.residue <= last &&
           (insertion_code == '\0' || insertion_code == label.insertion_code);
  }
};

// A recursive-descent parser that evaluates as it goes: "not" binds tightest, then "and", then
// "or".
class Selector {
 public:
  Selector(std::string_view expression, const Atoms& atoms, std::span<const Bond> bonds)
      : expression_(expression), atoms_(atoms), bonds_(bonds) {
    split_expression();
  }

  Mask run() {
    Mask mask = any_of(0);
    if (next_ < words_.size()) refuse_next();
    // The caller has the better message for a selection that is empty.
    if (!doubt_.empty() && std::ranges::count(mask, true) > 0) refuse("{}", doubt_);
    return mask;
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail("in the selection {}: {}", quote(expression_),
         fmt::format(format, std::forward<Args>(args)...));
  }

  [[noreturn]] void refuse_next() const {
    if (at(")")) refuse("')' has no '(' before it");
    const std::string_view word = words_[next_].text;
    const std::array<std::string, 2> operators{"and", "or"};
    refuse("expected 'and' or 'or' before {}{}", quote(word), suggestion(word, operators));
  }

  void split_expression() {
    constexpr std::string_view kBreaks = " \t\r\n,()";
    for (std::string_view rest = expression_; !rest.empty();) {
      std::size_t length = 1;
      if (rest[0] == '"' || rest[0] == '\'') {
        length = rest.find(rest[0], 1) + 1;
        if (length == 0) refuse("a quote is not closed");
        words_.push_back({rest.substr(1, length - 2), ""});
      } else if (!is_blank(rest[0]) && rest[0] != ',') {
        length = std::clamp<std::size_t>(rest.find_first_of(kBreaks), 1, rest.size());
        words_.push_back({rest.substr(0, length), lower(rest.substr(0, length))});
      }
      rest.remove_prefix(length);
    }
  }

  bool at(std::string_view key) const { return next_ < words_.size() && words_[next_].key == key; }

  bool take(std::string_view key) {
    if (!at(key)) return false;
    ++next_;
    return true;
  }

  Mask any_of(int depth) {
    Mask mask = all_of(depth);
    while (take("or")) {
      const Mask other = all_of(depth);
      std::transform(mask.begin(), mask.end(), other.begin(), mask.begin(), std::logical_or<>());
    }
    return mask;
  }

  Mask all_of(int depth) {
    Mask mask = term(depth);
    while (take("and")) {
      const Mask other = term(depth);
      std::transform(mask.begin(), mask.end(), other.begin(), mask.begin(), std::logical_and<>());
    }
    return mask;
  }

  Mask term(int depth) {
    if (depth > kDeepest) refuse("it nests more than {} deep", kDeepest);
    if (words_.empty()) refuse("it is empty; write 'all' for every atom");
    if (next_ == words_.size()) refuse("something must follow {}", quote(words_.back().text));
    if (take("not")) {
      negated_ = !negated_;
      Mask mask = term(depth + 1);
      negated_ = !negated_;
      mask.flip();
      return mask;
    }
    if (take("(")) {
      Mask mask = any_of(depth + 1);
      if (next_ == words_.size()) refuse("a '(' is not closed");
      if (!take(")")) refuse_next();
      return mask;
    }
    Mask mask(atoms_.size(), true);
    if (take("all")) return mask;
    const Word& word = words_[next_++];
    const Test test = test_for(word);
    if (atoms_.labels.empty()) {
      refuse("{} needs the atoms' names, and their file has none", quote(word.text));
    }
    std::transform(atoms_.labels.begin(), atoms_.labels.end(), mask.begin(), test);
    return mask;
  }

  Test test_for(const Word& word) {
    const std::string& key = word.key;
    if (key == "protein") return kind_test(ResidueKind::protein);
    if (key == "nucleic") return kind_test(ResidueKind::nucleic);
    if (key == "water") return kind_test(ResidueKind::water);
    // Backbone atoms absorb their hydrogens' charges, so "not backbone" must not count them again.
    if (key == "backbone") {
      return [this](const AtomLabel& label) {
        return is_backbone(label, kind_of(label)) ||
               (negated_ && is_backbone_hydrogen(label, kind_of(label)));
      };
    }
    if (key == "hydrogen")
      return [](const AtomLabel& label) { return label.atomic_number == kHydrogen; };
    if (key == "chain") return name_test(&AtomLabel::chain);
    if (key == "segment" || key == "segid" || key == "segname")
      return name_test(&AtomLabel::segment);
    if (key == "resname") return name_test(&AtomLabel::residue_name);
    if (key == "name") return name_test(&AtomLabel::name);
    if (key == "resid") return residue_test();
    if (key == "element") return element_test();
    if (key == "and" || key == "or" || key == ")")
      refuse("expected a keyword before {}", quote(word.text));
    const std::string hint = suggestion(word.text, keywords());
    refuse("unknown word {}{}", quote(word.text),
           hint.empty() ? "; the keywords are " + join(keywords(), ", ") : hint);
  }

  // `label` must be an element of atoms_.labels.
  ResidueKind kind_of(const AtomLabel& label) {
    if (kinds_.empty()) kinds_ = residue_kinds(atoms_, bonds_);
    return kinds_[&label - atoms_.labels.data()];
  }

  Test kind_test(ResidueKind kind) {
    return [this, kind](const AtomLabel& label) { return kind_of(label) == kind; };
  }

  // The words up to the next keyword. The first may be spelled like one, as in "segid WATER".
  std::vector<std::string_view> values() {
    const std::string_view keyword = words_[next_ - 1].text;
    std::vector<std::string_view> found;
    for (; next_ < words_.size(); ++next_) {
      if (at("and") || at("or") || at("not") || at("(") || at(")")) break;
      if (!found.empty() && std::ranges::count(keywords(), words_[next_].key) > 0) break;
      found.push_back(words_[next_].text);
    }
    if (found.empty()) refuse("{} needs at least one value", quote(keyword));
    return found;
  }

  // Only chain names are case-sensitive, as large structures have both a chain A and a chain a.
  Test name_test(ShortName AtomLabel::*field) {
    const auto spelled = [exact = field == &AtomLabel::chain](std::string_view text) {
      return exact ? std::string(text) : upper(text);
    };
    const std::string keyword = words_[next_ - 1].key;
    std::vector<std::string> patterns;
    for (const std::string_view value : values()) patterns.push_back(spelled(value));
    std::set<std::string_view> names, matched;
    for (const AtomLabel& label : atoms_.labels) names.insert((label.*field).view());
    std::vector<std::string> unmatched, others;
    for (const std::string& pattern : patterns) {
      bool used = false;
      for (const std::string_view name : names) {
        if (!matches(pattern, spelled(name))) continue;
        matched.insert(name);
        used = true;
      }
      if (!used && pattern.find_first_of("*?") == std::string::npos) unmatched.push_back(pattern);
    }
    for (const std::string_view name : names) {
      if (!matched.contains(name) && !name.empty()) others.push_back(spelled(name));
    }
    if (doubt_.empty() && !unmatched.empty()) {
      if (field == &AtomLabel::residue_name) {
        doubt_ = doubt_about_residues(unmatched, !matched.empty(), others);
      } else if (field != &AtomLabel::name && matched.empty() && others.empty()) {
        doubt_ =
            fmt::format("no atom has the {0} {1}, or any other {0}", keyword, quote(unmatched[0]));
      } else if (std::ranges::count(others, upper(unmatched[0]), upper) > 0) {
        doubt_ =
            fmt::format("no atom has the {} {}; its case counts", keyword, quote(unmatched[0]));
      } else if (field == &AtomLabel::segment) {
        // Sibling segments, such as PROB and PROA, are not misspellings of each other.
        const auto stem = [](const std::string& name) { return name.substr(0, name.size() - 1); };
        std::erase_if(others, [&](const std::string& name) {
          return stem(name) == stem(unmatched[0]) || !is_near_miss(unmatched[0], name);
        });
        if (!others.empty())
          doubt_ = fmt::format("no atom has the {} {}; did you mean {}?", keyword,
                               quote(unmatched[0]), quote(others[0]));
      }
    }
    return [=](const AtomLabel& label) { return matched.contains((label.*field).view()); };
  }

  Test element_test() {
    std::bitset<256> wanted;
    for (const std::string_view value : values()) {
      const std::uint8_t number = element_from_symbol(value);
      if (number == 0) refuse("{} is not the symbol of an element", quote(value));
      wanted.set(number);
    }
    return [=](const AtomLabel& label) { return wanted[label.atomic_number]; };
  }

  // "5", "52A", "10:20" or "-5--1".
  ResidueRange residue_range(std::string_view text) const {
    const std::size_t cut = text.find_first_of(":-", 1);
    const bool single = cut == std::string_view::npos;
    const bool coded = single && !text.empty() && is_letter(text.back());
    const auto first = parse_integer(text.substr(0, coded ? text.size() - 1 : cut));
    const auto last = single ? first : parse_integer(text.substr(cut + 1));
    if (!first || !last) refuse("{} is not a residue number or a range such as 10:20", quote(text));
    if (*last < *first) refuse("the range {} runs backwards", quote(text));
    return {*first, *last, coded ? upper(text).back() : '\0'};
  }

  Test residue_test() {
    const std::vector<std::string_view> words = values();
    std::vector<ResidueRange> ranges;
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::string text(words[i]);
      if (i + 2 < words.size() &&
          (lower(words[i + 1]) == "to" || words[i + 1] == ":" || words[i + 1] == "-")) {
        i += 2;
        text.append(":").append(words[i]);
      }
      const ResidueRange& range = ranges.emplace_back(residue_range(text));
      const auto in_range = [&](const AtomLabel& label) { return range.has(label); };
      if (doubt_.empty() && std::ranges::none_of(atoms_.labels, in_range))
        doubt_ = "no residue has the number " + quote(text);
    }
    return [=](const AtomLabel& label) {
      return std::ranges::any_of(ranges, [&](const ResidueRange& one) { return one.has(label); });
    };
  }

  std::string_view expression_;
  const Atoms& atoms_;
  std::span<const Bond> bonds_;
  std::vector<ResidueKind> kinds_;  // of each atom, once a keyword needs them
  bool negated_ = false;            // the term being read is under an odd number of "not"
  std::string doubt_;               // the message for the first value that looks mistyped
  std::vector<Word> words_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<std::uint32_t> select_atoms(std::string_view expression, const Atoms& atoms,
                                        std::span<const Bond> bonds) {
  const Mask mask = Selector(expression, atoms, bonds).run();
  std::vector<std::uint32_t> indices;
  for (std::uint32_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) indices.push_back(i);
  }
  return indices;
}

}  // namespace darkfield
