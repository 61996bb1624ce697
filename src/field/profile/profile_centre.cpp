#include "field/profile/profile_centre.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.hpp"

namespace darkfield {
namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;
// A circular mean is the direction of a mean of unit vectors. That is clear if it is longer than
// the first of these, and mostly noise if it is shorter than the second.
constexpr double kClearResultant = 0.2, kFaintResultant = 0.1;

// Of every atom, or of about `most` of them.
std::complex<double> resultant(const FollowedAtoms& atoms, const Heights& heights,
                               std::size_t most = SIZE_MAX) {
  const std::size_t count = atoms.positions.size(), step = count / most + 1;
  std::complex<double> sum;
  for (std::size_t i = 0; i < count; i += step)
    sum += std::polar(1.0, kFullTurn * heights(atoms.positions[i]) / heights.length);
  return sum / static_cast<double>(ceil_div(count, step));
}

// Whether a circular mean has less than `least` along a clear, rough direction of the centre.
bool misleads(std::complex<double> own, std::complex<double> rough, double least) {
  return std::abs(rough) > kClearResultant &&
         (own * std::conj(rough)).real() < least * std::abs(rough);
}

}  // namespace

Heights::Heights(const AtomsValue& source, int axis)
    : normal(source.cell.value().reciprocal()[axis]),
      corner(source.corner),
      length(1 / length_of(normal)) {
  normal = moved({}, normal, length);
}

const FollowedAtoms* follow_if_any(const AtomsValue& source, std::string_view selection) {
  try {
    const FollowedAtoms& found = source.follow(selection, {});
    return found.indices.empty() ? nullptr : &found;
  } catch (const Error&) {
    return nullptr;
  }
}

ProfileCentre::ProfileCentre(const Options& options, const AtomsValue& source, const Heights& first,
                             const FollowedAtoms* waters, Observer& observer)
    : periodic_(source.boundary == Boundary::periodic) {
  const std::string selection = options.text("centre");
  const Place& place = options.place("centre");
  if (lower(selection) == "none") return;
  const FollowedAtoms* lipids = follow_if_any(source, "lipid");
  atoms_ = residues_ = lipids;
  if (!selection.empty()) {
    atoms_ = &source.follow(selection, place);
    if (atoms_->indices.empty()) fail("{}: {} matches no atom", place.text(), quote(selection));
    residues_ = follow_if_any(source, fmt::format("same residue as ({})", selection));
    if (residues_ == nullptr) residues_ = atoms_;
  }
  if (atoms_ == nullptr) return;
  if (lipids != nullptr && std::ranges::includes(lipids->indices, atoms_->indices))
    waters_ = waters;

  const bool is_even = periodic_ && std::abs(guide(first)) < kFaintResultant &&
                       std::abs(resultant(*atoms_, first)) < kFaintResultant;
  if (is_even && selection.empty()) {
    observer.warn(
        "the lipids form no single layer across this axis, so the frames are not centred; check "
        "axis=, or pick one bilayer with centre=");
    atoms_ = nullptr;
    return;
  }
  if (is_even) {
    observer.warn(fmt::format(
        "{}: these atoms are spread along the axis, so their centre will wander", place.text()));
  }
  // The two means differ for a lopsided bilayer, so the first frame chooses for all.
  if (periodic_) is_plain_ = misleads(resultant(*atoms_, first), guide(first), kClearResultant);
  text_ = selection.empty() ? "the lipids" : quote(selection);
}

// Points roughly at the centre where the atoms alone may not: two sheets of head groups that are
// over half a cell apart have their circular mean in the water.
std::complex<double> ProfileCentre::guide(const Heights& heights) const {
  constexpr std::size_t kSample = 20'000;
  if (waters_ != nullptr) {
    const std::complex<double> wet = resultant(*waters_, heights, kSample);
    if (std::abs(wet) > kClearResultant) return -wet;
  }
  return resultant(*residues_, heights, kSample);
}

double ProfileCentre::height(const Heights& heights) const {
  if (atoms_ == nullptr) return heights.length / 2;
  double near = 0;
  if (periodic_) {
    const std::complex<double> own = resultant(*atoms_, heights), rough = guide(heights);
    const bool is_misled = is_plain_ || misleads(own, rough, kFaintResultant);
    near = std::arg(is_misled ? rough : own) / kFullTurn * heights.length;
    if (!is_misled) return near;
  }
  double sum = 0;
  for (const Vec3& position : atoms_->positions) {
    const double offset = heights(position) - near;
    sum += periodic_ ? std::remainder(offset, heights.length) : offset;
  }
  return near + sum / static_cast<double>(atoms_->positions.size());
}

}  // namespace darkfield
