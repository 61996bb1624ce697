#include "nn/data/molecule_batch.hpp"

namespace darkfield {

Placing Placing::at_random(Random& random, bool turn, double most_shift) {
  Placing placing;
  for (double& along : placing.shift) along = most_shift * random.centred();
  if (!turn) return placing;
  // Rejection sampling in the 4-ball gives a uniformly distributed unit quaternion.
  double w = 0, x = 0, y = 0, z = 0, norm = 0;
  while (norm > 1 || norm < 1e-4) {
    for (double* part : {&w, &x, &y, &z}) *part = random.centred();
    norm = w * w + x * x + y * y + z * z;
  }
  const double s = 2 / norm;
  placing.turn = {{{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
                   {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
                   {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}}};
  return placing;
}

void MoleculeBatch::clear() {
  atoms.clear();
  starts.resize(1);
}

void MoleculeBatch::add(std::span<const BatchAtom> molecule, const Placing& placing) {
  for (const BatchAtom& atom : molecule) {
    const auto [x, y, z] = atom.position;
    BatchAtom& placed = atoms.emplace_back(atom);
    for (int a = 0; a < 3; ++a) {
      const Vec3& row = placing.turn[a];
      placed.position[a] =
          static_cast<float>(row[0] * x + row[1] * y + row[2] * z + placing.shift[a]);
    }
  }
  starts.push_back(static_cast<std::uint32_t>(atoms.size()));
}

}  // namespace darkfield
