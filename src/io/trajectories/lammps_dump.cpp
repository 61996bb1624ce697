// LAMMPS's text dumps, of the styles atom and custom.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/elements.hpp"
#include "base/labels.hpp"
#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/trajectories/lammps.hpp"
#include "io/trajectories/text_trajectory.hpp"

namespace darkfield {
namespace {

class DumpTrajectory final : public TextTrajectory {
 public:
  DumpTrajectory(const Path& path, const TopologyHints& expected)
      : TextTrajectory(path),
        scales_(expected.scales),
        has_topology_(expected.atoms > 0),
        needs_ids_(has_topology_ && !expected.is_order_trusted) {}

 private:
  static constexpr std::size_t kAbsent = SIZE_MAX;

  struct Columns {
    std::size_t count = 0;
    std::size_t id = 0, charge = 0, type = 0, molecule = 0, element = 0, mass = 0;
    Size3 position = {}, image = {};
    std::array<bool, 3> is_scaled = {};
  };

  bool take_frame(Frame* frame) override {
    std::string_view line;
    if (!next_filled_line(line)) return false;
    std::size_t atoms = 0;
    std::optional<double> time;
    stated_ = {};
    for (line = squeezed(line); !line.starts_with("ITEM: ATOMS"); line = squeezed(needed_line())) {
      if (line.starts_with("ITEM: BOX BOUNDS")) {
        take_box(line.substr(16));
      } else if (line == "ITEM: NUMBER OF ATOMS") {
        atoms = take_count(reader().integer(needed_line(), "the number of atoms"));
      } else if (line == "ITEM: UNITS") {
        scales_ = lammps_scales(reader(), trim(needed_line()));
      } else if (line == "ITEM: TIME") {
        time = reader().real(needed_line(), "the time");
      } else if (line == "ITEM: TIMESTEP") {
        needed_line();
      } else {
        reader().fail("expected an ITEM line of a dump of atoms, not {}", quote(line));
      }
    }
    if (atoms == 0) reader().fail("no ITEM: NUMBER OF ATOMS comes before this line");
    if (frame == nullptr) {
      for (std::size_t i = 0; i < atoms; ++i) needed_line();
      return true;
    }
    find_columns(line.substr(11));
    start_frame(*frame, stated_,
                time && scales_ ? std::optional(*time * scales_->time) : std::nullopt);
    if (is_opening()) {
      take_first_atoms(atoms, *frame);
    } else {
      take_atoms(atoms, *frame);
    }
    return true;
  }

  // The line with single blanks between its words, valid until the next call.
  std::string_view squeezed(std::string_view line) {
    split_words(line, words);
    item_ = fmt::to_string(fmt::join(words, " "));
    return item_;
  }

  // A tilted box is given by the bounds of its corners, and a general one by its edges and origin.
  void take_box(std::string_view heading) {
    split_words(heading, words);
    const bool is_general = !words.empty() && words[0] == "abc";
    const bool is_tilted = !words.empty() && words[0] == "xy";
    std::array<bool, 3> repeats{true, true, true};
    if (words.size() >= (is_general ? 5 : is_tilted ? 6 : 3)) {
      for (std::size_t a = 0; a < 3; ++a) repeats[a] = words[words.size() - 3 + a] == "pp";
    }
    const std::size_t count = is_general ? 4 : is_tilted ? 3 : 2;
    Matrix3 rows{};
    Vec3 corner{};
    for (std::size_t a = 0; a < 3; ++a) {
      split_words(needed_line(), words);
      if (words.size() != count) reader().fail("expected {} numbers of the box", count);
      for (std::size_t i = 0; i < count; ++i) {
        (i < 3 ? rows[a][i] : corner[a]) =
            scales_.value_or(Scales()).length * reader().real(words[i], "the box");
      }
    }
    if (!is_general) {
      const double xy = rows[0][2], xz = rows[1][2], yz = rows[2][2];
      corner = {rows[0][0] - std::min({0.0, xy, xz, xy + xz}), rows[1][0] - std::min(0.0, yz),
                rows[2][0]};
      const Vec3 sides = difference({rows[0][1] - std::max({0.0, xy, xz, xy + xz}),
                                     rows[1][1] - std::max(0.0, yz), rows[2][1]},
                                    corner);
      if (std::ranges::min(sides) < 0) reader().fail("the cell is impossible: an edge is negative");
      rows = {Vec3{sides[0], 0, 0}, Vec3{xy, sides[1], 0}, Vec3{xz, yz, sides[2]}};
    }
    edges_ = rows;
    stated_ = declared_cell(reader().place().text(), {rows}, corner, repeats);
    corner_ = corner;
  }

