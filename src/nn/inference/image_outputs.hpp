// The files that belong to one image: its picture and its labels.
#pragma once

#include "job/output.hpp"
#include "nn/inference/predictions.hpp"

namespace darkfield {

class ImageOutputs {
 public:
  ImageOutputs(const SampleSource& source, const Interpreter& interpreter)
      : source_(source), interpreter_(interpreter) {}

  // Throws an Error if the output does not suit the input.
  void check(const Output& output) const;
  void write(OutputFile& file, const Output& output, std::size_t index,
             const Prediction& prediction) const;

  // For an output with %s. Returns the name of each image's file.
  std::vector<Path> add_for_each(const Output& output);
  // Makes their folders, unless those lack a parent.
  void prepare() const;
  void write_each(std::size_t index, const Prediction& prediction) const;

 private:
  Path path_for(const Output& output, std::size_t index) const;

  const SampleSource& source_;
  const Interpreter& interpreter_;
  std::vector<Output> for_each_;
};

}  // namespace darkfield
