// The names of a model's classes, from whichever of its keys and files has them.
#pragma once

#include "config/options.hpp"
#include "io/models/darknet_files.hpp"
#include "nn/tensor_plan.hpp"

namespace darkfield {

struct ClassNames {
  std::vector<std::string> names;  // empty if nothing names the classes
  Path file;                       // empty unless they come from one
};

// A count other than `classes` is an Error. So is a file that reorders the cfg's class_names,
// except in training, which defines the order.
ClassNames read_class_names(const Options& net, const DataFile& data, std::size_t classes,
                            Purpose purpose);

// The value of the key class_names, with %XX for characters that a cfg cannot contain.
std::string class_names_value(std::vector<std::string> names);

}  // namespace darkfield
