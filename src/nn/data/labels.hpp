// Each sample's training target: a class, or numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/models/sample_table.hpp"

namespace darkfield {

// What a model's output needs of its labels.
struct LabelKind {
  std::size_t outputs = 1;
  std::vector<std::string> names;  // of the classes; the first set that has any fills it, if empty
  // Whether a label such as 1 is a class name or an index. The first set with classes decides.
  std::optional<bool> numbers_are_names = {};
};

struct Labels {
  std::vector<std::uint32_t> classes;
  std::vector<float> values;  // if there are no classes

  // A class gets 1 - smoothing, and the others share the rest, as in AlexeyAB's darknet.
  void target(std::size_t sample, std::span<float> values_out, double smoothing = 0) const;
};

// `words` name each sample's class, by name or number.
Labels labels_from_words(std::span<const std::string> words,
                         const std::function<Place(std::size_t)>& place, LabelKind& kind);
// A sample has a class, or as many numbers as the model has outputs.
Labels labels_from_rows(std::span<const SampleRow> rows, LabelKind& kind);
Labels labels_from_numbers(std::vector<float> numbers, std::size_t samples, const Path& file,
                           LabelKind& kind);
// An image's class is the name that occurs as a whole word in its path below `root`.
Labels labels_from_paths(std::span<const Path> images, const Path& root, const LabelKind& kind);

}  // namespace darkfield
