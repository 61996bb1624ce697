// Built programs on disk. The cache is only ever a saving: every failure here is a miss.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace darkfield::opencl {

// `key` holds everything that the binary depends on.
std::optional<std::string> load_binary(std::string_view key);
void save_binary(std::string_view key, std::string_view binary);

// Eight hexadecimal digits that stand for `text` in a file name.
std::string fingerprint(std::string_view text);

}  // namespace darkfield::opencl
