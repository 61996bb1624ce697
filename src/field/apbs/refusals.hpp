// What a deck asks for that cannot be honoured, gathered so that one message names it all.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkfield::apbs {

class Refusals {
 public:
  void add(const Place& place, const std::string& name, std::string_view reason) {
    constexpr std::size_t kMostNamed = 12;
    if (all_.size() < kMostNamed && std::ranges::count(all_, name, &Refusal::name) == 0)
      all_.push_back({place, name, reason});
  }

  // Throws an Error if there are any.
  void raise() const {
    if (all_.empty()) return;
    std::vector<std::string> others;
    for (const Refusal& other : std::span(all_).subspan(1))
      others.push_back(fmt::format("{} (line {})", quote(other.name), other.place.line));
    all_[0].place.fail("{} is not supported: {}{}{}", quote(all_[0].name), all_[0].reason,
                       others.empty() ? "" : "; also unsupported: ", join(others, ", "));
  }

 private:
  struct Refusal {
    Place place;
    std::string name;
    std::string_view reason;
  };
  std::vector<Refusal> all_;
};

}  // namespace darkfield::apbs
