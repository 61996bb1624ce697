// Linear equality constraints on charges, and their null space.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fit/bonds.hpp"

namespace darkfield {

// Coefficients by index; the rest are 0.
using SparseRow = std::map<std::size_t, double>;

// Σ coefficient · charge = value
struct Constraint {
  SparseRow terms;
  double value = 0;
  std::string name;  // for messages, such as "equal=1,7"
  // The constraint is redundant, not contradictory, if the others imply a value this near. The
  // default is below the last decimal written.
  double slack = 5e-7;
};

// An atom that is listed twice counts twice.
Constraint sum_of(const AtomGroup& atoms, double value, std::string name);
void add_equal(const AtomGroup& atoms, const std::string& name, std::vector<Constraint>& to);

// "1-3,7", counting from 1.
std::string atom_numbers(const AtomGroup& atoms);

// Keeps its constraints in reduced row echelon form (Gauss-Jordan): each gives one pivot charge in
// terms of the free ones.
class ConstraintSet {
 public:
  explicit ConstraintSet(std::size_t charges) : charges_(charges) {}

  // A redundant constraint changes nothing. Nor does a contradictory one, for which this returns
  // the names of the constraints that it contradicts, if they have any.
  std::optional<std::string> try_add(const Constraint& constraint);
  // A contradiction is an Error.
  void add(const Constraint& constraint);

  // The charge, if the constraints leave it no freedom.
  std::optional<double> fixed_value(std::size_t charge) const;

  // Charge i is offsets[i] + rows[i] · y, for any `free` numbers y.
  struct Solutions {
    std::vector<double> offsets;
    std::vector<SparseRow> rows;
    std::size_t free = 0;
  };
  Solutions solutions() const;

  // An equivalent, linearly independent set.
  std::vector<Constraint> independent() const;

 private:
  struct Row {
    SparseRow terms;
    double value;
    SparseRow origin;  // as a combination of the constraints that were added

    void subtract(double factor, const Row& other);
  };

  std::size_t charges_;
  std::map<std::size_t, Row> solved_;  // by pivot charge, which appears in no other row
  std::vector<std::string> names_;
};

}  // namespace darkfield