  void find_columns(std::string_view heading) {
    split_words(trim(heading).empty() ? "id type xs ys zs" : heading, words);
    const auto find = [&](std::string_view name) -> std::size_t {
      const auto found_at = std::ranges::find(words, name);
      return found_at == words.end() ? kAbsent : found_at - words.begin();
    };
    at_ = {words.size(), find("id"),      find("q"),   std::min(find("typelabel"), find("type")),
           find("mol"),  find("element"), find("mass")};
    for (std::size_t a = 0; a < 3; ++a) {
      const std::string axis(1, "xyz"[a]);
      at_.position[a] = kAbsent;
      for (const std::string_view form : {"s", "su", "", "u"}) {  // the best comes last
        const std::size_t column = find(axis + std::string(form));
        if (column == kAbsent) continue;
        at_.position[a] = column;
        at_.is_scaled[a] = form.starts_with('s');
        at_.image[a] = form.ends_with('u') ? kAbsent : find('i' + axis);
      }
      if (at_.position[a] == kAbsent)
        reader().fail("the dump has no column {0}, {0}s, {0}u or {0}su, so no positions", axis);
    }
    if (at_.is_scaled[0] != at_.is_scaled[1] || at_.is_scaled[0] != at_.is_scaled[2])
      reader().fail("some coordinates are scaled, and some are not; dump x y z");
    if (at_.is_scaled[0] && edges_ == Matrix3{})
      reader().fail("the coordinates are scaled, but no ITEM: BOX BOUNDS comes before them");
    if (is_opening()) {
      has_ids_ = at_.id != kAbsent;
      has_charges_ = at_.charge != kAbsent;
    }
    if (needs_ids_ && !has_ids_) {
      reader().fail(
          "the dump has no id column, and LAMMPS writes atoms in any order; dump the ids, or set "
          "check_order=0 if the rows are sorted by id");
    }
    if (has_ids_ != (at_.id != kAbsent) || has_charges_ != (at_.charge != kAbsent))
      reader().fail("frame {} has other columns than frame 0", frame_index());
  }

  void split_row() {
    split_words(needed_line(), words);
    if (words.size() != at_.count)
      reader().fail("expected an atom's {} columns, not {}", at_.count, words.size());
  }

  Vec3 position() const {
    Vec3 given{}, images{};
    for (std::size_t a = 0; a < 3; ++a) {
      given[a] = read_decimal(reader(), words[at_.position[a]], "a coordinate");
      if (at_.image[a] != kAbsent)
        images[a] = static_cast<double>(reader().integer(words[at_.image[a]], "an image flag"));
    }
    const Vec3 wrapped = at_.is_scaled[0] ? moved(corner_, times(given, edges_), 1)
                                          : moved({}, given, scales_.value_or(Scales()).length);
    const Vec3 unwrapped = moved(wrapped, times(images, edges_), 1);
    check_position(reader(), unwrapped);
    return unwrapped;
  }

  double charge() const {
    const double value =
        scales_.value_or(Scales()).charge * read_decimal(reader(), words[at_.charge], "the charge");
    check_charge(reader(), value);
    return value;
  }

  std::string_view cell(std::size_t column) const { return column == kAbsent ? "" : words[column]; }
  std::string_view type() const { return cell(at_.type == kAbsent ? at_.element : at_.type); }

  AtomLabel label(std::int64_t id) const {
    AtomLabel made = lammps_label(type(), parse_integer(cell(at_.molecule)).value_or(0), id);
    if (const auto mass = parse_real(cell(at_.mass))) made.atomic_number = element_from_mass(*mass);
    if (made.atomic_number == 0) made.atomic_number = element_from_symbol(cell(at_.element));
    return made;
  }

  void take_first_atoms(std::size_t atoms, Frame& frame) {
    for (std::int64_t row = 1; std::cmp_less_equal(row, atoms); ++row) {
      split_row();
      ids_.push_back(has_ids_ ? reader().integer(words[at_.id], "the id") : row);
      frame.positions.push_back(position());
      if (has_charges_) frame.charges.push_back(charge());
      types_.emplace_back(type());
      if (!has_topology_) found.labels.push_back(label(ids_.back()));
    }
    const std::vector<std::uint32_t> rows = rows_by_id(reader().name(), ids_);
    ids_ = values_at(ids_, rows);
    types_ = values_at(types_, rows);
    frame.positions = values_at(frame.positions, rows);
    frame.charges = values_at(frame.charges, rows);
    found.labels = values_at(found.labels, rows);
    if (has_ids_) found.ids = ids_;
    if (!scales_) check_lammps_density(reader().name(), frame.cell, atoms);
  }

  void take_atoms(std::size_t atoms, Frame& frame) {
    frame.positions.resize(atoms);
    frame.charges.resize(has_charges_ ? atoms : 0);
    std::vector<bool> seen(atoms);
    for (std::size_t row = 0; row < atoms; ++row) {
      split_row();
      const std::int64_t id = has_ids_ ? reader().integer(words[at_.id], "the id") : ids_[row];
      const auto atom = index_of_id(ids_, id);
      if (!atom || seen[*atom]) {
        reader().fail("the id {} {}; every frame must hold the same atoms", id,
                      atom ? "comes twice" : "is not in frame 0");
      }
      seen[*atom] = true;
      if (!type().empty() && types_[*atom] != ShortName() && types_[*atom] != ShortName(type()))
        frame.has_other_types = true;
      frame.positions[*atom] = position();
      if (has_charges_) frame.charges[*atom] = charge();
    }
  }

  std::optional<Scales> scales_;
  bool has_topology_, needs_ids_;
  bool has_ids_ = false, has_charges_ = false;
  std::vector<std::int64_t> ids_;
  std::vector<ShortName> types_;  // in the first frame
  std::string item_;
  Columns at_;
  StatedCell stated_;
  Matrix3 edges_{};  // as written, though they may span no volume
  Vec3 corner_{};
};

}  // namespace

Coordinates open_lammps_dump(const Path& path, Observer& observer, const TopologyHints& expected) {
  return TextTrajectory::open(std::make_unique<DumpTrajectory>(path, expected), observer);
}

}  // namespace darkfield
