// A model's input, a batch at a time: from images, decoded ahead of the device, or from a .npy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/read_ahead.hpp"
#include "config/options.hpp"
#include "device/task.hpp"
#include "io/npy.hpp"
#include "nn/data/image_input.hpp"
#include "nn/shape.hpp"
#include "nn/tensor_program.hpp"

namespace darkfield {

struct Sample {
  std::size_t width = 0;  // of the image before it was resized
  std::size_t height = 0;
  Placement placement;
  std::string error;  // if the image could not be read; its values are then zeros
};

struct SampleBatch {
  Range range;
  InputBatch input;
  std::vector<Sample> samples;
};

// Throws an Error unless an image can give `shape`.
void require_image_shape(const Options& net, const Shape& shape);
// From the keys letter_box and center_crop of [net].
Fitting read_fitting(const Options& net);
// How many samples of `shape` an array of shape `given` contains. A mismatch is an Error.
std::size_t samples_in_array(const Path& path, const std::vector<std::size_t>& given,
                             const Shape& shape);
// Reads the next sample, and transposes it to channels-last.
void read_array_sample(NpyReader& array, const std::string& name, const Shape& shape,
                       std::span<float> out);

class SampleSource {
 public:
  // Reads the files of the key input in [net].
  SampleSource(const Options& net, const Shape& shape);

  std::size_t count() const { return count_; }
  // Empty for a .npy.
  const std::vector<Path>& images() const { return images_; }
  // Where an image lies within the folder that was named; mostly empty.
  const Path& subfolder(std::size_t index) const { return subfolders_[index]; }
  std::string name(std::size_t index) const;

  // The result is valid until the next call. The following batch is prefetched.
  const SampleBatch& take(Range range);

 private:
  void start(Range range);
  void read_array(SampleBatch& batch);
  void read_one_image(SampleBatch& batch, std::size_t index) const;

  Shape shape_;
  Fitting fitting_;
  std::size_t count_ = 0;
  std::vector<Path> images_, subfolders_;
  Path array_file_;
  std::optional<NpyReader> array_;
  std::size_t array_at_ = 0;
  SampleBatch current_, next_;
  ReadAhead loading_;
};

}  // namespace darkfield
