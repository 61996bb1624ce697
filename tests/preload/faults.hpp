// What the preloads share: numbering calls, and choosing those that fail.
#pragma once

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

// Hidden, so that two preloads in one process have separate counters.
#pragma GCC visibility push(hidden)

// Settings are read at each call, so that a process can change its own.
inline long setting(const std::string& name) {
  const char* text = std::getenv(name.c_str());
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

inline std::atomic<long> calls_so_far = 0;

// Counts a call, from 1, and appends `line` to the file PREFIX_LOG. It is chosen if its number is
// PREFIX_AT, or is at least PREFIX_FROM, or if it is the first whose line is PREFIX_FIRST.
inline bool is_chosen(const std::string& prefix, std::string_view line) {
  const long number = ++calls_so_far;
  if (const char* log = std::getenv((prefix + "_LOG").c_str()))
    std::ofstream(log, std::ios::app) << line << '\n';
  static std::atomic<bool> seen = false;
  if (const char* first = std::getenv((prefix + "_FIRST").c_str());
      first != nullptr && line == first)
    return !seen.exchange(true);
  const long from = setting(prefix + "_FROM");
  return number == setting(prefix + "_AT") || (from > 0 && number >= from);
}

#pragma GCC visibility pop
