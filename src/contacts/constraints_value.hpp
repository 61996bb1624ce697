// What [constraints] gives to [pgs]: a batch of problems.
#pragma once

#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "contacts/contact_forms.hpp"

namespace darkfield {

struct ConstraintsValue {
  static constexpr std::string_view kName = "constraints";

  struct Item {
    std::string name;  // the file as it was named, or the scene
    Path fclib;        // the file, if it is one of FCLib's
    std::size_t rows = 0, bodies = 0, blocks = 0;
    bool has_velocities = true;
    PosedProblem posed = {};  // a scene's is empty until its stage is prepared
  };

  std::vector<Item> items;

  std::size_t total(std::size_t Item::*count) const {
    std::size_t sum = 0;
    for (const Item& item : items) sum += item.*count;
    return sum;
  }
};

}  // namespace darkfield
