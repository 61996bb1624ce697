// The tuning key clblast_xgemm.
#include "base/error.hpp"
#include "base/text.hpp"
#include "device/opencl/driver_data.hpp"

namespace darkfield::opencl {

std::unordered_map<std::string, std::size_t> parse_xgemm_parameters(std::string_view text) {
  std::vector<std::string_view> words;
  split_words(text, words);
  std::unordered_map<std::string, std::size_t> values;
  for (const std::string_view word : words) {
    const auto halves = split(word, ':');
    const auto value = parse_integer(halves.back());
    if (halves.size() != 2 || !value || *value < 0) {
      fail("clblast_xgemm: {} is not of the form NAME:NUMBER", quote(word));
    }
    values[upper(halves[0])] = *value;
  }
  return values;
}

}  // namespace darkfield::opencl
