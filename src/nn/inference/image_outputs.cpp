#include "nn/inference/image_outputs.hpp"

#include <map>

#include "base/earlier_files.hpp"
#include "base/readable.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kStemPlace = "%s";

}  // namespace

void ImageOutputs::check(const Output& output) const {
  const std::string extension = format_extension(output.path), name = output.path.string();
  if (source_.images().size() != source_.count())
    fail<UsageError>("{}: this needs image files as the input, not an array", name);
  if (!output.each_input && source_.count() > 1) {
    fail<UsageError>("{}: for {}, put %s in the file's own name, as in out/%s{}", name,
                     counted(source_.count(), "image"), extension);
  }
}

void ImageOutputs::write(OutputFile& file, const Output& output, std::size_t index,
                         const Prediction& prediction) const {
  const std::string extension = format_extension(output.path);
  if (extension == ".txt") return interpreter_.write_labels(file, prediction);
  interpreter_.write_picture(file, extension != ".png", source_.images()[index], prediction);
}

Path ImageOutputs::path_for(const Output& output, std::size_t index) const {
  std::string name = output.path.filename().string();
  return output.path.parent_path() / source_.subfolder(index) /
         name.replace(name.find(kStemPlace), kStemPlace.size(),
                      source_.images()[index].stem().string());
}

std::vector<Path> ImageOutputs::add_for_each(const Output& output) {
  check(output);
  std::map<Path, std::size_t> owners;
  std::vector<Path> paths;
  for (std::size_t i = 0; i < source_.count(); ++i) {
    paths.push_back(path_for(output, i));
    const std::size_t owner = owners.emplace(paths.back(), i).first->second;
    if (source_.images()[owner] != source_.images()[i])
      fail("{} and {} would both be written to {}", source_.name(owner), source_.name(i),
           paths.back().string());
  }
  for_each_.push_back(output);
  return paths;
}

void ImageOutputs::prepare() const {
  for (const Output& output : for_each_) {
    std::error_code ignored;
    std::filesystem::create_directory(output.path.parent_path(), ignored);
    OutputFile::check_writable(output.path);
    for (std::size_t i = 0; i < source_.count(); ++i) {
      if (!source_.subfolder(i).empty())
        std::filesystem::create_directories(path_for(output, i).parent_path(), ignored);
    }
  }
}

void ImageOutputs::write_each(std::size_t index, const Prediction& prediction) const {
  for (const Output& output : for_each_) {
    OutputFile file(path_for(output, index));
    write(file, output, index, prediction);
    file.commit();
    mark_as_own_output(file.name());
  }
}

}  // namespace darkfield
