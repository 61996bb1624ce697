#include "fit/solver/constraints.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

// Coefficients are ratios of small whole numbers, so anything this small is rounding.
constexpr double kNoCoefficient = 1e-9;

void subtract_scaled(SparseRow& from, double factor, const SparseRow& other) {
  for (const auto& [index, coefficient] : other) {
    if (std::abs(from[index] -= factor * coefficient) < kNoCoefficient) from.erase(index);
  }
}

}  // namespace

Constraint sum_of(const AtomGroup& atoms, double value, std::string name) {
  Constraint sum{{}, value, std::move(name)};
  for (const std::size_t atom : atoms) sum.terms[atom] += 1;
  return sum;
}

void add_equal(const AtomGroup& atoms, const std::string& name, std::vector<Constraint>& to) {
  for (const std::size_t atom : atoms) {
    if (atom != atoms[0]) to.push_back({{{atoms[0], 1}, {atom, -1}}, 0, name});
  }
}

std::string atom_numbers(const AtomGroup& atoms) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < atoms.size(); first = ++last) {
    while (last + 1 < atoms.size() && atoms[last + 1] == atoms[last] + 1) ++last;
    runs.push_back(std::to_string(atoms[first] + 1));
    if (last > first)
      runs.back() += fmt::format("{}{}", last > first + 1 ? '-' : ',', atoms[last] + 1);
  }
  return join(runs, ",");
}

void ConstraintSet::Row::subtract(double factor, const Row& other) {
  subtract_scaled(terms, factor, other.terms);
  subtract_scaled(origin, factor, other.origin);
  value -= factor * other.value;
}

std::optional<std::string> ConstraintSet::try_add(const Constraint& constraint) {
  Row row{constraint.terms, constraint.value, {}};
  for (const auto& [charge, coefficient] : constraint.terms) {
    if (const auto found = solved_.find(charge); found != solved_.end())
      row.subtract(coefficient, found->second);
  }
  if (row.terms.empty()) {
    if (std::abs(row.value) < constraint.slack) return std::nullopt;
    std::vector<std::string> others;
    for (const auto& [index, share] : row.origin) {
      if (!names_[index].empty() && std::ranges::count(others, names_[index]) == 0)
        others.push_back(names_[index]);
    }
    constexpr std::size_t kShown = 8;
    if (others.size() <= kShown) return join(others, " together with ");
    return fmt::format("{} and {} more", join(std::span(others).first(kShown), ", "),
                       others.size() - kShown);
  }

  row.origin[names_.size()] = 1;
  names_.push_back(constraint.name);
  const auto [pivot, scale] =
      *std::ranges::max_element(row.terms.rbegin(), row.terms.rend(), {},
                                [](const auto& term) { return std::abs(term.second); });
  Row unit{{}, 0, {}};
  unit.subtract(-1 / scale, row);
  for (auto& [charge, other] : solved_) {
    if (const auto term = other.terms.find(pivot); term != other.terms.end())
      other.subtract(term->second, unit);
  }
  solved_.emplace(pivot, std::move(unit));
  return std::nullopt;
}

void ConstraintSet::add(const Constraint& constraint) {
  if (const auto others = try_add(constraint))
    fail("the constraints cannot all hold: {} contradicts {}", constraint.name, *others);
}

std::optional<double> ConstraintSet::fixed_value(std::size_t charge) const {
  const auto found = solved_.find(charge);
  if (found == solved_.end() || found->second.terms.size() > 1) return std::nullopt;
  return found->second.value;
}

ConstraintSet::Solutions ConstraintSet::solutions() const {
  Solutions all{std::vector<double>(charges_), std::vector<SparseRow>(charges_)};
  for (std::size_t i = 0; i < charges_; ++i) {
    if (!solved_.contains(i)) all.rows[i][all.free++] = 1;
  }
  for (const auto& [charge, row] : solved_) {
    all.offsets[charge] = row.value;
    for (const auto& [other, coefficient] : row.terms) {
      if (other != charge) all.rows[charge][all.rows[other].begin()->first] = -coefficient;
    }
  }
  return all;
}

std::vector<Constraint> ConstraintSet::independent() const {
  std::vector<Constraint> rows;
  rows.reserve(solved_.size());
  for (const auto& [charge, row] : solved_) rows.push_back({row.terms, row.value, ""});
  return rows;
}

}  // namespace darkfield
