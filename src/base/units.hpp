// Physical constants (CODATA 2018) and the units of a potential.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <string_view>

namespace darkfield {

inline constexpr double kBohr = 0.529177210903;            // Å
inline constexpr double kCoulombVolts = 14.3996454784;     // V Å / e
inline constexpr double kKilojoulesPerEv = 96.4853321233;  // kJ/mol
inline constexpr double kJoulesPerCalorie = 4.184;
inline constexpr double kBoltzmannEv = 8.617333262e-5;  // eV / K

struct PotentialUnit {
  std::string_view name;
  std::string_view energy;  // the unit of a charge in e times this potential
  double per_volt;          // 0 for kT/e, which depends on the temperature
};

inline constexpr std::array<PotentialUnit, 5> kPotentialUnits{{
    {"kT/e", "kT", 0},
    {"kcal/mol/e", "kcal/mol", kKilojoulesPerEv / kJoulesPerCalorie},
    {"kJ/mol/e", "kJ/mol", kKilojoulesPerEv},
    {"V", "eV", 1},
    {"au", "Hartree", kBohr / kCoulombVolts},
}};

// The potential of a charge of 1 e at 1 Å in a vacuum.
constexpr double coulomb_constant(const PotentialUnit& unit, double temperature) {
  return kCoulombVolts * (unit.per_volt > 0 ? unit.per_volt : 1 / (kBoltzmannEv * temperature));
}

// The inverse Debye length in 1/Å of a salt solution of `ionic_strength` mol/l.
inline double debye_kappa(double ionic_strength, double dielectric, double temperature) {
  constexpr double kPerCubicAngstromAtOneMolar = 6.02214076e-4;
  const double bjerrum_length = kCoulombVolts / (dielectric * kBoltzmannEv * temperature);
  return std::sqrt(8 * std::numbers::pi * bjerrum_length * kPerCubicAngstromAtOneMolar *
                   ionic_strength);
}

}  // namespace darkfield
