// Generated contact problems: one time step of bodies that start at rest, with gravity along −z.
#pragma once

#include "contacts/constraints.hpp"

namespace darkfield {

struct Scene {
  enum class Kind {
    columns,  // of unit cubes
    wall,     // of 2 x 1 x 1 bricks, each lapping two below
    pile,     // of unit spheres in a rough bin, each in the hollow of four below
    tray,     // unit spheres side by side on body 0, a plate as heavy as all of them
  };

  Kind kind = Kind::columns;
  std::size_t bodies = 1000;  // each of 1 kg, and numbered layer by layer from the ground
  std::size_t height = 0;     // in layers; 0 is 10 for columns, a square wall, or a cubic pile
  bool cones = false;         // in place of ODE's box of friction rows
  double friction = 0.5;
  double cfm = 0;
  double step = 0.01;  // s
  double push = 0;     // an acceleration along x, in m/s²

  std::size_t rows() const;
};

inline constexpr double kGravity = 9.81;

ConstraintProblem generate(const Scene& scene);

}  // namespace darkfield
