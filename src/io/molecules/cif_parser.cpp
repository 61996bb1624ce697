#include "io/molecules/cif_parser.hpp"

#include <cmath>
#include <gemmi/cif.hpp>
#include <gemmi/numb.hpp>
#include <stdexcept>

namespace darkfield {
namespace {

namespace pegtl = gemmi::cif::pegtl;
namespace rules = gemmi::cif::rules;

// The parser holds one value at a time, with the comments after it.
constexpr std::size_t kCifBufferBytes = std::size_t{64} << 20;

// Turns lines back into bytes, each line ending in LF.
class LineBytes {
 public:
  explicit LineBytes(const std::function<bool(std::string_view&)>& next_line)
      : next_line_(next_line) {}

  std::size_t operator()(char* into, std::size_t bytes) {
    std::size_t done = 0;
    while (done < bytes) {
      if (!in_line_ && !next_line_(rest_)) break;
      const std::size_t copied = rest_.copy(into + done, bytes - done);
      rest_.remove_prefix(copied);
      done += copied;
      in_line_ = done == bytes;
      if (!in_line_) into[done++] = '\n';
    }
    return done;
  }

 private:
  const std::function<bool(std::string_view&)>& next_line_;
  std::string_view rest_;
  bool in_line_ = false;
};

// Thrown to leave the parser, which has no other way to stop early.
struct Stop {
  std::optional<CifSyntaxError> error;
};

template <class Rule>
struct Control : pegtl::normal<Rule> {
  template <class Input>
  [[noreturn]] static void raise(const Input& in, CifVisitor& /*visitor*/) {
    const auto line = static_cast<long>(in.iterator().line);
    throw Stop{CifSyntaxError{line, gemmi::cif::error_message<Rule>()}};
  }
};

// gemmi's own actions would keep every value of the file as a string, without its line.
template <class Rule>
struct Action : pegtl::nothing<Rule> {};

template <>
struct Action<rules::str_loop> {
  static void apply0(CifVisitor& visitor) {
    if (!visitor.begin_loop()) throw Stop{};
  }
};

template <>
struct Action<rules::item_tag> {
  template <class Input>
  static void apply(const Input& in, CifVisitor& visitor) {
    if (!visitor.begin_pair({in.begin(), in.size()})) throw Stop{};
  }
};

template <>
struct Action<rules::loop_tag> {
  template <class Input>
  static void apply(const Input& in, CifVisitor& visitor) {
    visitor.loop_tag({in.begin(), in.size()});
  }
};

template <>
struct Action<rules::loop_value> {
  template <class Input>
  static void apply(const Input& in, CifVisitor& visitor) {
    visitor.value({in.begin(), in.size()}, static_cast<long>(in.iterator().line));
  }
};

template <>
struct Action<rules::item_value> : Action<rules::loop_value> {};

}  // namespace

std::optional<CifSyntaxError> parse_cif(const std::function<bool(std::string_view&)>& next_line,
                                        CifVisitor& visitor) {
  pegtl::buffer_input<LineBytes> input("", kCifBufferBytes, next_line);
  try {
    pegtl::parse<rules::file, Action, Control>(input, visitor);
  } catch (const Stop& stop) {
    return stop.error;
  } catch (const std::overflow_error&) {
    return CifSyntaxError{static_cast<long>(input.iterator().line), "a text is too long"};
  }
  return std::nullopt;
}

std::string cif_text(const std::string& raw) {
  return gemmi::cif::as_string(raw);
}

std::optional<double> cif_number(const std::string& raw) {
  const double value = gemmi::cif::as_number(cif_text(raw));
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace darkfield
