#include "nn/data/dataset.hpp"

#include <zlib.h>

#include <cmath>
#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "io/folder.hpp"
#include "io/images/image_file.hpp"
#include "io/models/idx.hpp"
#include "nn/data/augmentation.hpp"
#include "nn/data/sample_source.hpp"

namespace darkfield {
namespace {

namespace fs = std::filesystem;

// CRC-32 of the middle 1024 bytes, which is enough to tell samples apart.
std::uint32_t middle_checksum(std::span<const std::byte> bytes) {
  const std::size_t count = std::min<std::size_t>(bytes.size(), 1024);
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()) + (bytes.size() - count) / 2,
                 count);
}

class Molecules final : public Dataset {
 public:
  Molecules(std::span<const SampleRow> rows, const MoleculeInput& input, Observer& observer)
      : input_(input), set_(input, false, observer) {
    for (const SampleRow& row : rows) set_.add(files.emplace_back(row.file), false);
    set_.warn_of_misfits();
    whole_molecules = !set_.has_misfits();
  }

  std::size_t size() const override { return set_.size(); }
  void fill(const Draw& draw, std::size_t /*slot*/, InputBatch& batch) const override {
    Random random{draw.key.value_or(0)};
    batch.molecules.add(set_[draw.sample],
                        draw.key ? input_.for_training(random) : input_.for_prediction(draw.turn));
  }

 private:
  const MoleculeInput& input_;
  MoleculeSet set_;
};

class Tensors : public Dataset {
 public:
  Tensors(const Options& net, const Shape& input)
      : shape(input), fitting(read_fitting(net)), augmentation(net, input) {}

  void fill(const Draw& draw, std::size_t slot, InputBatch& batch) const final {
    augmentation.apply([&](std::size_t width, std::size_t height,
                           std::span<float> out) { read(draw.sample, width, height, out); },
                       draw.key, {&batch.values[slot * shape.sample_size()], shape.sample_size()});
  }

 protected:
  virtual void read(std::size_t sample, std::size_t width, std::size_t height,
                    std::span<float> out) const = 0;

  Shape shape;
  Fitting fitting;
  Augmentation augmentation;
};

class ImageFiles final : public Tensors {
 public:
  ImageFiles(std::vector<Path> images, const Options& net, const Shape& input)
      : Tensors(net, input) {
    require_image_shape(net, input);
    files = std::move(images);
  }

  std::size_t size() const override { return files.size(); }
  bool reads_files() const override { return true; }

  void check_files(Observer& observer) const override {
    constexpr std::size_t kAtOnce = 512;
    std::vector<std::string> errors(files.size());
    for (std::size_t first = 0; first < files.size(); first += kAtOnce) {
      observer.progress("checking images",
                        static_cast<double>(first) / static_cast<double>(files.size()));
      observer.check_cancelled();
      parallel_for(std::min(kAtOnce, files.size() - first), [&](std::size_t i) {
        try {
          read_image(files[first + i]);
        } catch (const Error& error) {
          errors[first + i] = error.what();
        }
      });
    }
    observer.progress("checking images", 1);
    std::erase(errors, "");
    if (errors.size() == 1) throw Error(errors[0]);
    if (errors.empty()) return;
    for (const std::string& error : errors) observer.warn(error);
    fail("{} of {} cannot be read; mend or remove them", errors.size(),
         counted(files.size(), "image"));
  }

 private:
  void read(std::size_t sample, std::size_t width, std::size_t height,
            std::span<float> out) const override {
    fit_image(read_image(files[sample]), width, height, shape.channels, fitting, out);
  }
};

class IdxImages final : public Tensors {
 public:
  IdxImages(const Path& path, const Options& net, const Shape& input)
      : Tensors(net, input), array_(read_idx(path)) {
    if (array_.shape.size() == 3) array_.shape.push_back(1);
    if (array_.shape.size() != 4 || (array_.shape[3] != 1 && array_.shape[3] != 3))
      fail(
          "{}: this IDX file has no images; name the images, and their labels are found beside "
          "them",
          path.string());
    // A flat input takes the pixels as they come.
    const Shape own{1, array_.shape[3], {1, array_.shape[1], array_.shape[2]}};
    if (input.cells() == 1 && input.channels == own.sample_size())
      augmentation = Augmentation(net, shape = own);
    require_image_shape(net, shape);
  }

