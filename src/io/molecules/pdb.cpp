// PDB coordinates.
#include <cstring>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/molecules/pdb_record.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

AtomLabel read_whole_label(std::string_view line) {
  AtomLabel label = read_pdb_label(line);
  label.segment = ShortName(columns(line, 73, 76));
  label.atomic_number = element_from_symbol(columns(line, 77, 78));
  return label;
}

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
    std::string spaced;
    for (std::string_view line; passed_ < (index + 1) * atoms_;) {
      if (!lines_->next(line)) reader_->fail("the file ends before frame {}", index);
      if (passed_++ < index * atoms_) continue;
      try {
        frame.positions.push_back(
            read_pdb_position(*reader_, aligned_atom_line(*reader_, line, spaced)));
      } catch (const Error& error) {
        if (frames_ == 1) throw;
        fail("{} (in frame {})", error.what(), index);
      }
    }
    start_frame(frame, lines_->cell(), lines_->time());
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
  AtomLines lines(reader);
  std::string spaced, locations, names, first_atom;
  std::size_t frames = 0, count = 0;
  std::optional<Place> renamed;  // where this frame first names an atom otherwise than frame 0
  const auto end_model = [&] {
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
      labels.push_back(read_whole_label(line));
      locations.push_back(line[kAltLocAt]);
      names += name;
    } else if (!renamed && count < labels.size() &&
               std::memcmp(&names[4 * count], name.data(), 4) != 0) {
      renamed = reader.place();
    }
    ++count;
  }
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
