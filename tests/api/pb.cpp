// Prints Poisson-Boltzmann results as JSON, through the C++ interface and the C calls beneath it.
// Its argument is a key, such as gpu_index=0.
#include <cmath>
#include <darkfield/darkfield.hpp>
#include <vector>

#include "print.hpp"

int main(int /*count*/, char** arguments) try {
  // A sphere with two charges in it, and an ion.
  const std::vector<double> xyz{0, 0, 0, 1, 0, 2, -2, 1, 0, 12, 0, 0}, charges{0, 1, -0.5, -1};
  const std::vector<float> radii{4, 0, 0, 2};
  darkfield::Pb pb({"size=5", "spacing=3", "pb.spacing=0.5", arguments[1]});
  std::printf("{");
  const darkfield::Solvation alone =
      pb.solve(std::span(xyz).first(9), std::span(charges).first(3), std::span(radii).first(3));
  darkfield::Map map;
  pb.on_grid(map);
  print("shares", alone.shares);
  print("map", map.values);
  print("origin", map.grid.origin);
  print("points", pb.at_points(std::vector<float>{0, 0, 1, 0, 7, 0}));
  const darkfield::Solvation both = pb.solve(xyz, charges, radii, {3});
  print("energies", std::vector{alone.energy, both.energy});
  print("binding", std::vector{both.binding.solvation, both.binding.coulomb, both.binding.total});
  print("binding_shares", both.binding_shares);
  print("absent", std::vector{std::isnan(alone.binding.total), std::isnan(both.limit.energy)});

  // In C, a wrong call changes nothing, and an unconverged solve still gives its last iterate.
  const char* keys[]{"max_iterations=2", arguments[1], nullptr};
  const std::int64_t beyond[]{3};
  const float negative[]{4, 0, -1};
  double shares[3];
  float value = 0;
  df_solvation last{};
  df_pb* plain = nullptr;
  const auto set_atoms = [&](const float* given) {
    return df_pb_set_atoms(plain, 3, xyz.data(), DF_DOUBLE, charges.data(), DF_DOUBLE, given,
                           DF_FLOAT, nullptr);
  };
  const auto sample = [&] { return df_pb_at_points(plain, 1, xyz.data(), DF_DOUBLE, &value); };
  const std::vector<int> statuses{df_pb_create(keys, &plain),
                                  df_pb_solve(plain, &last, nullptr, nullptr),
                                  set_atoms(nullptr),
                                  set_atoms(radii.data()),
                                  sample(),
                                  df_pb_solve(plain, &last, nullptr, shares),
                                  df_pb_set_partner(plain, 1, nullptr),
                                  df_pb_set_partner(plain, 1, beyond),
                                  df_pb_solve(plain, &last, nullptr, nullptr),
                                  df_pb_set_partner(plain, 0, nullptr),
                                  df_pb_solve(plain, &last, shares, nullptr),
                                  set_atoms(negative),
                                  sample(),
                                  set_atoms(radii.data()),
                                  sample(),
                                  df_pb_solve(nullptr, &last, nullptr, nullptr)};
  df_pb_free(plain);
  print("statuses", statuses);
  std::printf("\"unconverged\": [%g, %zu]}\n", last.energy, last.iterations);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
