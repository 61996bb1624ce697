// The molecules that a network takes as samples.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "nn/data/molecule_batch.hpp"

namespace darkfield {

// What a model's [atoms], [grid] and [density] layers say about its input.
struct MoleculeInput {
  std::vector<Path> files;
  bool center = true;
  bool turn = false;
  double shift = 0;
  std::size_t turns = 1;
  std::optional<Box> box;                   // of its last grid
  std::bitset<kElementCount> in_densities;  // none if it has no densities

  Placing for_training(Random& random) const { return Placing::at_random(random, turn, shift); }
  // Test-time augmentation: rotation `index` of `turns`. Rotation 0 is the identity.
  Placing for_prediction(std::size_t index) const;
};

// Whether the extension is that of a format with charges and coordinates.
bool is_molecule_sample(const Path& path);

class MoleculeSet {
 public:
  struct Origin {
    std::string file;
    std::optional<std::size_t> index = {};  // with `name`, in a file of several
    std::string name = {};

    std::string text() const { return index ? fmt::format("{}[{}]", file, *index) : file; }
  };

  // A misfit reaches outside the grid, or has an element with no channel. With `whole_only` it is
  // refused.
  MoleculeSet(const MoleculeInput& input, bool whole_only, Observer& observer)
      : input_(input), whole_only_(whole_only), observer_(observer) {}

  // A MOL2 gives each of its molecules if `whole_library`; those that are refused go to `rejected`,
  // with the message. Otherwise a file gives one molecule, or an Error.
  void add(const Path& file, bool whole_library);
  const std::vector<std::pair<Origin, std::string>>& rejected() const { return rejected_; }
  bool has_misfits() const { return misfits_ > 0; }
  void warn_of_misfits() const;

  std::size_t size() const { return molecules_.size(); }
  const Origin& origin(std::size_t index) const { return origins_[index]; }
  std::span<const BatchAtom> operator[](std::size_t index) const { return molecules_[index]; }

 private:
  void add(const Atoms& atoms, Origin origin);
  void reject(Origin origin, const std::string& cause);
  // Why the molecule is a misfit, or empty.
  std::string misfit(std::span<const BatchAtom> molecule) const;

  const MoleculeInput& input_;
  bool whole_only_;
  Observer& observer_;
  std::vector<Origin> origins_;
  std::vector<std::vector<BatchAtom>> molecules_;
  std::vector<std::pair<Origin, std::string>> rejected_;
  std::size_t misfits_ = 0;
  std::string first_misfit_;
};

}  // namespace darkfield
