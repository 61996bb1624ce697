// The disk cache of program binaries. Any failure to read or write it is just a cache miss.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace darkfield::opencl {

// `key` contains everything that the binary depends on.
std::optional<std::string> load_binary(std::string_view key);
void save_binary(std::string_view key, std::string_view binary);

// The CRC-32 of `text` as eight hexadecimal digits.
std::string fingerprint(std::string_view text);

}  // namespace darkfield::opencl
