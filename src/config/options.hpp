// Option tables. A section's table drives its parsing, range checks and help.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/cfg.hpp"

namespace darkfield {

// How well a key suits a file named on the command line.
enum class Claim { none, possible, certain };

enum class Purpose { running, training };

struct Option {
  enum class Type {
    text,
    choice,
    flag,
    integer,
    real,
    integers,  // one number for all three axes, or three
    reals,     // likewise
    file,
    files,
    ignored,  // changes no result of this command; a cfg may have it, the command line may not
    lacking,  // a darknet feature that is not implemented; refused unless set to off
  };

  std::string key;
  Type type = Type::text;
  std::string_view fallback = {};  // the default as it would be written; empty if there is none
  std::string_view help = {};
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices = {};
  Claim (*claim)(const Path&) = nullptr;
  bool for_all = false;  // a bare override sets it in every section that has it
  bool adds_up = false;  // repeated overrides are concatenated, with a blank between

  bool for_training = false;              // a layer's key that a run does not read
  bool updated_in_place = false;          // an output may replace the file that it names
  bool qualified = false;                 // an override must name its section
  bool is_saved = true;                   // in the cfg that training writes
  std::string_view advice = {};           // for an override of an ignored key
  std::string_view lacking_choices = {};  // unimplemented choices, separated by blanks

  bool names_files() const { return type == Type::file || type == Type::files; }
  // The allowed values in words, such as "a number from 1e-05 to 0.01".
  std::string allowed() const;
};

using OptionTable = std::vector<Option>;

// `table` with ignored and lacking keys after its own. Both lists are separated by blanks.
OptionTable with_keys_of_darknet(OptionTable table, std::string_view ignored,
                                 std::string_view lacking);

// The same keys, accepted with any value and never read.
OptionTable as_ignored(const OptionTable& table);

// Whether `word` is what other frameworks call `key`, as lr is for learning_rate.
bool is_other_name_for(std::string_view word, std::string_view key);

const Option* find_option(const OptionTable& table, std::string_view key);
std::vector<std::string> option_keys(const OptionTable& table);

// A section whose every entry has been checked against its table, which must outlive it.
class Options {
 public:
  Options(Section section, const OptionTable& table);

  // Whether the cfg or the command line sets the key, and whether the command line does.
  bool given(std::string_view key) const { return section_.find(key) != nullptr; }
  bool overridden(std::string_view key) const;
  // Throws "KEY has no effect WHEN" if the command line sets one of the blank-separated `keys`.
  void refuse_overrides(std::string_view keys, std::string_view when) const;
  // Where the key was set, or else where its section starts.
  const Place& place(std::string_view key = {}) const;

  std::string text(std::string_view key) const;
  std::size_t choice(std::string_view key) const;  // an index into the option's choices
  bool flag(std::string_view key) const;
  std::int64_t integer(std::string_view key) const { return static_cast<std::int64_t>(real(key)); }
  double real(std::string_view key) const { return numbers(key)[0]; }
  std::array<double, 3> triple(std::string_view key) const;
  // A text of numbers of at least 0, separated by commas.
  std::vector<double> list(std::string_view key) const;
  std::vector<Path> files(std::string_view key) const;
  Path file(std::string_view key) const { return files(key).at(0); }

 private:
  const Option& option(std::string_view key) const;
  std::vector<double> numbers(std::string_view key) const;
  [[noreturn]] void refuse(std::string_view key) const;
  void check(const Option& known) const;

  Section section_;
  const OptionTable* table_;
};

}  // namespace darkfield
