#include "io/molecules/pdb.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/molecules/atom_lines.hpp"
#include "io/molecules/gemmi_parsers.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

// gemmi ignores a CRYST1 line without angles, and keeps one cell for all models.
std::optional<Vec3> read_cell(std::string_view line) {
  const auto side = [&](std::size_t first) {
    return parse_real(columns(line, first, first + 8)).value_or(0);
  };
  return cell_from_sides({side(7), side(16), side(25)});
}

// Atom lines on their way through gemmi. It groups atoms by chain and residue, so each line's
// serial is replaced by its index in the batch, which restores the order of the file.
class AtomBatch {
 public:
  // Takes an aligned line.
  void add(std::string_view line) {
    const fmt::format_int serial(size());
    const std::size_t start = text_.size();
    text_.append(kLineBytes - 1, ' ').push_back('\n');
    char* const copy = &text_[start];
    std::copy_n("ATOM", 4, copy);
    std::copy_n(serial.data(), serial.size(), copy + 11 - serial.size());
    // Programs put anything in the formal charge after column 78, and gemmi would refuse it.
    line.copy(copy + 12, 78 - 12, 12);
    // To gemmi, the fourth letter of a residue name such as TIP3 is part of the chain.
    copy[20] = ' ';
    // It knows no Fortran exponents.
    std::replace_if(
        copy + 30, copy + 54, [](char c) { return c == 'D' || c == 'd'; }, 'E');
    // With no element it guesses from the name's alignment, and takes CHARMM's CA for calcium.
    if (!is_letter(copy[76]) && !is_letter(copy[77])) std::copy_n(" X", 2, copy + 76);
    extras_.push_back({is_hetero_line(line), line[20], line[22], line[26]});
  }

  bool full() const { return size() == kLines; }

  // Each of these two appends the batch's atoms and empties it.
  void move_to(std::vector<Vec3>& positions) {
    drain(positions, [](const PdbAtom& atom) { return atom.position; });
  }
  void move_to(std::vector<AtomLabel>& labels) {
    drain(labels, [&](const PdbAtom& atom) { return label_of(atom, extras_[atom.serial]); });
  }

 private:
  static constexpr std::size_t kLines = 1024;  // indices must fit the serial's five columns
  static constexpr std::size_t kLineBytes = 81;

  // What gemmi drops, or keeps only once for a residue.
  struct Extras {
    bool hetero;
    char residue_name_end, number_start, after_number;
  };

  static AtomLabel label_of(const PdbAtom& atom, const Extras& extras) {
    AtomLabel label;
    label.name = ShortName(atom.name);
    label.residue_name = ShortName(trim(std::string(atom.residue_name) + extras.residue_name_end));
    label.chain = ShortName(atom.chain);
    label.segment = ShortName(atom.segment);
    label.atomic_number = static_cast<std::uint8_t>(atom.atomic_number);
    label.hetero = extras.hetero;
    label.residue = atom.residue;
    // Hybrid-36 goes on in lower case after ZZZZ; other writers take the insertion code's column.
    if (is_letter(extras.number_start) && extras.number_start >= 'a') {
      label.residue += 26 * 36 * 36 * 36;
    } else if (is_digit(extras.after_number)) {
      label.residue = 10 * atom.residue + (atom.residue < 0 ? -1 : 1) * (extras.after_number - '0');
    }
    if (is_letter(extras.after_number)) label.insertion_code = extras.after_number;
    return label;
  }

  std::size_t size() const { return extras_.size(); }

  template <class T, class Convert>
  void drain(std::vector<T>& into, Convert convert) {
    if (extras_.empty()) return;
    const std::size_t start = into.size();
    into.resize(start + size());
    parse_pdb(text_, [&](const PdbAtom& atom) { into[start + atom.serial] = convert(atom); });
    text_.clear();
    extras_.clear();
  }

  std::string text_;
  std::vector<Extras> extras_;
};

