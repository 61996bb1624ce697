#include "nn/data/molecule_set.hpp"

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "io/molecules/molecule_files.hpp"
#include "io/molecules/readers.hpp"

namespace darkfield {

Placing MoleculeInput::for_prediction(std::size_t index) const {
  Random random{index};
  return index == 0 ? Placing{} : Placing::at_random(random, true, shift);
}

bool is_molecule_sample(const Path& path) {
  const std::string extension = format_extension(path);
  return extension == ".mol2" || extension == ".pqr" || extension == ".pdbqt";
}

void MoleculeSet::add(const Path& file, bool whole_library) {
  if (whole_library && format_extension(file) == ".mol2") {
    LineReader reader(file);
    const auto library = read_mol2_library(reader);
    for (std::size_t i = 0; i < library.size() && library.size() > 1; ++i)
      add(library[i].second, {file.string(), i, library[i].first});
    if (library.size() > 1) return;
  }
  add(open_molecule({&file, 1}, observer_, {.replaces_cell = true}).atoms, Origin{file.string()});
}

void MoleculeSet::add(const Atoms& atoms, Origin origin) {
  // Only an atom or a homonuclear pair can truly be without charges.
  const bool all_zero = std::ranges::all_of(atoms.charges, [](double q) { return q == 0; });
  if (atoms.charges.empty() || (atoms.size() > 2 && all_zero))
    return reject(std::move(origin), "the molecule has no charges, or all are zero");
  Vec3 centre{};
  for (const Vec3& position : atoms.positions) {
    for (int a = 0; a < 3 && input_.center; ++a)
      centre[a] += position[a] / static_cast<double>(atoms.size());
  }
  std::vector<BatchAtom> molecule(atoms.size());
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    for (int a = 0; a < 3; ++a)
      molecule[i].position[a] = static_cast<float>(atoms.positions[i][a] - centre[a]);
    molecule[i].charge = static_cast<float>(atoms.charges[i]);
    if (atoms.labels.empty()) continue;
    const AtomLabel& label = atoms.labels[i];
    molecule[i].element = label.atomic_number != 0 ? label.atomic_number : guess_element(label);
  }
  if (const std::string fault = misfit(molecule); !fault.empty()) {
    if (whole_only_)
      return reject(std::move(origin), fault + ", unlike those that it was trained on");
    if (misfits_++ == 0) first_misfit_ = fmt::format("{}: {}", origin.text(), fault);
  }
  molecules_.push_back(std::move(molecule));
  origins_.push_back(std::move(origin));
}

void MoleculeSet::reject(Origin origin, const std::string& cause) {
  std::string message = fmt::format("{}: {}", origin.text(), cause);
  if (!origin.index) throw Error(message);
  rejected_.emplace_back(std::move(origin), std::move(message));
}

std::string MoleculeSet::misfit(std::span<const BatchAtom> molecule) const {
  const bool turned = input_.turn || input_.turns > 1;
  for (const BatchAtom& atom : molecule) {
    const Vec3 at{atom.position[0], atom.position[1], atom.position[2]};
    const double r = std::sqrt(distance_squared(at, {}));
    if (input_.box &&
        !(turned ? input_.box->contains({r, r, r}) && input_.box->contains({-r, -r, -r})
                 : input_.box->contains(at)))
      return "the molecule reaches outside the network's grid";
    if (input_.in_densities.any() && !input_.in_densities[atom.element])
      return fmt::format(
          "the molecule has {}, for which [density] has no channel",
          atom.element == 0 ? "an atom of unknown element" : element_symbol(atom.element));
  }
  return {};
}

void MoleculeSet::warn_of_misfits() const {
  if (misfits_ == 0) return;
  observer_.warn(misfits_ == 1 ? first_misfit_
                               : fmt::format("{} (and likewise {})", first_misfit_,
                                             counted(misfits_ - 1, "other molecule")));
}

}  // namespace darkfield
