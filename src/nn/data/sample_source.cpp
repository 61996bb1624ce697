#include "nn/data/sample_source.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "base/threads.hpp"
#include "io/images/image_file.hpp"
#include "nn/model.hpp"

namespace darkfield {

void require_image_shape(const Options& net, const Shape& shape) {
  if (shape.space[0] != 1 || (shape.channels != 1 && shape.channels != 3))
    net.place().fail("this network takes {}, which an image cannot give; use a .npy",
                     readable_shape(shape));
}

Fitting read_fitting(const Options& net) {
  const bool crops = net.given("center_crop") && net.flag("center_crop");
  if (!net.flag("letter_box")) return crops ? Fitting::center_crop : Fitting::stretch;
  if (crops) net.refuse_overrides("center_crop", "together with letter_box=1");
  return Fitting::letter_box;
}

// Leading axes that would be 1 may be left out, and so may those of a flat input.
std::size_t samples_in_array(const Path& path, const std::vector<std::size_t>& given,
                             const Shape& shape) {
  if (std::ranges::count(given, 0) > 0) fail("{}: the array is empty", path.string());
  std::vector<std::size_t> sample{shape.channels};
  sample.insert(sample.end(), shape.space.end() - shape.axes, shape.space.end());
  std::vector<std::vector<std::size_t>> forms{sample};
  if (shape.channels == 1) forms.emplace_back(sample.begin() + 1, sample.end());
  if (shape.cells() == 1) forms.push_back({shape.channels});
  for (const auto& form : forms) {
    if (given == form) return 1;
    if (given.size() == form.size() + 1 && std::equal(form.begin(), form.end(), given.begin() + 1))
      return given[0];
  }
  fail("{}: the array is {}, but the network takes N x {}; {}", path.string(),
       fmt::join(given, " x "), readable_shape(shape),
       !given.empty() && given.back() == shape.channels ? "put the channels first"
                                                        : "width= and height= change that");
}

void read_array_sample(NpyReader& array, const std::string& name, const Shape& shape,
                       std::span<float> out) {
  std::vector<float> sample(shape.sample_size());
  array.read(sample);
  if (!std::ranges::all_of(sample, [](float value) { return std::isfinite(value); }))
    fail("{}: the sample has a value that is not finite", name);
  if (array.holds_pixels() && std::ranges::max(sample) > 1)
    fail(
        "{}: the values are unsigned bytes or 16-bit pixels, where an image file gives 0 to 1; "
        "divide by 255 or 65535, or to use them as they are, save them as float32",
        name);
  transpose(sample, shape.channels, out);
}

SampleSource::SampleSource(const Options& net, const Shape& shape)
    : shape_(shape), fitting_(read_fitting(net)) {
  const std::vector<Path> inputs = net.files("input");
  for (const Path& path : inputs) {
    if (format_extension(path) != ".npy") continue;
    if (inputs.size() > 1)
      fail<UsageError>("{}: a .npy must be the only input; it can hold many samples",
                       path.string());
    net.refuse_overrides("letter_box center_crop", "on a .npy, which is not resized");
    array_file_ = path;
    count_ = samples_in_array(path, array_.emplace(path).shape(), shape);
    return;
  }
  for (const Path& input : inputs) {
    const bool in_folder = is_folder(input);
    for (Path& image : list_images({&input, 1})) {
      subfolders_.push_back(in_folder ? image.lexically_relative(input).parent_path() : Path());
      images_.push_back(std::move(image));
    }
  }
  count_ = images_.size();
  if (count_ > 0) require_image_shape(net, shape);
}

std::string SampleSource::name(std::size_t index) const {
  if (!array_) return images_[index].string();
  return count_ == 1 ? array_file_.string() : fmt::format("{}[{}]", array_file_.string(), index);
}

void SampleSource::read_array(SampleBatch& batch) {
  if (batch.range.first < array_at_) {
    array_.emplace(array_file_);
    array_at_ = 0;
  }
  const std::size_t size = shape_.sample_size();
  for (; array_at_ < batch.range.first + batch.range.count; ++array_at_) {
    const std::size_t index = array_at_ - std::min(array_at_, batch.range.first);
    read_array_sample(*array_, name(array_at_), shape_, {&batch.input.values[index * size], size});
    batch.samples[index] = {shape_.space[2], shape_.space[1], {}, {}};
  }
}

void SampleSource::read_one_image(SampleBatch& batch, std::size_t index) const {
  const std::span<float> values(&batch.input.values[index * shape_.sample_size()],
                                shape_.sample_size());
  try {
    const Image image = read_image(images_[batch.range.first + index]);
    batch.samples[index] = {
        image.width,
        image.height,
        fit_image(image, shape_.space[2], shape_.space[1], shape_.channels, fitting_, values),
        {}};
  } catch (const Error& error) {
    std::ranges::fill(values, 0.0F);
    batch.samples[index] = {0, 0, {}, error.what()};
  }
}

void SampleSource::start(Range range) {
  loading_.drop();
  next_.range = range;
  next_.input.values.reset(range.count * shape_.sample_size());
  next_.samples.resize(range.count);
  if (range.count == 0) return;
  if (array_) return loading_.start([this] { read_array(next_); });
  loading_.start(range.count, thread_count(),
                 [this](std::size_t index) { read_one_image(next_, index); });
}

const SampleBatch& SampleSource::take(Range range) {
  if (!loading_.is_started() || next_.range.first != range.first ||
      next_.range.count != range.count)
    start(range);
  loading_.wait();
  std::swap(current_, next_);
  const std::size_t after = range.first + range.count;
  start({after, std::min(range.count, count_ - after)});
  return current_;
}

}  // namespace darkfield
