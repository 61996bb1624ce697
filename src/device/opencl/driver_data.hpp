// What passes to and from a driver and needs no OpenCL call: cached binaries, logs and parameters.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace darkfield::opencl {

// `key` contains everything that the binary depends on. Any failure is just a cache miss.
std::optional<std::string> load_binary(std::string_view key);
void save_binary(std::string_view key, std::string_view binary);

// The CRC-32 of `text` as eight hexadecimal digits.
std::string fingerprint(std::string_view text);

// NVIDIA's compiler ignores the #line directives of `source`, and counts its lines as "<kernel>:N".
// This rewrites each of those as the original file and line.
std::string with_origins(std::string log, std::string_view source);

// The tuning key clblast_xgemm is like "MWG:128 NWG:128". The names come back in upper case, as
// CLBlast has them.
std::unordered_map<std::string, std::size_t> parse_xgemm_parameters(std::string_view text);

}  // namespace darkfield::opencl
