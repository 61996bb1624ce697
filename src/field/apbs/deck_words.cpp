#include "field/apbs/deck_words.hpp"

#include "base/text.hpp"

namespace darkfield::apbs {
namespace {

constexpr std::string_view kSeparators = " \t\f\v,;=";
constexpr std::string_view kWordEnds = " \t\f\v,;=#%";

std::string suggestion_among(std::string_view word, std::string_view known) {
  std::vector<std::string_view> words;
  split_words(known, words);
  return suggestion(word, std::vector<std::string>(words.begin(), words.end()));
}

}  // namespace

bool DeckWords::at_end() {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // in text from a web page
  while (true) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSeparators), rest_.size()));
    if (!rest_.empty() && rest_[0] != '#' && rest_[0] != '%') return false;
    std::string_view line;
    rest_ = {};
    if (!reader_.next(line)) return true;
    line_ = line;
    for (std::size_t at = 0; (at = line_.find(kNoBreakSpace, at)) != std::string::npos;)
      line_.replace(at, kNoBreakSpace.size(), "  ");
    rest_ = line_;
  }
}

// With its quotes, if it has any.
std::string_view DeckWords::front() const {
  if (rest_[0] != '"') return rest_.substr(0, rest_.find_first_of(kWordEnds));
  const std::size_t close = rest_.find('"', 1);
  if (close == std::string_view::npos) reader_.fail("a quote is not closed");
  return rest_.substr(0, close + 1);
}

std::string DeckWords::peek() {
  return at_end() ? "" : lower(front());
}

std::string DeckWords::word(std::string_view what) {
  if (at_end()) place_.fail("the deck ends before {}", what);
  const std::string_view taken = front();
  place_ = reader_.place();
  follows_comma_ = taken.data() != line_.data() && taken.data()[-1] == ',';
  rest_.remove_prefix(taken.size());
  if (taken == "\"\"") place_.fail("expected {}, not empty quotes", what);
  return std::string(taken[0] == '"' ? taken.substr(1, taken.size() - 2) : taken);
}

std::string DeckWords::keyword(std::string_view what) {
  return lower(word(what));
}

std::string DeckWords::choice(std::string_view what, std::string_view choices) {
  std::string chosen = keyword(fmt::format("the value of {}", what));
  if (!is_among(chosen, choices))
    place_.fail("{} cannot be {}{}", what, quote(chosen), suggestion_among(chosen, choices));
  return chosen;
}

double DeckWords::real(std::string_view what, double least, double most) {
  const std::string text = word(fmt::format("the value of {}", what));
  const std::optional<double> value = parse_real(text);
  if (!value || *value < least || *value > most) {
    place_.fail("{} needs a number from {:g} to {:g}, not {}{}", what, least, most, quote(text),
                rest_.starts_with(',') && value ? "; write decimals with a point" : "");
  }
  return *value;
}

std::size_t DeckWords::count(std::string_view what, std::size_t least, std::size_t most) {
  const std::string text = word(fmt::format("the value of {}", what));
  const double value = parse_real(text).value_or(-1);
  if (value != std::floor(value) || value < double(least) || value > double(most))
    place_.fail("{} needs a whole number from {} to {}, not {}", what, least, most, quote(text));
  return static_cast<std::size_t>(value);
}

Vec3 DeckWords::reals(std::string_view what, double least, double most) {
  Vec3 values;
  for (double& value : values) value = real(fmt::format("each axis of {}", what), least, most);
  return values;
}

Size3 DeckWords::counts(std::string_view what, std::size_t least, std::size_t most) {
  Size3 values;
  for (std::size_t& value : values)
    value = count(fmt::format("each axis of {}", what), least, most);
  return values;
}

void DeckWords::refuse_unknown(std::string_view word, std::string_view statement,
                               std::string_view known) const {
  if (parse_real(word)) {
    place_.fail("the number {} is one too many{}", word,
                follows_comma_ ? "; write decimals with a point" : "");
  }
  place_.fail("{} is not a keyword of {}{}", quote(word), statement, suggestion_among(word, known));
}

}  // namespace darkfield::apbs
