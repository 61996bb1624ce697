#include "job/output_claims.hpp"

#include <utility>

#include "base/earlier_files.hpp"
#include "base/output_file.hpp"

namespace darkfield {
namespace {

Path real_path(const Path& path) {
  std::error_code error;
  const Path real = std::filesystem::weakly_canonical(
      std::filesystem::absolute(follow_links(path), error), error);
  return error ? path : real;
}

}  // namespace

OutputClaims::OutputClaims(const Job& job) {
  const auto add = [&](const Options& options, const OptionTable& table) {
    for (const Option& option : table) {
      if (option.names_files()) add_inputs(options.files(option.key), option.updated_in_place);
    }
  };
  add(job.net_keys(), job.net_table());
  for (const JobLayer& layer : job.layers) add(layer.keys(), layer.type->options);
}

void OutputClaims::add_inputs(std::span<const Path> paths, bool updated_in_place) {
  for (const Path& path : paths) {
    if (updated_in_place) updated_.insert(real_path(path));
    unresolved_.push_back(path);
  }
}

bool OutputClaims::is_input(const Path& real, Naming naming) {
  for (const Path& path : std::exchange(unresolved_, {})) inputs_.insert(real_path(path));
  return inputs_.contains(real) && !(naming == Naming::whole && updated_.contains(real));
}

void OutputClaims::claim(const Path& output, Naming naming) {
  const Path real = real_path(output);
  if (!outputs_.insert(real).second)
    fail<UsageError>("{}: two outputs would be written to this one file", output.string());
  if (!path_exists(real)) return;
  if (is_input(real, naming))
    fail<UsageError>("{}: this is an input of the job; write to another name", output.string());
  if (naming == Naming::from_input && !is_own_output(real)) {
    fail<UsageError>(
        "{}: the output with %s would replace this file, which is not an unchanged output of "
        "Darkfield; write to another folder, or delete it",
        output.string());
  }
}

}  // namespace darkfield
