// A run's report, as JSON and as text.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace darkfield {

using Json = nlohmann::ordered_json;

// On one line, in ASCII, so that no name can inject terminal escapes. Bytes that are not UTF-8, as
// in an odd file name, are replaced.
inline std::string json_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

struct Report {
  struct Line {
    std::string label;
    std::string text;
    bool is_result = false;  // printed even when the summary is not
  };

  Json json = Json::object();
  bool shows_json = true;  // if not, long lists may be left out of it
  std::vector<Line> lines;
  // Results that have no -o to go to. A long table is made only if it will be shown.
  std::function<std::string()> table;
  // Set if the run wrote its outputs but could not do all that was asked.
  std::string shortfall;
  // Set if an iteration stopped short of its tolerance. Its best answer is written all the same.
  std::string unconverged;
  // Whether that answer is of no use, so that the library's callers get an error.
  bool needs_convergence = false;
};

}  // namespace darkfield
