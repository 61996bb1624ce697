// Computes the coefficients that a sweep reads, as sweep_plan.hpp lays them out.
#include <algorithm>
#include <cmath>

#include "base/threads.hpp"
#include "contacts/constraint_answer.hpp"
#include "contacts/solver/sweep_plan.hpp"

namespace darkfield {
namespace {

using Terms = std::array<double, terms_per_row(ConstraintForm::bounded_rows)>;

// Row `i`'s free velocity and whitened Jacobian, with the sides in the order of `link`.
Terms body_terms(const SweepPlan& plan, const ConstraintProblem& problem, std::size_t i,
                 const std::array<std::int32_t, 2>& link) {
  Terms terms{problem.free_velocity(i)};
  const Row& row = problem.rows[i];
  for (const int side : {0, 1}) {
    if (link[side] == kWorld) continue;
    const auto [body, root_share] = plan.parts[link[side]];
    const Vec6 whitened = problem.bodies[body].whiten(row.jacobian[row.body[0] == body ? 0 : 1]);
    const double gain = 1 / root_share;
    for (int k = 0; k < 6; ++k) terms[term::kJacobian + 6 * side + k] = gain * whitened[k];
  }
  return terms;
}

double coupling(const Terms& a, const Terms& b) {
  double sum = 0;
  for (std::size_t k = term::kJacobian; k < a.size(); ++k) sum += a[k] * b[k];
  return sum;
}

void add_bounds(const Row& row, Terms& terms) {
  terms[term::kInverseDiagonal] = 1 / (coupling(terms, terms) + row.cfm);
  terms[term::kCfm] = row.cfm;
  terms[term::kLo] = row.normal == kNoRow ? row.lo : std::numeric_limits<double>::infinity();
  terms[term::kHi] = row.hi;
}

// The inverse only proposes the sticking step, so the block is regularised to be invertible.
void add_cone(const Mat3& w, double mu, std::array<Terms, 3>& terms) {
  constexpr double kStiffening = 1 + 1e-4;
  const std::array<double, 3> scale{1 / std::sqrt(w[0]), 1 / std::sqrt(w[4]), 1 / std::sqrt(w[8])};
  const auto cosine = [&](int i, int j) {
    return (w[3 * i + j] + w[3 * j + i]) / (2 * kStiffening) * scale[i] * scale[j];
  };
  double a = cosine(0, 1), b = cosine(0, 2), c = cosine(1, 2);
  double determinant = 1 + 2 * a * b * c - a * a - b * b - c * c;
  if (!(determinant > 0 && a * a < 1)) {
    a = b = c = 0;
    determinant = 1;
  }
  const auto inverse = [&](int i, int j, double cofactor) {
    return cofactor / determinant * scale[i] * scale[j];
  };
  terms[0][term::kMu] = mu;
  terms[0][term::kNormalGain] = 1 / w[0];
  terms[0][term::kTangentGain] = 2 / (w[4] + w[8] + std::hypot(w[4] - w[8], w[5] + w[7]));
  terms[1][term::kCoupling] = w[3];
  terms[2][term::kCoupling] = w[6];
  terms[0][term::kInverseOwn] = inverse(0, 0, 1 - c * c);
  terms[1][term::kInverseOwn] = inverse(1, 1, 1 - b * b);
  terms[2][term::kInverseOwn] = inverse(2, 2, 1 - a * a);
  terms[1][term::kInverseNormal] = inverse(1, 0, b * c - a);
  terms[2][term::kInverseNormal] = inverse(2, 0, a * c - b);
  terms[2][term::kInverseTangent] = inverse(2, 1, a * b - c);
}

std::array<Terms, 3> contact_terms(const SweepPlan& plan, const ConstraintProblem& problem,
                                   std::size_t row, const std::array<std::int32_t, 2>& link) {
  std::array<Terms, 3> terms{};
  Mat3 w{};
  if (problem.has_matrix()) {
    for (int i = 0; i < 3; ++i) terms[i][term::kFreeVelocity] = problem.q[row + i];
    w = problem.w.diagonal(row / 3);
  } else {
    for (int i = 0; i < 3; ++i) {
      terms[i] = body_terms(plan, problem, row + i, link);
      for (int j = 0; j <= i; ++j) w[3 * i + j] = w[3 * j + i] = coupling(terms[i], terms[j]);
    }
  }
  add_cone(w, problem.friction[row / 3], terms);
  return terms;
}

// Padding gets terms that keep its impulse and its residual at zero.
template <class Real>
void fill_pack(const SweepPlan& plan, std::size_t index, Real* into) {
  const Pack& pack = plan.packs[index];
  const ConstraintProblem& problem = *plan.members[pack.problem].problem;
  const std::size_t lanes = plan.lanes, width = terms_per_row(pack.form);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const auto& link = plan.links[index * lanes + lane];
    const auto put = [&](std::size_t step, const Terms& terms) {
      Real* first = into + step * width * lanes + lane;
      for (std::size_t k = 0; k < width; ++k) first[k * lanes] = static_cast<Real>(terms[k]);
    };
    for (std::size_t step = 0; step < pack.steps; ++step) {
      const std::int32_t row = plan.rows[(pack.first_step + step) * lanes + lane];
      if (row == kNoRow) {
        Terms padding{};
        padding[term::kInverseDiagonal] = padding[term::kNormalGain] = 1;
        put(step, padding);
      } else if (!problem.has_cones()) {
        Terms terms = body_terms(plan, problem, row, link);
        add_bounds(problem.rows[row], terms);
        put(step, terms);
      } else if (step % 3 == 0) {
        const std::array<Terms, 3> terms = contact_terms(plan, problem, row, link);
        for (int k = 0; k < 3; ++k) put(step + k, terms[k]);
      }
    }
  }
}

}  // namespace