class PdbTrajectory : public Trajectory {
 public:
  PdbTrajectory(Path path, std::size_t atoms, std::size_t frames)
      : path_(std::move(path)), atoms_(atoms), frames_(frames) {}

  std::size_t frames() const override { return frames_; }

  void read(std::size_t index, Frame& frame) override {
    if (!reader_ || index * atoms_ < passed_) {
      reader_.emplace(path_);
      lines_.emplace(*reader_);
      passed_ = 0;
    }
    frame.positions.clear();
    AtomBatch batch;
    std::string spaced;
    for (std::string_view line; passed_ < (index + 1) * atoms_;) {
      if (!lines_->next(line)) reader_->fail("the file ends before frame {}", index);
      if (passed_++ < index * atoms_) continue;
      try {
        line = aligned_atom_line(*reader_, line, spaced);
        read_pdb_position(*reader_, line);  // refuses what gemmi would read as 0
      } catch (const Error& error) {
        if (frames_ == 1) throw;
        fail("{} (in frame {})", error.what(), index);
      }
      batch.add(line);
      if (batch.full()) batch.move_to(frame.positions);
    }
    batch.move_to(frame.positions);
    frame.cell = read_cell(lines_->cell_line());
  }

 private:
  Path path_;
  std::size_t atoms_;
  std::size_t frames_;
  std::optional<LineReader> reader_;
  std::optional<AtomLines> lines_;
  std::size_t passed_ = 0;  // atom lines, over all models
};

}  // namespace

Coordinates open_pdb(const Path& path, Observer& observer) {
  LineReader reader(path);
  std::vector<AtomLabel> labels;
  AtomBatch batch;
  AtomLines lines(reader);
  std::string spaced, locations, names, first_atom;
  std::size_t frames = 0, count = 0;
  std::optional<Place> renamed;  // where this frame first names an atom otherwise than frame 0
  const auto end_model = [&] {
    batch.move_to(labels);
    if (count != labels.size()) {
      reader.fail("frame {} has {}, but frame 0 has {}", frames, counted(count, "atom"),
                  readable_count(labels.size()));
    }
    if (renamed) fail_other_atoms(*renamed, frames);
    observer.check_cancelled();
    ++frames;
    count = 0;
  };
  bool cut_in_line = false;
  for (std::string_view line; lines.next(line);) {
    cut_in_line = !reader.line_was_terminated() && line.size() < 54 && !first_atom.empty();
    if (cut_in_line && lines.after_end()) end_model();
    if (cut_in_line && frames > 0) break;
    line = aligned_atom_line(reader, line, spaced);
    // After END, another first atom starts another molecule of the same frame, as `cat` leaves it.
    const std::string_view name = line.substr(12, 4), atom = line.substr(12, 15);
    if (first_atom.empty()) first_atom = atom;
    if (lines.after_end() && count > 0 && (lines.in_model() || atom == first_atom)) end_model();
    if (frames == 0) {
      check_atom_count(reader, count + 1);
      batch.add(line);
      if (batch.full()) batch.move_to(labels);
      locations.push_back(pdb_location(line));
      names += name;
    } else if (!renamed && count < labels.size() &&
               std::memcmp(&names[4 * count], name.data(), 4) != 0) {
      renamed = reader.place();
    }
    ++count;
  }
  batch.move_to(labels);
  if (labels.empty()) fail("{}: no ATOM or HETATM lines, so no atoms", reader.name());
  const bool ended = lines.after_end() && !cut_in_line;
  const bool whole = count > 0 && (count >= labels.size() || ended || renamed);
  if (whole) end_model();
  if (!whole || cut_in_line || (ended && lines.in_model()))
    report_cut_off(reader.name(), frames, observer);
  const std::size_t atoms = labels.size();
  return {atoms, std::make_unique<PdbTrajectory>(path, atoms, frames), std::move(labels),
          std::move(locations)};
}

}  // namespace darkfield
