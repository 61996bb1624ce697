// What makes a constraint problem unfit to solve.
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

// The first fault, if there is any. All else that takes a problem assumes that it has none.
std::optional<ConstraintFault> find_fault(const ConstraintProblem& problem);

// The same for impulses that are to start a problem of `rows` rows.
std::optional<ConstraintFault> find_start_fault(std::size_t rows, std::span<const double> start);

// The first row that single precision cannot hold, of a sound problem and its feasible start.
std::optional<ConstraintFault> find_float_fault(const ConstraintProblem& problem,
                                                std::span<const double> start);

}  // namespace darkfield