template <class Real>
void fill_terms(const SweepPlan& plan, Range packs, Real* into) {
  const std::size_t per_task = ceil_div(kWorthThreads, kBundleRows * plan.lanes);
  parallel_for(ceil_div(packs.count, per_task), [&](std::size_t task) {
    for (std::size_t i = task * per_task; i < std::min(packs.count, (task + 1) * per_task); ++i) {
      const std::size_t offset =
          plan.packs[packs.first + i].first_term - plan.packs[packs.first].first_term;
      fill_pack(plan, packs.first + i, into + offset * plan.lanes);
    }
  });
}

template <class Real>
void fill_blocks(const SweepPlan& plan, Real* into) {
  for (std::size_t index = 0; index < plan.packs.size(); ++index) {
    const Pack& pack = plan.packs[index];
    if (pack.form != ConstraintForm::cones_on_matrix) continue;
    const BlockMatrix& w = plan.members[pack.problem].problem->w;
    for (std::size_t lane = 0; lane < plan.lanes; ++lane) {
      const std::int32_t row = plan.rows[pack.first_step * plan.lanes + lane];
      if (row == kNoRow) break;
      for (std::size_t at = w.starts[row / 3]; at < w.starts[row / 3 + 1]; ++at) {
        into = std::ranges::copy(w.blocks[at], into).out;
      }
    }
  }
}

template <class Real>
void fill_start(const SweepPlan& plan, std::span<const std::vector<double>> r, Real* impulses,
                Real* states) {
  std::fill_n(impulses, plan.rows.size(), Real{0});
  std::fill_n(states, 6 * plan.parts.size(), Real{0});
  for (std::size_t p = 0; p < plan.members.size(); ++p) {
    const SweepPlan::Member& member = plan.members[p];
    for (std::size_t i = 0; i < r[p].size(); ++i) impulses[member.slots[i]] = r[p][i];
    if (std::ranges::all_of(r[p], [](double impulse) { return impulse == 0; })) continue;
    const std::vector<Vec6> sums = body_impulses(*member.problem, r[p]);
    const auto [first, count] = member.part_range;
    for (std::size_t part = first; part < first + count; ++part) {
      const auto [body, root_share] = plan.parts[part];
      const Vec6 state = member.problem->bodies[body].whiten(sums[body]);
      for (int k = 0; k < 6; ++k) states[6 * part + k] = root_share * state[k];
    }
  }
}

template void fill_terms(const SweepPlan&, Range, float*);
template void fill_terms(const SweepPlan&, Range, double*);
template void fill_blocks(const SweepPlan&, float*);
template void fill_blocks(const SweepPlan&, double*);
template void fill_start(const SweepPlan&, std::span<const std::vector<double>>, float*, float*);
template void fill_start(const SweepPlan&, std::span<const std::vector<double>>, double*, double*);

}  // namespace darkfield
