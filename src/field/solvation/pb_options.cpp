#include "field/solvation/pb_options.hpp"

#include <cmath>

#include "field/coulomb/coulomb_options.hpp"

namespace darkfield {

double PbOptions::scale() const {
  return coulomb_constant(unit, medium.temperature) /
         coulomb_constant(kPotentialUnits[0], medium.temperature);
}

PbLattice PbOptions::lattice(const std::optional<Grid>& grid) const {
  PbLattice lattice{.may_refine = !spacing};
  if (grid) {
    const double step = std::ranges::min(grid->spacing);
    lattice.spacing = step / std::max(std::ceil(step - 1e-9), 1.0);
    lattice.node = grid->origin;
  }
  if (spacing) lattice.spacing = *spacing;
  return lattice;
}

OptionTable pb_options() {
  using Type = Option::Type;
  return {
      {"solute_dielectric", Type::real, "2", "The relative permittivity inside the surface.", 1,
       1e4},
      {"dielectric", Type::real, "78.54", "The solvent's relative permittivity.", 1, 1e4},
      {"ionic_strength", Type::real, "0.15", "In mol/l, of a 1:1 salt.", 0, 10},
      {"ion_radius", Type::real, "2", "In Å. The salt keeps this far from the atoms' spheres.", 0,
       kLargestProbe},
      {"probe_radius", Type::real, "1.4",
       "In Å, of the solvent that traces the surface. 0 leaves the atoms' own spheres.", 0,
       kLargestProbe},
      {"nonlinear", Type::flag, "0", "1 solves the nonlinear equation."},
      {"temperature", Type::real, "298.15", "In K, for kT/e and for the salt.", 1, 1e4},
      potential_units_option(),
      {"binding", Type::text, "",
       "Gives the energy of binding between these atoms and the rest, such as 'resname LIG'."},
      {.key = "radii",
       .type = Type::choice,
       .fallback = "auto",
       .help = "auto takes those of a PQR file or a prmtop, and mbondi2 for atoms from any other.",
       .choices = radius_set_names()},
      {"element_radii", Type::text, "",
       "In Å, for all atoms of some elements, such as Fe:1.3,Ca:1.7."},
      {.key = "spacing",
       .type = Type::real,
       .help = "The solver's, in Å. By default the grid's, divided evenly to 1 or less, or 0.5 "
               "for [points]; and finer if charges lie just under the surface.",
       .min = 0.01,
       .max = kCoarsestPbSpacing,
       .qualified = true},
      {"extrapolate", Type::flag, "0",
       "1 also solves at 0.71 and 0.5 of the spacing, and gives the energies at zero spacing with "
       "an estimate of their error."},
      {"tolerance", Type::real, "1e-5",
       "By which the solver's error must fall. Binding energies take 1e-6 at most.", 1e-7, 1e-2},
      {"max_iterations", Type::integer, "200", "Of each linear solve.", 1, 1e6},
      {"surface_range", Type::real, "0",
       "A picture's surface is coloured over ± this, in units. 0 means 5 kT/e.", 0, 1e12},
  };
}

PbOptions read_pb_options(const Options& options) {
  PbOptions read;
  read.medium = {.solute_dielectric = options.real("solute_dielectric"),
                 .dielectric = options.real("dielectric"),
                 .salt = monovalent_salt(options.real("ionic_strength")),
                 .ion_radius = options.real("ion_radius"),
                 .probe_radius = options.real("probe_radius"),
                 .temperature = options.real("temperature"),
                 .nonlinear = options.flag("nonlinear")};
  read.unit = kPotentialUnits.at(options.choice("units"));
  if (options.given("spacing")) read.spacing = options.real("spacing");
  read.radii = {static_cast<RadiusSet>(options.choice("radii")),
                parse_element_radii(options.text("element_radii"), options.place("element_radii"))};
  read.binding = options.text("binding");
  read.extrapolate = options.flag("extrapolate");
  read.tolerance = options.real("tolerance");
  read.max_iterations = static_cast<int>(options.integer("max_iterations"));
  const double range = options.real("surface_range");
  read.surface_range = range > 0 ? range : read.surface_range * read.scale();
  return read;
}

std::string describe_pb_medium(const PbMedium& medium) {
  const double salt = medium.ionic_strength();
  return fmt::format("ε = {:g} in {:g}, {}{}", medium.solute_dielectric, medium.dielectric,
                     salt > 0 ? fmt::format("{:g} M salt", salt) : "no salt",
                     medium.nonlinear ? ", nonlinear" : "");
}

}  // namespace darkfield
