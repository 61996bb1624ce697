// Least-squares superposition, by the SVD of the covariance matrix.
#include <eigen3/Eigen/Geometry>
#include <eigen3/Eigen/SVD>

#include "base/error.hpp"
#include "molecule/pose.hpp"

namespace darkfield {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

Vector3d vector(const Vec3& point) {
  return {point[0], point[1], point[2]};
}

// Kabsch's solution, from the sum of target × sourceᵀ about the centres.
Matrix3d best_rotation(const Matrix3d& covariance) {
  const Eigen::JacobiSVD<Matrix3d> svd(covariance, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Vector3d& strengths = svd.singularValues();
  if (strengths[0] < 1e-12) return Matrix3d::Identity();
  Matrix3d u = svd.matrixU();
  const Matrix3d& v = svd.matrixV();
  if (strengths[1] < 1e-10 * strengths[0]) {
    // Collinear atoms: rotate their direction onto the target's, about the common normal.
    const Vector3d from = v.col(0), to = u.col(0), normal = from.cross(to);
    const Vector3d axis = normal.norm() > 1e-8 ? normal.normalized() : Vector3d(v.col(1));
    return Eigen::AngleAxisd(std::atan2(normal.norm(), from.dot(to)), axis).toRotationMatrix();
  }
  if (u.determinant() * v.determinant() < 0) u.col(2) *= -1;
  return u * v.transpose();
}

}  // namespace

Pose superposition(std::span<const Vec3> points, std::span<const Vec3> reference) {
  if (points.empty() || points.size() != reference.size()) {
    fail("cannot superpose {} atoms on {}", points.size(), reference.size());
  }
  Vector3d from = Vector3d::Zero(), to = Vector3d::Zero();
  for (std::size_t i = 0; i < points.size(); ++i) {
    from += vector(points[i]);
    to += vector(reference[i]);
  }
  from /= static_cast<double>(points.size());
  to /= static_cast<double>(points.size());

  Matrix3d covariance = Matrix3d::Zero();
  for (std::size_t i = 0; i < points.size(); ++i)
    covariance.noalias() += (vector(reference[i]) - to) * (vector(points[i]) - from).transpose();
  const Matrix3d rotation = best_rotation(covariance);
  const Vector3d centre = from - rotation.transpose() * to;
  Pose pose{{centre[0], centre[1], centre[2]}};
  for (int a = 0; a < 3; ++a) pose.axes[a] = {rotation(a, 0), rotation(a, 1), rotation(a, 2)};
  return pose;
}

}  // namespace darkfield
