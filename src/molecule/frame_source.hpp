// The frames of [atoms]: sliced by frames=, unwrapped, superposed by align= and reduced by select=.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "config/options.hpp"
#include "io/molecules/molecule_files.hpp"
#include "molecule/arranger.hpp"
#include "molecule/atoms_stage.hpp"
#include "molecule/boundary.hpp"
#include "molecule/frame_queue.hpp"
#include "molecule/partial_frames.hpp"
#include "molecule/selection.hpp"
#include "molecule/wrapping.hpp"

namespace darkfield {

class FrameSource {
 public:
  // Fills in `value`, which has its title, with the first chosen frame, and keeps it up to date.
  FrameSource(const Options& options, const BoundaryRequest& request, Molecule molecule,
              AtomsValue& value, Observer& observer);

  // Shows frame `index` of those chosen. Frames may come in any order.
  void advance(std::size_t index);
  void show_first();

  // What was done, for the summary.
  struct Account {
    std::string boundary_reason;
    std::string fit;              // words for the atoms that frames are superposed by
    std::size_t merged = 0;       // charges of unselected atoms, into selected ones
    std::size_t solvent = 0;      // atoms of water and free ions, left out by default
    bool fills_cell = false;      // though the sum is open
    bool unwraps = false;         // each frame
    bool has_moved = false;       // atoms of the first frame
    bool has_stale_cell = false;  // which is ignored
    bool is_turned = false;       // without its cell, which then moves nothing
    double overlap = 0;  // the share of waters that the file's first frame packs onto others
  };
  const Account& account() const { return account_; }
  double bytes() const;

  // For AtomsValue's members.
  const Structure& structure() const { return *structure_; }
  // Indices in the structure of the value's atoms.
  const Indices& counted_atoms() const { return counted_; }
  std::uint32_t counted_index(std::uint32_t atom) const;
  // Of all of the structure's atoms, in the present frame.
  const std::vector<Vec3>& all_positions() const;
  Indices matching(std::string_view expression, const Place& place, bool needs_all) const {
    return match(expression, place, needs_all).atoms;
  }
  const FollowedAtoms& follow(Indices atoms);
  // While the job is planned: a result will depend on which atom is which.
  void use_labels() { uses_labels_ = true; }
  std::pair<Cell, Vec3> cell_of(std::size_t index);

 private:
  struct Match {
    Indices atoms;                              // in the first frame
    std::optional<Selection> by_distance = {};  // if other frames may give others
  };

  struct Prepared {
    Frame all;  // with its positions arranged, and the rest as read
    std::optional<Cell> cell;
    Vec3 corner{};
    std::vector<Vec3> positions;  // of the counted atoms, unless those are all
    std::vector<double> charges;  // if they vary
    std::vector<bool> is_in;
    std::vector<double> chain_distances;
  };

  void choose_frames(const Options& options, std::size_t in_files, Observer& observer);
  bool is_turned_solute(const Options& options, const BoundaryRequest& request,
                        Trajectory& trajectory) const;
  void select(const Options& options, const BoundaryRequest& request);
  void settle_boundary(const Options& options, const BoundaryRequest& request);
  void choose_fit(const Options& options, const BoundaryRequest& request);
  Match match(std::string_view expression, const Place& place, bool needs_all) const;
  Match match_some(const Options& options, std::string_view key) const;
  std::size_t in_file(std::size_t index) const { return first_ + index * step_; }

  void prepare(std::size_t index, Prepared& frame);
  std::vector<bool> prepare_charges(Prepared& frame, const Periodicity& lattice) const;
  void check_like_first(std::size_t index, const Frame& frame) const;
  void check_overlap(std::size_t index, const Prepared& frame);
  void show(std::size_t index);
  [[noreturn]] void refuse_split(std::size_t index, const std::string& evidence) const;

  AtomsValue& value_;
  std::size_t first_ = 0;
  std::size_t step_ = 1;
  std::size_t threads_ = 1;
  bool checks_;  // for split molecules
  bool is_boundary_auto_;
  bool uses_labels_ = false;
  Account account_;

  Atoms all_;  // in the first frame, as read; the value has the labels if it has every atom
  std::vector<Bond> bonds_;
  Frame first_frame_;  // without its positions
  FirstCell cell_;
  std::optional<StoredSubset> subset_;
  std::optional<Structure> structure_;

  Indices counted_;
  std::optional<Selection> changing_;  // select=, if each frame has its own atoms
  std::vector<Bond> united_;
  Arranger::Roles roles_;
  std::optional<Arranger> arranger_;
  std::optional<SplitDetector> detector_;
  std::deque<FollowedAtoms> followed_;

  Prepared present_;
  std::size_t shown_ = 0;
  std::size_t last_cell_ = 0;                  // the frame that `cell_of` read last
  std::optional<FrameQueue<Prepared>> queue_;  // last, as its threads use the rest
};

}  // namespace darkfield
