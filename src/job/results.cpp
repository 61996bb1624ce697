#include "job/results.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace darkfield {

bool Results::supports(const Format& format, const Output& output) const {
  return is_among(format_extension(output.path), format.extensions) &&
         output.table == format.table && (!output.deviation || format.has_deviation) &&
         (!output.each_frame || (has_frames_ && !output.each_input)) &&
         (!output.each_input || format.open_each);
}

Writer Results::open(const Output& output) const {
  for (auto format = formats_.rbegin(); format != formats_.rend(); ++format) {
    if (Writer writer = supports(*format, output) ? format->open(output) : nullptr) return writer;
  }
  refuse(output);
}

std::vector<Path> Results::open_each(const Output& output) const {
  for (auto format = formats_.rbegin(); format != formats_.rend(); ++format) {
    if (supports(*format, output)) return format->open_each(output);
  }
  refuse(output);
}

void Results::refuse(const Output& output) const {
  std::vector<std::string> all;
  const Output by_input{.path = output.path, .each_input = true};
  std::string_view hint;
  for (const Format& format : formats_) {
    if (output.each_frame && supports(format, by_input)) hint = "; put %s in place of %d";
    Output other = output;
    for (const std::string_view extension : split(format.extensions, ' ')) {
      other.path = fmt::format("other{}", extension);
      if (supports(format, other) && std::ranges::count(all, extension) == 0)
        all.emplace_back(extension);
    }
  }
  const std::string how = !output.table.empty() ? fmt::format(" after '{}'", output.table)
                          : output.each_frame   ? " for each frame"
                          : output.each_input   ? " for each input"
                          : output.deviation    ? " as a standard deviation"
                                                : "";
  fail<UsageError>("{}: this job cannot write this kind of file{}; it writes {}{}{}",
                   output.path.string(), how, all.empty() ? "nothing" : join(all, ", "), how, hint);
}

}  // namespace darkfield
