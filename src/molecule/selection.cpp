#include "molecule/selection.hpp"

#include <algorithm>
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

using Mask = Selection::Mask;
using Term = Selection::Term;
using Test = std::function<bool(const AtomLabel&)>;

constexpr int kDeepest = 100;

const std::vector<std::string>& keywords() {
  static const std::vector<std::string> kAll{
      "all",     "protein", "nucleic", "water",   "ions",    "lipid", "backbone", "hydrogen",
      "chain",   "segment", "segid",   "segname", "resname", "resid", "index",    "name",
      "element", "within",  "same",    "and",     "or",      "not"};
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
  return is_ion(residue_called(name));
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

struct NumberRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  char insertion_code = '\0';  // any, if none is given

  bool has(const AtomLabel& label) const {
    return label.residue >= first && label.residue <= last &&
           (insertion_code == '\0' || insertion_code == label.insertion_code);
  }
};

// A recursive-descent parser. "not" binds tightest, then "and", then "or". "within" and "same" take
// all that follows them, as in VMD and MDAnalysis.
class Selector {
 public:
  Selector(std::string_view expression, const Structure& structure,
           std::span<const std::uint32_t> numbers)
      : expression_(expression),
        structure_(structure),
        labels_(structure.labels()),
        numbers_(numbers) {
    split_expression();
  }

  Term run() {
    Term root = any_of(0);
    if (next_ < words_.size()) refuse_next();
    // The caller has the better message for a selection that is empty.
    if (!doubt_.empty() && !is_empty(root)) refuse("{}", doubt_);
    return root;
  }

