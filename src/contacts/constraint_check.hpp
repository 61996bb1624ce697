// Validation of constraint problems and warm starts.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "contacts/constraints.hpp"

namespace darkfield {

struct ConstraintFault {
  std::string message;  // names the row, contact or body, counting from 0
  std::optional<std::size_t> row = {};
};

// The first fault, if any. Every other function that takes a problem assumes that it has none.
std::optional<ConstraintFault> find_fault(const ConstraintProblem& problem);

// The same for the warm start of a problem of `rows` rows.
std::optional<ConstraintFault> find_start_fault(std::size_t rows, std::span<const double> start);

// The first row out of range for single precision, given a valid problem and a feasible start.
std::optional<ConstraintFault> find_float_fault(const ConstraintProblem& problem,
                                                std::span<const double> start);

}  // namespace darkfield
