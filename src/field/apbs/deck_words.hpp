// A deck as a stream of words, in which line breaks mean nothing.
#pragma once

#include <string>
#include <string_view>

#include "base/geometry.hpp"
#include "base/input_file.hpp"

namespace darkfield::apbs {

// As in APBS, blanks, commas, semicolons and equals signs separate words, # and % start a comment,
// and double quotes keep a word whole.
class DeckWords {
 public:
  explicit DeckWords(LineReader& reader) : reader_(reader) {}

  bool at_end();
  // The next word in lower case, without taking it; "" at the end.
  std::string peek();

  // These take the next word. An Error says that it was to be `what`.
  std::string word(std::string_view what);
  std::string keyword(std::string_view what);  // in lower case
  // One of the blank-separated `choices`.
  std::string choice(std::string_view what, std::string_view choices);
  double real(std::string_view what, double least, double most);
  std::size_t count(std::string_view what, std::size_t least, std::size_t most);
  // And these take three.
  Vec3 reals(std::string_view what, double least, double most);
  Size3 counts(std::string_view what, std::size_t least, std::size_t most);

  // Of the last word taken.
  const Place& place() const { return place_; }
  // For a word that is none of the blank-separated `known`, which are keywords of `statement`.
  [[noreturn]] void refuse_unknown(std::string_view word, std::string_view statement,
                                   std::string_view known) const;

 private:
  std::string_view front() const;

  LineReader& reader_;
  std::string line_;
  std::string_view rest_;
  Place place_{reader_.name(), 1};
  bool follows_comma_ = false;  // the last word taken does
};

}  // namespace darkfield::apbs
