// A job's cfg with its overrides folded in, as training keeps it beside the weights.
#pragma once

#include <optional>

#include "job/job.hpp"

namespace darkfield {

// Makes paths absolute, omits the initial weights, and adds `data` as a comment.
std::string resolved_cfg(const Job& job, std::string_view data);

// NAME.cfg for NAME.weights, or NAME.weights.cfg where a file that a user wrote or edited has that
// name. If both are such files, it is an Error.
Path resolved_cfg_path(const Path& weights);
// Whether training wrote the file, edited since or not.
bool is_resolved_cfg(const Path& path);
bool is_unedited_resolved_cfg(const Path& path);
std::optional<Path> find_resolved_cfg(const Path& weights);
// The resolved cfg, or else a cfg of the same name, as published weights have.
std::optional<Path> find_any_cfg(const Path& weights);

std::vector<Section> read_resolved_cfg(const Path& path);

// NAME.checkpoint for the output NAME.weights.
Path checkpoint_path(const Path& result);
// The cfg in the checkpoint that the job resumes, or no sections.
std::vector<Section> checkpoint_cfg(const Job& job);

// The keys in which two resolved cfgs differ, as SECTION.KEY.
std::vector<std::string> differing_keys(std::string_view a, std::string_view b);

}  // namespace darkfield
