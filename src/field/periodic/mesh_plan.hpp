// Choosing the cutoff and the mesh of particle-mesh Ewald.
#pragma once

#include "device/backend.hpp"
#include "field/periodic/splitting.hpp"
#include "field/problem.hpp"

namespace darkfield {

// The settings that reach the error of each of kGrades in the hard case: potentials and forces at
// the atoms of water, less those of bonded neighbours.
struct MeshGrade {
  double shape;       // of the splitting: the band times the cutoff
  int width;          // of the spreading window, in mesh steps
  double window;      // that window's own shape, over π times its width
  double upsampling;  // the mesh's Nyquist frequency over the band
  int degree;         // of the near field's polynomial
};

inline constexpr std::array<MeshGrade, 5> kMeshGrades{{
    {9, 4, 0.8, 1.35, 6},
    {11.3, 5, 0.76, 1.2, 7},
    {13.7, 7, 0.72, 1.2, 9},
    {16, 8, 0.72, 1.2, 11},
    {18, 8, 0.74, 1.35, 13},
}};

// Each backend's near field takes a grid in tiles of at most this many points.
inline constexpr Size3 kNearTile{4, 4, 8};

struct MeshPlan {
  std::size_t grade = 0;
  Reach reach;
  Size3 steps{};           // along each edge
  bool by_tiles = false;   // if not, a grid's points are taken as scattered
  double cost = 0;         // in the units of Costs
  double target_cost = 0;  // the part of it that is left once the mesh is solved

  // The mesh overhangs the cell by a window, so that spreading and interpolation never wrap. Its
  // rows have room for a window of the greatest width.
  Size3 nodes() const;
  double bytes() const { return 4 * sizeof(float) * static_cast<double>(volume(nodes())); }
};

// There is none if no mesh fits the backend's memory. With no `backend`, it is a plan that any may
// follow.
std::optional<MeshPlan> plan_mesh(const PotentialProblem& problem, const BinnedAtoms& atoms,
                                  std::size_t grade, const BackendInfo* backend);

// The spreading window: a Kaiser-Bessel window that is lowered to end at zero, and scaled so that
// an atom's weights sum to 1. Each node's weight is a polynomial in 2t - 1, where t is the atom's
// place within its mesh step.
class MeshWindow {
 public:
  static constexpr int kMostWidth = 8, kDegree = 9;

  explicit MeshWindow(const MeshGrade& grade);

  // [power][node], with zeros for nodes past the width.
  const std::vector<float>& powers() const { return powers_; }
  // The Fourier transform, at so many radians a step.
  double spectrum(double frequency) const;

 private:
  int width_;
  std::vector<float> powers_;
};

}  // namespace darkfield
