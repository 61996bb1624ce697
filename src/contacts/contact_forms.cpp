#include "contacts/contact_forms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/memory.hpp"

namespace darkfield {
namespace {

const char* non_finite(double value) {
  return std::isnan(value) ? "NaN" : "infinity";
}

void check_vector(std::string_view name, std::span<const double> values, std::size_t size) {
  if (values.size() != size) fail("{} has {} numbers, and needs {}", name, values.size(), size);
  for (std::size_t i = 0; i < size; ++i) {
    if (!std::isfinite(values[i])) fail("row {}: {} in {}", i, non_finite(values[i]), name);
  }
}

void check_matrix(std::string_view name, const SparseMatrix& matrix, std::size_t height,
                  std::size_t width) {
  if (matrix.height != height || matrix.width != width) {
    fail("{} is {} x {}, and the vectors need {} x {}", name, matrix.height, matrix.width, height,
         width);
  }
  if (matrix.rows.size() != matrix.values.size() || matrix.columns.size() != matrix.values.size()) {
    fail("{} needs a row and a column for each value", name);
  }
  for (std::size_t at = 0; at < matrix.values.size(); ++at) {
    const std::int64_t row = matrix.rows[at], column = matrix.columns[at];
    if (row < 0 || column < 0 || std::size_t(row) >= height || std::size_t(column) >= width) {
      fail("row {}, column {}: this index is out of range in {}, which is {} x {}", row, column,
           name, height, width);
    }
    if (!std::isfinite(matrix.values[at])) {
      fail("row {}, column {}: {} in {}", row, column, non_finite(matrix.values[at]), name);
    }
  }
}

void check_mass_diagonal(const SparseMatrix& m) {
  std::vector<double> diagonal(m.height);
  for (std::size_t at = 0; at < m.values.size(); ++at) {
    if (m.rows[at] == m.columns[at]) diagonal[m.rows[at]] += m.values[at];
  }
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (diagonal[i] <= 0)
      fail("row {}: {} diagonal in M", i, diagonal[i] < 0 ? "negative" : "zero");
  }
}

// Triplets to block CSR with 3 x 3 blocks, by a counting sort on the block row.
BlockMatrix in_blocks(const SparseMatrix& matrix) {
  const std::size_t size = matrix.height / 3;
  std::vector<std::size_t> ends(size + 1), by_row(matrix.values.size());
  for (const std::int32_t row : matrix.rows) ++ends[row / 3 + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (std::size_t at = 0; at < by_row.size(); ++at) by_row[ends[matrix.rows[at] / 3]++] = at;

  BlockMatrix blocked;
  std::vector<std::size_t> after(size);  // one past the last block made in each column
  for (std::size_t row = 0, next = 0; row < size; ++row) {
    for (; next < ends[row]; ++next) {
      const std::size_t at = by_row[next], column = matrix.columns[at] / 3;
      if (matrix.values[at] == 0) continue;
      if (after[column] <= blocked.starts.back()) {
        blocked.columns.push_back(column);
        blocked.blocks.emplace_back();
        after[column] = blocked.blocks.size();
      }
      blocked.blocks[after[column] - 1][3 * (matrix.rows[at] % 3) + matrix.columns[at] % 3] +=
          matrix.values[at];
    }
    blocked.starts.push_back(blocked.blocks.size());
  }
  return blocked;
}

std::optional<std::vector<Body>> bodies_of(const GlobalContacts& contacts) {
  const SparseMatrix& m = contacts.m;
  std::vector<Mat6> masses((m.height + 5) / 6);
  for (std::size_t i = m.height; i % 6 != 0; ++i) masses.back()[7 * (i % 6)] = 1;
  for (std::size_t at = 0; at < m.values.size(); ++at) {
    if (m.values[at] == 0) continue;
    if (m.rows[at] / 6 != m.columns[at] / 6) return std::nullopt;
    masses[m.rows[at] / 6][6 * (m.rows[at] % 6) + m.columns[at] % 6] += m.values[at];
  }
  std::vector<Body> bodies;
  bodies.reserve(masses.size());
  for (const Mat6& mass : masses) {
    std::optional<Body> body = Body::with_mass(mass, {});
    if (!body) return std::nullopt;
    Vec6 momentum{};
    const std::size_t first = 6 * bodies.size();
    std::copy_n(&contacts.f[first], std::min<std::size_t>(6, m.height - first), momentum.begin());
    body->velocity = body->velocity_after(momentum);
    bodies.push_back(*body);
  }
  return bodies;
}

std::optional<std::vector<Row>> rows_of(const GlobalContacts& contacts) {
  const SparseMatrix& h = contacts.h;
  require_memory(sizeof(Row) * static_cast<double>(h.width), "this problem");
  std::vector<Row> rows(h.width);
  for (std::size_t at = 0; at < h.values.size(); ++at) {
    if (h.values[at] == 0) continue;
    const std::int32_t body = h.rows[at] / 6, row = h.columns[at];
    std::array<std::int32_t, 2>& pair = rows[row - row % 3].body;
    const int side = pair[0] == kWorld || pair[0] == body ? 0 : 1;
    if (pair[side] != kWorld && pair[side] != body) return std::nullopt;
    pair[side] = body;
    rows[row].jacobian[side][h.rows[at] % 6] += h.values[at];
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].body = rows[i - i % 3].body;
    rows[i].target = -contacts.w[i];
  }
  return rows;
}

}  // namespace

PosedProblem pose(LocalContacts contacts) {
  const std::size_t rows = 3 * contacts.mu.size();
  check_vector("q", contacts.q, rows);
  check_matrix("W", contacts.w, rows, rows);
  return {{.form = ConstraintForm::cones_on_matrix,
           .w = in_blocks(contacts.w),
           .q = std::move(contacts.q),
           .friction = std::move(contacts.mu)}};
}

PosedProblem pose(GlobalContacts contacts) {
  const std::size_t rows = 3 * contacts.mu.size(), freedoms = contacts.f.size();
  check_vector("f", contacts.f, freedoms);
  check_vector("w", contacts.w, rows);
  check_matrix("M", contacts.m, freedoms, freedoms);
  check_matrix("H", contacts.h, freedoms, rows);
  check_mass_diagonal(contacts.m);
  if (auto bodies = bodies_of(contacts)) {
    if (auto joints = rows_of(contacts)) {
      return {.problem = {.form = ConstraintForm::cones_on_bodies,
                          .bodies = std::move(*bodies),
                          .rows = std::move(*joints),
                          .friction = std::move(contacts.mu)},
              .padding = (6 - freedoms % 6) % 6};
    }
  }
  return eliminate_velocities(contacts);
}

}  // namespace darkfield
