// Reduces a global problem to a local one, by sparse factorisation of its mass matrix.
#include <algorithm>
#include <eigen3/Eigen/SparseCholesky>
#include <eigen3/Eigen/SparseLU>
#include <memory>

#include "base/disjoint_sets.hpp"
#include "base/error.hpp"
#include "base/memory.hpp"
#include "contacts/contact_forms.hpp"

namespace darkfield {
namespace {

using Sparse = Eigen::SparseMatrix<double>;
using Vector = Eigen::VectorXd;
using Entries = std::vector<Eigen::Triplet<double>>;

// Each connected component of M is factored whole, and small ones are grouped up to about this many
// degrees of freedom. A column of H then costs a solve only in the groups that it touches.
constexpr std::size_t kGroupFreedoms = 96;

Sparse from_entries(std::size_t height, std::size_t width, const Entries& entries) {
  Sparse matrix(static_cast<Eigen::Index>(height), static_cast<Eigen::Index>(width));
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

// Cholesky where the matrix is symmetric positive definite, as it is several times faster; else LU.
class Factors {
 public:
  bool compute(const Sparse& matrix) {
    constexpr double kRounding = 1e-14;
    const Vector scale = Vector(matrix.diagonal()).cwiseSqrt();
    const Sparse skew = matrix - Sparse(matrix.transpose());
    bool symmetric = true;
    for (Eigen::Index j = 0; j < skew.cols(); ++j) {
      for (Sparse::InnerIterator entry(skew, j); entry; ++entry) {
        symmetric =
            symmetric && std::abs(entry.value()) <= kRounding * scale[entry.row()] * scale[j];
      }
    }
    if (symmetric && cholesky_.compute(matrix).info() == Eigen::Success) return true;
    Eigen::setNbThreads(1);  // threads only slow its many small products
    lu_ = std::make_unique<Eigen::SparseLU<Sparse>>(matrix);
    return lu_->info() == Eigen::Success;
  }

  Vector solve(const Vector& b) const {
    return lu_ ? Vector(lu_->solve(b)) : Vector(cholesky_.solve(b));
  }

 private:
  Eigen::SimplicialLLT<Sparse> cholesky_;
  std::unique_ptr<Eigen::SparseLU<Sparse>> lu_;
};

struct Group {
  std::vector<std::int32_t> freedoms;
  std::vector<std::int32_t> rows;  // of the contacts that touch it
  Sparse h;                        // of those freedoms and rows
  Factors mass;
  Vector free_velocity;
};

class Groups {
 public:
  explicit Groups(const GlobalContacts& contacts) : freedoms_(contacts.f.size()) {
    const SparseMatrix& m = contacts.m;
    DisjointSets coupled(freedoms_);
    for (std::size_t at = 0; at < m.values.size(); ++at) {
      if (m.values[at] != 0) coupled.join(m.rows[at], m.columns[at]);
    }
    std::vector<std::size_t> sizes(freedoms_), group_of(freedoms_);
    std::vector<std::int32_t> place(freedoms_);
    for (std::size_t i = 0; i < freedoms_; ++i) ++sizes[coupled.first(i)];
    for (std::size_t i = 0, held = 0; i < freedoms_; held += sizes[i++]) {
      if (sizes[i] > 0 && (all_.empty() || held + sizes[i] > kGroupFreedoms)) {
        all_.push_back(std::make_unique<Group>());
        held = 0;
      }
      group_of[i] = sizes[i] > 0 ? all_.size() - 1 : group_of[coupled.first(i)];
      place[i] = static_cast<std::int32_t>(all_[group_of[i]]->freedoms.size());
      all_[group_of[i]]->freedoms.push_back(static_cast<std::int32_t>(i));
    }
    const auto share_out = [&](const SparseMatrix& matrix, bool square) {
      std::vector<Entries> entries(all_.size());
      for (std::size_t at = 0; at < matrix.values.size(); ++at) {
        if (matrix.values[at] == 0) continue;
        const std::int32_t row = matrix.rows[at], column = matrix.columns[at];
        entries[group_of[row]].emplace_back(place[row], square ? place[column] : column,
                                            matrix.values[at]);
      }
      return entries;
    };
    const std::vector<Entries> masses = share_out(m, true);
    std::vector<Entries> jacobians = share_out(contacts.h, false);
    for (std::size_t g = 0; g < all_.size(); ++g) {
      factor(*all_[g], masses[g], std::move(jacobians[g]), contacts.f);
    }
  }

  void add_to(LocalContacts& local) const {
    constexpr double kBytesPerEntry = 40;  // as an entry, and then in a block and on a backend
    SparseMatrix& w = local.w;
    for (const auto& group : all_) {
      const Vector free = group->h.transpose() * group->free_velocity;
      for (Eigen::Index j = 0; j < free.size(); ++j) {
        local.q[group->rows[j]] += free[j];
        const Vector pushed = group->mass.solve(Vector(group->h.col(j)));
        const Vector column = group->h.transpose() * pushed;
        for (Eigen::Index i = 0; i < column.size(); ++i) {
          if (column[i] == 0) continue;
          if (w.values.size() == w.values.capacity() && w.values.size() > 1'000'000) {
            require_memory(2 * kBytesPerEntry * static_cast<double>(w.values.size()),
                           "the matrix W of this problem");
          }
          w.rows.push_back(group->rows[i]);
          w.columns.push_back(group->rows[j]);
          w.values.push_back(column[i]);
        }
      }
    }
  }

  std::vector<double> velocities(std::span<const double> r) const {
    std::vector<double> v(freedoms_);
    for (const auto& group : all_) {
      const Vector change = group->mass.solve(Vector(group->h * gather(r, group->rows)));
      for (Eigen::Index i = 0; i < change.size(); ++i) {
        v[group->freedoms[i]] = group->free_velocity[i] + change[i];
      }
    }
    return v;
  }

 private:
  static Vector gather(std::span<const double> values, std::span<const std::int32_t> indices) {
    Vector some(indices.size());
    for (Eigen::Index i = 0; i < some.size(); ++i) some[i] = values[indices[i]];
    return some;
  }

  static void factor(Group& group, const Entries& mass, Entries h, std::span<const double> f) {
    std::ranges::stable_sort(h, {}, &Eigen::Triplet<double>::col);
    for (Eigen::Triplet<double>& entry : h) {
      if (group.rows.empty() || group.rows.back() != entry.col()) group.rows.push_back(entry.col());
      entry = {entry.row(), static_cast<int>(group.rows.size() - 1), entry.value()};
    }
    const std::size_t size = group.freedoms.size();
    group.h = from_entries(size, group.rows.size(), h);
    if (group.mass.compute(from_entries(size, size, mass))) {
      group.free_velocity = group.mass.solve(gather(f, group.freedoms));
      if (group.free_velocity.allFinite()) return;
    }
    fail("M is singular, in rows {} to {}", group.freedoms.front(), group.freedoms.back());
  }

  std::size_t freedoms_;
  std::vector<std::unique_ptr<Group>> all_;
};

}  // namespace

PosedProblem eliminate_velocities(const GlobalContacts& contacts) {
  const auto groups = std::make_shared<const Groups>(contacts);
  const std::size_t rows = contacts.w.size();
  LocalContacts local{{rows, rows, {}, {}, {}}, contacts.w, contacts.mu};
  groups->add_to(local);
  return {pose(std::move(local)).problem,
          [groups](std::span<const double> r) { return groups->velocities(r); }};
}

}  // namespace darkfield
