// gemmi's CIF parser behind plain data. This header and its source are C++17, because
// clang 14 cannot compile gemmi 0.5's CIF headers as C++20.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace darkfield {

// Receives the parts of a CIF file in order.
class CifVisitor {
 public:
  virtual ~CifVisitor() = default;

  // Each of these two starts an item, and returns whether to go on parsing.
  virtual bool begin_loop() = 0;
  virtual bool begin_pair(std::string_view tag) = 0;
  virtual void loop_tag(std::string_view tag) = 0;
  // `raw` is as in the file, with its quotes; `line` is where it starts.
  virtual void value(std::string_view raw, long line) = 0;
};

struct CifSyntaxError {
  long line = 0;
  std::string message;
};

// Parses the lines that `next_line` gives, in constant memory. Exceptions from the callbacks pass
// through.
std::optional<CifSyntaxError> parse_cif(const std::function<bool(std::string_view&)>& next_line,
                                        CifVisitor& visitor);

// A raw value without its quotes; empty for "." and "?".
std::string cif_text(const std::string& raw);
// A raw value as a finite number, or nothing. It may end in its uncertainty: "1.234(5)".
std::optional<double> cif_number(const std::string& raw);

}  // namespace darkfield
