#include "molecule/frame_source.hpp"

#include <numeric>

#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "molecule/pose.hpp"
#include "molecule/selection.hpp"

namespace darkfield {
namespace {

std::vector<std::uint32_t> selection(const Options& options, std::string_view key,
                                     const Molecule& molecule) {
  if (!options.given(key)) return {};
  const Atoms& atoms = molecule.atoms;
  const std::string expression = options.text(key);
  std::vector<std::uint32_t> indices;
  try {
    indices = select_atoms(expression, atoms, molecule.bonds);
  } catch (const Error& error) {
    options.place(key).fail("{}", error.what());
  }
  if (indices.empty()) {
    fail("{}: {} matches none of the {}", options.place(key).text(), quote(expression),
         counted(atoms.size(), "atom"));
  }
  return indices;
}

void gather(const std::vector<Vec3>& all, const std::vector<std::uint32_t>& indices,
            std::vector<Vec3>& some) {
  some.resize(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) some[i] = all[indices[i]];
}

}  // namespace

FrameSource::FrameSource(const Options& options, Molecule molecule, Atoms& atoms,
                         Observer& observer)
    : trajectory_(std::move(molecule.trajectory)),
      observer_(observer),
      selected_(selection(options, "select", molecule)),
      fit_(selection(options, "align", molecule)) {
  choose_frames(options);
  if (!fit_.empty() && fit_.size() < 3) {
    fail("{}: this matches {}, and it takes three to fix a rotation; align by more atoms",
         options.place("align").text(), counted(fit_.size(), "atom"));
  }
  if (!selected_.empty()) merged_ = unite_charges(molecule.atoms, molecule.bonds, selected_);
  std::vector<std::uint32_t> watched = selected_;
  if (watched.empty()) {
    watched.resize(molecule.atoms.size());
    std::iota(watched.begin(), watched.end(), 0);
  }
  detector_.emplace(molecule.atoms, watched);
  atoms = selected_.empty() ? std::move(molecule.atoms) : subset(molecule.atoms, selected_);
  ready_.swap(atoms.positions);
  frame_.positions.swap(ready_);
  load(0);
  atoms.positions.swap(ready_);
  if (count_ == 1) trajectory_.reset();
}

// "N", or "FIRST:LAST:STEP" with any part left out. Negative numbers count from the end.
void FrameSource::choose_frames(const Options& options) {
  const auto total = static_cast<std::int64_t>(trajectory_->frames());
  const Place& place = options.place("frames");
  const std::string text = options.text("frames");
  const std::vector<std::string_view> parts = split(text, ':');
  const auto number = [&](std::size_t i, std::int64_t fallback) {
    if (i >= parts.size() || parts[i].empty()) return fallback;
    const auto value = parse_integer(parts[i]);
    if (!value || parts.size() > 3) {
      place.fail("frames must be N or FIRST:LAST:STEP, not {}", quote(text));
    }
    return *value < 0 && i < 2 ? *value + total : *value;
  };
  const std::int64_t first = number(0, 0), step = number(2, 1);
  const std::int64_t last = parts.size() == 1 && !text.empty() ? first : number(1, total - 1);
  if (step < 1) place.fail("the step of frames must be at least 1");
  if (first < 0 || first >= total || last < first) {
    fail("{}: this picks none of the {}, numbered 0 to {}", place.text(), counted(total, "frame"),
         total - 1);
  }
  if (last >= total) {
    observer_.warn(
        fmt::format("{}: the last frame is {}, counting from 0", place.text(), total - 1));
  }
  first_ = first;
  step_ = step;
  count_ = (std::min(last, total - 1) - first) / step + 1;
}

void FrameSource::load(std::size_t index) {
  const std::size_t in_file = first_ + index * step_;
  trajectory_->read(in_file, frame_);
  const auto lengths = frame_.cell ? std::optional(frame_.cell->lengths()) : std::nullopt;
  if (const auto split = detector_ ? detector_->inspect(frame_.positions, lengths) : std::nullopt) {
    observer_.warn(fmt::format(
        "periodic wrapping seems to have split the solute in frame {}: {}; the sum has open "
        "boundaries, so make the solute whole first",
        in_file, *split));
    detector_.reset();
  }
  if (index == 0) gather(frame_.positions, fit_, reference_);
  if (index > 0 && !fit_.empty())
    superpose(frame_.positions, fit_, reference_, frame_.cell ? &*frame_.cell : nullptr);
  if (selected_.empty()) {
    ready_.swap(frame_.positions);
  } else {
    gather(frame_.positions, selected_, ready_);
  }
}

std::optional<Cell> FrameSource::advance(std::size_t index, std::vector<Vec3>& positions) {
  if (index > 0) {
    if (index == expected_) {
      loading_.wait();
    } else {
      loading_.drop();
      load(index);
    }
    positions.swap(ready_);
  }
  const std::optional<Cell> cell = frame_.cell;
  // When workers share the frames, the next stride is likely to equal the last.
  expected_ = index + std::max<std::size_t>(index - current_, 1);
  current_ = index;
  if (expected_ < count_) loading_.start([this, next = expected_] { load(next); });
  return cell;
}

}  // namespace darkfield