  std::size_t size() const override { return array_.shape[0]; }
  std::uint32_t identity(std::size_t sample) const override {
    const std::size_t count = array_.values.size() / size();
    return middle_checksum(std::as_bytes(std::span(&array_.values[sample * count], count)));
  }

 private:
  void read(std::size_t sample, std::size_t width, std::size_t height,
            std::span<float> out) const override {
    Image image{array_.shape[2], array_.shape[1], array_.shape[3], {}};
    const std::size_t count = array_.values.size() / size();
    const std::uint8_t* bytes = &array_.values[sample * count];
    if (image.width == width && image.height == height && image.channels == shape.channels) {
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<float>(bytes[i]) / 255;
      return;
    }
    for (std::size_t i = 0; i < count; ++i) image.samples.push_back(bytes[i] * 257);
    fit_image(image, width, height, shape.channels, fitting, out);
  }

  IdxArray array_;
};

class ArraySamples final : public Tensors {
 public:
  ArraySamples(const Path& path, const Options& net, const Shape& input) : Tensors(net, input) {
    if (augmentation.resizes())
      net.place("max_crop").fail("the samples of a .npy are not resized; pad_crop crops them");
    NpyReader reader(path);
    const std::size_t count = samples_in_array(path, reader.shape(), input),
                      each = input.sample_size();
    require_memory(4.0 * count * each, path.string());
    values_.reset(count * each);
    for (std::size_t i = 0; i < count; ++i)
      read_array_sample(reader, fmt::format("{}[{}]", path.string(), i), input,
                        {&values_[i * each], each});
  }

  std::size_t size() const override { return values_.size() / shape.sample_size(); }
  std::uint32_t identity(std::size_t sample) const override {
    const std::size_t count = shape.sample_size();
    return middle_checksum(std::as_bytes(std::span(&values_[sample * count], count)));
  }

 private:
  void read(std::size_t sample, std::size_t /*width*/, std::size_t /*height*/,
            std::span<float> out) const override {
    std::copy_n(&values_[sample * out.size()], out.size(), out.begin());
  }

  HostArray<float> values_;
};

// Such as train-labels-idx1-ubyte beside train-images-idx3-ubyte, or y_test.npy beside x_test.npy.
Path labels_beside(const Path& path, const std::string& key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kNames{
      {{"images", "labels"},
       {"Images", "Labels"},
       {"IMAGES", "LABELS"},
       {"images", "targets"},
       {"inputs", "targets"},
       {"data", "labels"},
       {"x", "y"},
       {"X", "y"},
       {"X", "Y"}}};
  std::string name = path.filename().string();
  if (const std::size_t at = lower(name).find("idx");
      at != std::string::npos && is_digit(name[at + 3]))
    name[at + 3] = '1';
  std::vector<std::string> tried{path.stem().string() + "_labels" + path.extension().string()};
  for (const auto& [word, replacement] : kNames) {
    for (std::size_t at = name.find(word); at != std::string::npos; at = name.find(word, at + 1))
      tried.push_back(std::string(name).replace(at, word.size(), replacement));
  }
  for (const std::string& other : tried) {
    for (const std::string& form :
         {other, other + ".gz", other + ".GZ",
          has_gzip_extension(other) ? other.substr(0, other.size() - 3) : other}) {
      std::error_code ignored;
      if (fs::is_regular_file(path.parent_path() / form, ignored)) return path.parent_path() / form;
    }
  }
  fail("{}: its labels are not beside it; name them with {}_labels=", path.string(), key);
}

std::vector<float> read_numbers(const Path& path) {
  if (format_extension(path) == ".npy") {
    const NpyArray array = read_npy(path);
    return {array.values.begin(), array.values.end()};
  }
  const IdxArray array = read_idx(path);
  return {array.values.begin(), array.values.end()};
}

