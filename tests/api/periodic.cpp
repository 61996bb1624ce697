// Prints periodic sums as JSON, through the C++ interface and the C calls beneath it.
#include <darkfield/darkfield.hpp>
#include <vector>

#include "print.hpp"

int main() try {
  const std::vector<double> xyz{1, 1, 1, 2, 1, 1, 7, 5, 9}, charges{-0.8, 0.5, 1};
  const std::vector<double> cell{14, 0, 0, 4, 13, 0, -3, 5, 15};
  darkfield::Potential potential({"units=V", "size=3", "gpu_index=-1"});
  std::printf("{");
  potential.set_cell(cell);
  darkfield::Map map;
  potential.on_grid(xyz, charges, map);
  print("map", map.values);
  print("origin", map.grid.origin);
  print("axes", map.axes);

  potential.set_pairs(DF_EXCLUDED, {0, 1});
  const darkfield::AtAtoms at = potential.at_atoms(xyz, charges);
  print("potentials", at.potentials);
  print("forces", at.forces);
  print("virial", at.virial);
  potential.set_cell({});
  potential.set_pairs(DF_EXCLUDED, {});
  print("energies", std::vector{at.energy, potential.at_atoms(xyz, charges).energy});

  // In C, all results but the potentials are optional, and a wrong call changes nothing.
  const char* keys[]{"units=V", "exclude=bonded", "gpu_index=-1", nullptr};
  const std::int64_t bond[]{0, 1};
  std::vector<float> values(3);
  double virial[9];
  df_potential* plain = nullptr;
  const std::vector<bool> succeeded{
      df_potential_create(keys, &plain) == DF_OK,
      df_potential_set_cell(plain, cell.size(), cell.data()) == DF_OK,
      df_potential_set_pairs(plain, DF_BONDS, 1, bond) == DF_OK,
      df_potential_set_atoms(plain, 3, xyz.data(), DF_DOUBLE, charges.data(), DF_DOUBLE, nullptr) ==
          DF_OK,
      df_potential_set_cell(plain, 4, cell.data()) == DF_OK,
      df_potential_set_cell(plain, 3, nullptr) == DF_OK,
      df_potential_set_pairs(plain, DF_BONDS, 1, nullptr) == DF_OK,
      df_potential_at_atoms(plain, values.data(), nullptr, nullptr, virial) == DF_OK,
      df_potential_at_atoms(plain, values.data(), nullptr, nullptr, nullptr) == DF_OK};
  df_potential_free(plain);
  print("succeeded", succeeded);
  print("bonded", values);
  std::printf("\"atoms\": %zu}\n", values.size());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
