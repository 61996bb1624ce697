// Checks, before any work, that a job's outputs replace neither its inputs nor each other.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "job/job.hpp"

namespace darkfield {

class OutputClaims {
 public:
  // Who chose an output's name, which decides what it may replace.
  enum class Naming {
    whole,       // the user: any file but an input that is not updated in place
    numbered,    // a pattern with %d: any file but an input
    from_input,  // a pattern with %s: only an unchanged output of Darkfield
  };

  // The files that the job's keys name are its first inputs.
  explicit OutputClaims(const Job& job);

  void add_inputs(std::span<const Path> paths, bool updated_in_place = false);
  // Throws a UsageError if the job may not write this file.
  void claim(const Path& output, Naming naming = Naming::whole);

 private:
  bool is_input(const Path& real, Naming naming);

  // Inputs get their canonical paths only once an output exists, as there may be millions.
  std::vector<Path> unresolved_;
  std::set<Path> inputs_, updated_, outputs_;
};

}  // namespace darkfield
