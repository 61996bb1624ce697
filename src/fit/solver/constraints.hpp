// Exact linear conditions on charges, and the freedom that they leave.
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
  // It repeats the others if they give a value this near. The default is under the last digit
  // written.
  double slack = 5e-7;
};

// An atom that is listed twice counts twice.
Constraint sum_of(const AtomGroup& atoms, double value, std::string name);
void add_equal(const AtomGroup& atoms, const std::string& name, std::vector<Constraint>& to);

// "1-3,7", counting from 1.
std::string atom_numbers(const AtomGroup& atoms);

// Keeps its constraints solved: each fixes one charge in terms of the free ones.
class ConstraintSet {
 public:
  explicit ConstraintSet(std::size_t charges) : charges_(charges) {}

  // A constraint that follows from the others changes nothing. Nor does one that contradicts them,
  // for which it returns the names of those it contradicts, if they have any.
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

  // The same constraints, none of which follows from the others.
  std::vector<Constraint> independent() const;

 private:
  struct Row {
    SparseRow terms;
    double value;
    SparseRow origin;  // as a combination of the constraints that were added

    void subtract(double factor, const Row& other);
  };

  std::size_t charges_;
  std::map<std::size_t, Row> solved_;  // by the charge that each fixes, which no other has
  std::vector<std::string> names_;
};

}  // namespace darkfield