std::unique_ptr<Dataset> open_array(const Path& path, const std::string& key, const Options& net,
                                    const Shape& input, LabelKind& kind) {
  std::unique_ptr<Dataset> set;
  if (format_extension(path) == ".npy") {
    set = std::make_unique<ArraySamples>(path, net, input);
  } else {
    set = std::make_unique<IdxImages>(path, net, input);
  }
  // The cfg's labels do not apply to samples that the command line names.
  const bool is_named =
      net.overridden(key + "_labels") || (net.given(key + "_labels") && !net.overridden(key));
  const Path labels = is_named ? net.file(key + "_labels") : labels_beside(path, key);
  set->labels = labels_from_numbers(read_numbers(labels), set->size(), labels, kind);
  set->files = {labels};
  return set;
}

// The class of each image under `root`: the name of the folder in `root` that holds it. Empty if
// some image lies in `root` itself.
std::vector<std::string> class_folders(const Path& root, std::span<const Path> images) {
  std::vector<std::string> words;
  for (const Path& image : images) {
    const Path relative = image.lexically_relative(root);
    if (!relative.has_parent_path()) return {};
    words.push_back(relative.begin()->string());
    if (relative.parent_path() != words.back() &&
        is_among(lower(words.back()), "train training val valid validation test testing"))
      fail("{}: this looks like a part of a split, not a class; name it with train= or valid=",
           (root / words.back()).string());
  }
  const std::set<std::string> with_images(words.begin(), words.end());
  for (const Path& folder : subfolders_of(root)) {
    if (!with_images.contains(folder.filename()))
      fail("{}: this folder of a class has no image", folder.string());
  }
  return words;
}

}  // namespace

// By its contents, since a file's name and folder may be just what has changed.
std::uint32_t Dataset::identity(std::size_t sample) const {
  std::vector<Bytef> start(std::size_t{1} << 16);
  const std::size_t count = InputFile(files[sample]).read(start.data(), start.size());
  return crc32_z(0, start.data(), count);
}

std::unique_ptr<Dataset> open_dataset(const Path& path, const std::string& key, const Options& net,
                                      const Model& model, LabelKind& kind, Observer& observer) {
  const Shape& input = model.input().shape;
  if (!path_exists(path)) {
    fail("{}: there is no such file or folder{}", path.string(),
         path.native().starts_with("/usr/share/datasets/")
             ? "; install Debian's dataset-" + path.parent_path().filename().string()
             : "");
  }
  if (model.molecules && is_folder(path))
    fail("{}: molecules come as a CSV of file,target, not as a folder", path.string());
  if (net.overridden(key + "_labels") &&
      (model.molecules || is_folder(path) || is_sample_table(path) || is_image_list(path)))
    net.place(key + "_labels").fail("this key is for IDX images or a .npy");
  for (const char* other : {"flip", "pad_crop", "min_crop", "max_crop"}) {
    if (model.molecules && net.given(other))
      net.place(other).fail("{} is for images; [atoms] has rotate and shift", other);
  }
  std::unique_ptr<Dataset> set;
  if (model.molecules || is_sample_table(path)) {
    const std::vector<SampleRow> rows = read_sample_table(path);
    Labels labels = labels_from_rows(rows, kind);
    if (model.molecules) {
      set = std::make_unique<Molecules>(rows, *model.molecules, observer);
    } else {
      std::vector<Path> images(rows.size());
      std::ranges::transform(rows, images.begin(), &SampleRow::file);
      set = std::make_unique<ImageFiles>(std::move(images), net, input);
    }
    set->labels = std::move(labels);
    return set;
  }
  if (!is_folder(path) && !is_image_list(path)) return open_array(path, key, net, input, kind);
  set = std::make_unique<ImageFiles>(list_images({&path, 1}), net, input);
  const std::vector<std::string> words =
      is_folder(path) ? class_folders(path, set->files) : std::vector<std::string>();
  if (words.empty() && kind.names.empty()) {
    fail<UsageError>(
        "{}: {}, so the classes' names are needed: give a .data file, or names=", path.string(),
        is_folder(path) ? set->files[0].filename().string() + " is in no folder of a class"
                        : "this is a list of images");
  }
  set->labels = words.empty() ? labels_from_paths(set->files,
                                                  is_folder(path) ? path : path.parent_path(), kind)
                              : labels_from_words(
                                    words, [&](std::size_t) { return Place{path.string()}; }, kind);
  return set;
}

}  // namespace darkfield