  std::vector<Mask> masks_of_values() {
    std::vector<Mask> masks;
    const std::vector<Word> words = std::move(words_);
    const Word* keyword = nullptr;
    for (const Word& word : words) {
      if (std::ranges::count(keywords(), word.key) > 0 || is_among(word.key, "( )")) {
        const bool has_values =
            is_among(word.key, "chain segment segid segname resname resid index name element");
        keyword = has_values ? &word : nullptr;
      } else if (keyword != nullptr) {
        words_ = {*keyword, word};
        next_ = 0;
        try {
          masks.push_back(term(0).mask);
        } catch (const Error&) {
          continue;  // such as the "to" of a range
        }
      }
    }
    return masks;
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

  static bool is_empty(const Term& term) {
    return term.type == Term::Type::fixed && std::ranges::count(term.mask, true) == 0;
  }

  Term applied(Term::Type type, Term part, double reach = 0) const {
    Term whole{.type = type, .reach = reach};
    whole.parts.push_back(std::move(part));
    return Selection::simplified(std::move(whole), structure_);
  }

  Term joined(Term::Type type, Term first, Term second) const {
    Term whole{type};
    if (first.type == type) {
      whole = std::move(first);
    } else {
      whole.parts.push_back(std::move(first));
    }
    whole.parts.push_back(std::move(second));
    return Selection::simplified(std::move(whole), structure_);
  }

  Term any_of(int depth) {
    Term found = all_of(depth);
    while (take("or")) found = joined(Term::Type::any_of, std::move(found), all_of(depth));
    return found;
  }

  Term all_of(int depth) {
    Term found = term(depth);
    while (take("and")) found = joined(Term::Type::all_of, std::move(found), term(depth));
    return found;
  }

  Term term(int depth) {
    if (depth > kDeepest) refuse("it nests more than {} deep", kDeepest);
    if (words_.empty()) refuse("it is empty; write 'all' for every atom");
    if (next_ == words_.size()) refuse("something must follow {}", quote(words_.back().text));
    if (take("not")) {
      negated_ = !negated_;
      Term part = term(depth + 1);
      negated_ = !negated_;
      return applied(Term::Type::negation, std::move(part));
    }
    if (take("(")) {
      Term found = any_of(depth + 1);
      if (next_ == words_.size()) refuse("a '(' is not closed");
      if (!take(")")) refuse_next();
      return found;
    }
    if (take("within")) return within(depth);
    if (take("same")) {
      if (!take("residue") || !take("as")) refuse("write 'same residue as', and then a selection");
      return applied(Term::Type::same_residue, any_of(depth + 1));
    }
    if (take("index")) return {.mask = index_mask()};
    Mask mask(structure_.size(), true);
    if (take("all")) return {.mask = std::move(mask)};
    const Word& word = words_[next_++];
    const Test test = test_for(word);
    if (labels_.empty()) {
      refuse("{} needs the atoms' names, and their file has none", quote(word.text));
    }
    std::transform(labels_.begin(), labels_.end(), mask.begin(), test);
    return {.mask = std::move(mask)};
  }

  Term within(int depth) {
    const std::optional<double> reach =
        next_ < words_.size() ? parse_real(words_[next_++].text) : std::nullopt;
    if (!reach || *reach < 0 || !take("of"))
      refuse("write 'within', a distance in Å, 'of' and a selection, as in 'within 5 of protein'");
    const std::size_t first = next_;
    Term centres = any_of(depth + 1);
    const auto is_and = [](const Word& word) { return word.key == "and"; };
    if (is_empty(centres) && doubt_.empty() &&
        std::ranges::any_of(std::span(words_).subspan(first, next_ - first), is_and)) {
      refuse(
          "'within' measures from all that follows 'of', which is no atom; put it in parentheses, "
          "as in '(within 5 of protein) and water'");
    }
    return applied(Term::Type::within, std::move(centres), *reach);
  }

  Test test_for(const Word& word) {
    const std::string& key = word.key;
    if (key == "protein") return kind_test(ResidueKind::protein);
    if (key == "nucleic") return kind_test(ResidueKind::nucleic);
    if (key == "water") return kind_test(ResidueKind::water);
    if (key == "ions" || key == "ion") return kind_test(ResidueKind::ion);
    if (key == "lipid" || key == "lipids") return kind_test(ResidueKind::lipid);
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
    for (const auto& [theirs, ours] : {std::pair{"around", "within 5 of protein"},
                                       {"exwithin", "within 5 of protein"},
                                       {"pbwithin", "within 5 of protein"},
                                       {"byres", "same residue as"},
                                       {"noh", "not hydrogen"},
                                       {"solvent", "water or ions"}}) {
      if (key == theirs) refuse("unknown word {}; write it as in '{}'", quote(word.text), ours);
    }
    const std::string hint = suggestion(word.text, keywords());
    refuse("unknown word {}{}", quote(word.text),
           hint.empty() ? "; the keywords are " + join(keywords(), ", ") : hint);
  }

  // `label` must be an element of `labels_`.
  ResidueKind kind_of(const AtomLabel& label) const {
    return structure_.kinds()[&label - labels_.data()];
  }

  Test kind_test(ResidueKind kind) {
    return [this, kind](const AtomLabel& label) { return kind_of(label) == kind; };
  }

  bool is_a_name(std::string_view word) const {
    const ShortName name(upper(word));
    return std::ranges::any_of(labels_, [&](const AtomLabel& label) {
      return same_name(label.segment, name) || same_name(label.residue_name, name);
    });
  }

  // The words up to the next keyword. The first, or a name that the file has, may be spelled like
  // one, as in "segid WATER IONS".
  std::vector<std::string_view> values() {
    const std::string_view keyword = words_[next_ - 1].text;
    std::vector<std::string_view> found;
    for (; next_ < words_.size(); ++next_) {
      if (at("and") || at("or") || at("not") || at("(") || at(")")) break;
      if (!found.empty() && std::ranges::count(keywords(), words_[next_].key) > 0 &&
          !is_a_name(words_[next_].text))
        break;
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
    for (const AtomLabel& label : labels_) names.insert((label.*field).view());
    std::vector<std::string> unmatched, others;
    for (const std::string& pattern : patterns) {
      bool used = false;
      // A segment that is a file's name has been cut, at either end.
      const bool may_be_cut = field == &AtomLabel::segment;
      for (const std::string_view name : names) {
        const ShortName whole(spelled(name));
        const bool is_cut =
            may_be_cut && (whole == ShortName(pattern) || whole == ShortName::from_end(pattern));
        if (!is_cut && !matches(pattern, spelled(name))) continue;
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

  // "5", "10:20" or "-5--1", and for a residue "52A".
  NumberRange number_range(std::string_view text, bool of_residues) const {
    const std::size_t cut = text.find_first_of(":-", 1);
    const bool single = cut == std::string_view::npos;
    const bool coded = of_residues && single && !text.empty() && is_letter(text.back());
    const auto first = parse_integer(text.substr(0, coded ? text.size() - 1 : cut));
    const auto last = single ? first : parse_integer(text.substr(cut + 1));
    if (!first || !last || (!of_residues && *first < 0)) {
      refuse("{} is not {} or a range such as 10:20", quote(text),
             of_residues ? "a residue number" : "an index from 0");
    }
    if (*last < *first) refuse("the range {} runs backwards", quote(text));
    return {*first, *last, coded ? upper(text).back() : '\0'};
  }

  // The values, with "10 to 20" as "10:20".
  std::vector<std::string> range_texts() {
    const std::vector<std::string_view> words = values();
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::string& text = texts.emplace_back(words[i]);
      if (i + 2 < words.size() &&
          (lower(words[i + 1]) == "to" || words[i + 1] == ":" || words[i + 1] == "-")) {
        i += 2;
        text.append(":").append(words[i]);
      }
    }
    return texts;
  }

  Test residue_test() {
    std::vector<NumberRange> ranges;
    for (const std::string& text : range_texts()) {
      const NumberRange& range = ranges.emplace_back(number_range(text, true));
      const auto in_range = [&](const AtomLabel& label) { return range.has(label); };
      if (doubt_.empty() && std::ranges::none_of(labels_, in_range))
        doubt_ = "no residue has the number " + quote(text);
    }
    return [=](const AtomLabel& label) {
      return std::ranges::any_of(ranges, [&](const NumberRange& one) { return one.has(label); });
    };
  }

  Mask index_mask() {
    Mask mask(structure_.size());
    const auto place_of = [&](std::int64_t index) -> std::int64_t {
      if (numbers_.empty()) return std::min(index, std::ssize(mask));
      return std::ranges::lower_bound(numbers_, index) - numbers_.begin();
    };
    for (const std::string& text : range_texts()) {
      const NumberRange range = number_range(text, false);
      const std::int64_t begin = place_of(range.first);
      const std::int64_t end = place_of(std::min<std::int64_t>(range.last, UINT32_MAX) + 1);
      if (begin < end) {
        std::fill(mask.begin() + begin, mask.begin() + end, true);
      } else if (doubt_.empty()) {
        doubt_ = "no atom has the index " + quote(text) + "; they count from 0";
      }
    }
    return mask;
  }

  std::string_view expression_;
  const Structure& structure_;
  std::span<const AtomLabel> labels_;
  std::span<const std::uint32_t> numbers_;
  bool negated_ = false;  // the term being read is under an odd number of "not"
  std::string doubt_;     // the message for the first value that looks mistyped
  std::vector<Word> words_;
  std::size_t next_ = 0;
};

}  // namespace

Selection::Selection(std::string_view expression, const Structure& structure,
                     std::span<const std::uint32_t> numbers)
    : structure_(structure), root_(Selector(expression, structure, numbers).run()) {}

std::vector<Mask> masks_of_values(std::string_view expression, const Structure& structure,
                                  std::span<const std::uint32_t> numbers) {
  return Selector(expression, structure, numbers).masks_of_values();
}

}  // namespace darkfield
