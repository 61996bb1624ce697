// A job's cfg with its overrides folded in, as training keeps it beside the weights.
#pragma once

#include <optional>

#include "job/job.hpp"

namespace darkfield {

// Paths are made absolute. The weights that it started from are left out.
// `data` goes in as a comment.
std::string resolved_cfg(const Job& job, std::string_view data);

// NAME.cfg for NAME.weights, or NAME.weights.cfg where a file that a user wrote or edited has that
// name. If both are such files, it is an Error.
Path resolved_cfg_path(const Path& weights);
// Whether training wrote the file, edited since or not.
bool is_resolved_cfg(const Path& path);
bool is_unedited_resolved_cfg(const Path& path);
std::optional<Path> find_resolved_cfg(const Path& weights);
// That, or else a cfg of the same name, as published weights have.
std::optional<Path> find_any_cfg(const Path& weights);

// A resolved cfg states center_crop only where it is 1, so here the key's default is 0.
std::vector<Section> read_resolved_cfg(LineReader& reader, const Path& folder);
std::vector<Section> read_resolved_cfg(const Path& path);

// The keys in which two resolved cfgs differ, as SECTION.KEY.
std::vector<std::string> differing_keys(std::string_view a, std::string_view b);

}  // namespace darkfield
