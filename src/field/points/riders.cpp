#include "field/points/riders.hpp"

#include <algorithm>

#include "base/labels.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "molecule/residues.hpp"
#include "molecule/selection.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kArrow = "->", kTypesetArrow = "→";

const FollowedAtoms& follow_some(const AtomsValue& source, std::string_view selection,
                                 const Place& place) {
  const FollowedAtoms& group = source.follow(selection, place);
  if (group.indices.empty()) fail("{}: {} matches no atom", place.text(), quote(selection));
  return group;
}

// Whether a selection's `values` name both atoms, and the second before the first. Only values
// that tell the two apart count, so "resid 7 and name O C" has O first wherever the file has it.
bool is_written_reversed(std::span<const Selection::Mask> values, std::size_t first,
                         std::size_t second) {
  bool has_second = false;
  for (const Selection::Mask& matches : values) {
    if (matches[first] == matches[second]) continue;
    if (matches[first]) return has_second;
    has_second = true;
  }
  return false;
}

// The first atom of each pair: of the only two, or of each residue that has two, if none has more.
std::vector<std::size_t> pair_starts(const FollowedAtoms& group) {
  if (group.indices.size() == 2) return {0};
  std::vector<std::size_t> starts;
  for (std::size_t i = 0, end = 0; i < group.labels.size(); i = end) {
    end = residue_end(group.labels, i);
    if (end > i + 2) return {};
    if (end == i + 2) starts.push_back(i);
  }
  return starts.size() > 1 ? starts : std::vector<std::size_t>();
}

}  // namespace

Riders::Riders(const Options& options, const AtomsValue& source, Observer& observer)
    : source_(source), are_bonds_(options.given("bond")) {
  const std::string_view key = are_bonds_ ? "bond" : "select";
  std::string text = options.text(key);
  if (const std::size_t at = text.find(kTypesetArrow); are_bonds_ && at != std::string::npos)
    text.replace(at, kTypesetArrow.size(), kArrow);
  const Place& place = options.place(key);
  if (!are_bonds_) {
    const FollowedAtoms& group = follow_some(source, text, place);
    for (std::size_t i = 0; i < group.indices.size(); ++i)
      ends_.push_back({End{&group, i}, End{&group, i}});
  } else if (const std::size_t arrow = text.find(kArrow); arrow == std::string::npos) {
    pair_within(follow_some(source, text, place), text, place, observer);
  } else {
    const FollowedAtoms& from = follow_some(source, text.substr(0, arrow), place);
    pair_across(from, follow_some(source, text.substr(arrow + kArrow.size()), place), place);
  }
  follow();
}

void Riders::pair_within(const FollowedAtoms& group, std::string_view selection, const Place& place,
                         Observer& observer) {
  const std::size_t count = group.indices.size();
  const std::vector<std::size_t> starts = pair_starts(group);
  if (starts.empty()) {
    fail(
        "{}: this matches {}, and a bond needs two; select two, or two in each residue, or write "
        "'FIRST -> SECOND' with a selection on each side",
        place.text(), counted(count, "atom"));
  }
  if (count > 2 * starts.size()) {
    observer.warn(fmt::format("{}: skipped {} with only one of these atoms", place.text(),
                              counted(count - 2 * starts.size(), "residue")));
  }
  const Atoms atoms{{}, std::vector<double>(count), {}, group.labels};
  const auto values = masks_of_values(selection, Structure(atoms, {}), group.indices);
  for (const std::size_t i : starts) {
    auto& [from, to] = ends_.emplace_back(std::array{End{&group, i}, End{&group, i + 1}});
    if (is_written_reversed(values, i, i + 1)) std::swap(from, to);
  }
}

void Riders::pair_across(const FollowedAtoms& from, const FollowedAtoms& to, const Place& place) {
  if (from.indices.size() != to.indices.size()) {
    fail("{}: this matches {} before the arrow and {} after it, and a bond needs one of each",
         place.text(), counted(from.indices.size(), "atom"), readable_count(to.indices.size()));
  }
  for (std::size_t i = 0; i < from.indices.size(); ++i)
    ends_.push_back({End{&from, i}, End{&to, i}});
}

void Riders::follow() {
  points_.resize(ends_.size());
  directions_.resize(are_bonds_ ? ends_.size() : 0);
  const NearestImage nearest(source_.cell.value_or(Cell()), source_.boundary);
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    const auto& [from, to] = ends_[i];
    points_[i] = from.position();
    if (!are_bonds_) continue;
    const Vec3 offset = nearest(difference(to.position(), from.position()));
    if (!(dot(offset, offset) > kTouchingSquared)) {
      fail("the bond {} has no direction, since its ends coincide in frame {}", name(i),
           source_.file_frame);
    }
    points_[i] = moved(points_[i], offset, 0.5);
    directions_[i] = moved({}, offset, 1 / length_of(offset));
  }
}

std::string Riders::End::name() const {
  const AtomLabel label = group->labels.empty() ? AtomLabel{} : group->labels[atom];
  if (is_nameless(label)) {  // its name may be only a type, which many atoms share
    const std::string_view own = label.name.view();
    const bool is_word = !own.empty() && is_letter(own[0]);
    return fmt::format("index {}{}{}", group->indices[atom], is_word ? ":" : "",
                       is_word ? own : "");
  }
  const std::string_view chain = chain_or_segment(label);
  const std::string_view residue = label.residue_name.view();
  return fmt::format("{}{}{}{}{}:{}", chain, chain.empty() ? "" : ":", residue,
                     is_digit(residue.back()) ? "_" : "", residue_number(label), label.name.view());
}

std::string Riders::name(std::size_t rider) const {
  const auto& [from, to] = ends_[rider];
  return are_bonds_ ? fmt::format("{}{}{}", from.name(), kArrow, to.name()) : from.name();
}

const AtomLabel* Riders::label(std::size_t rider) const {
  const End& end = ends_[rider][0];
  return are_bonds_ || end.group->labels.empty() ? nullptr : &end.group->labels[end.atom];
}

bool Riders::has_named_residue(std::size_t rider) const {
  const End& end = ends_[rider][0];
  return !end.group->labels.empty() && !is_nameless(end.group->labels[end.atom]);
}

std::vector<Bond> Riders::carriers() const {
  std::vector<Bond> pairs;
  pairs.reserve(ends_.size());
  for (const auto& [from, to] : ends_)
    pairs.push_back({from.group->indices[from.atom], to.group->indices[to.atom]});
  return pairs;
}

std::span<const std::uint32_t> Riders::atoms_under() const {
  if (are_bonds_) return {};
  return ends_[0][0].group->counted;
}

std::string_view chain_or_segment(const AtomLabel& label) {
  return label.chain.view().empty() ? label.segment.view() : label.chain.view();
}

std::string residue_number(const AtomLabel& label) {
  return std::to_string(label.residue)
      .append(label.insertion_code > ' ' ? 1 : 0, label.insertion_code);
}

}  // namespace darkfield
