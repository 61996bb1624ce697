#include "fit/solver/normal_equations.hpp"

#include <cblas.h>

#include <numeric>

#include "base/threads.hpp"
#include "device/cpu/blas_tasks.hpp"

namespace darkfield {
namespace {

// The points are shared out in fixed parts, so the bits do not depend on the threads.
constexpr std::size_t kMostParts = 8, kBlock = 256;

// The upper triangle of DᵀD, where a row of D is each site's unit potential at a point, and then
// the reference there.
std::vector<double> gram_matrix(const PairLaw& law, std::span<const Vec3> sites,
                                std::span<const Vec3> points, std::span<const double> values) {
  const std::size_t width = sites.size() + 1;
  const bool plain = !law.squared && !law.screened() && law.softening == 0;
  std::vector<double> gram(width * width), rows(kBlock * width);
  for (std::size_t first = 0; first < points.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, points.size() - first);
    for (std::size_t p = 0; p < count; ++p) {
      double* row = &rows[p * width];
      for (std::size_t i = 0; i < sites.size(); ++i) {
        const double r2 = distance_squared(sites[i], points[first + p]);
        row[i] = plain && r2 >= kTouchingSquared ? law.scale / std::sqrt(r2) : law(r2);
      }
      row[sites.size()] = values[first + p];
    }
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, width, count, 1, rows.data(), width, 1,
                gram.data(), width);
  }
  return gram;
}

}  // namespace

NormalEquations::NormalEquations(std::size_t charges)
    : matrix_(charges * charges), right_(charges) {}

void NormalEquations::add(const PairLaw& law, std::span<const Vec3> sites, std::size_t first,
                          std::span<const Vec3> points, std::span<const double> values,
                          double weight) {
  constexpr std::size_t kPairsPerPart = 200'000;
  const std::size_t n = sites.size();
  const std::size_t parts =
      std::clamp<std::size_t>(n * points.size() / kPairsPerPart, 1, kMostParts);
  std::vector<std::vector<double>> grams(parts);
  for_each_blas_task(parts, thread_count(), [&](std::size_t part) {
    const std::size_t start = points.size() * part / parts;
    const std::size_t count = points.size() * (part + 1) / parts - start;
    grams[part] =
        gram_matrix(law, sites, points.subspan(start, count), values.subspan(start, count));
  });
  for (const std::vector<double>& gram : grams) {
    const auto at = [&](std::size_t i, std::size_t j) {
      return weight * gram[std::min(i, j) * (n + 1) + std::max(i, j)];
    };
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < n; ++j) matrix_[(first + i) * size() + first + j] += at(i, j);
      right_[first + i] += at(i, n);
    }
    reference_squares_ += at(n, n);
  }
  points_ += points.size();
  weights_ += weight * static_cast<double>(points.size());
}

std::vector<double> NormalEquations::times(std::span<const double> charges) const {
  std::vector<double> product(size());
  for (std::size_t i = 0; i < size(); ++i)
    product[i] = std::inner_product(charges.begin(), charges.end(), &matrix_[i * size()], 0.0);
  return product;
}

std::vector<double> NormalEquations::gradient(std::span<const double> charges) const {
  std::vector<double> slope = times(charges);
  for (std::size_t i = 0; i < size(); ++i) slope[i] -= right_[i];
  return slope;
}

double NormalEquations::relative_error(std::span<const double> charges) const {
  const std::vector<double> slope = gradient(charges);
  double squares = reference_squares_;
  for (std::size_t i = 0; i < size(); ++i) squares += charges[i] * (slope[i] - right_[i]);
  return std::sqrt(std::max(squares, 0.0) / reference_squares_);
}

double NormalEquations::bytes(std::size_t charges) {
  const auto width = static_cast<double>(charges + 1);
  return sizeof(double) * width * ((kMostParts + 1) * width + kMostParts * kBlock);
}

}  // namespace darkfield
