#include "io/trajectories/text_trajectory.hpp"

#include <utility>

#include "base/text.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {

Coordinates TextTrajectory::open(std::unique_ptr<TextTrajectory> trajectory, Observer& observer) {
  Frame first;
  if (!trajectory->count_frames(first, observer))
    report_cut_off(trajectory->path_.string(), trajectory->frames_, observer);
  Coordinates file = std::move(trajectory->found);
  file.atoms = trajectory->atoms_;
  if (trajectory->frames_ == 1) {
    file.trajectory = single_frame(std::move(first)).trajectory;
  } else {
    trajectory->reader_.reset();
    file.trajectory = std::move(trajectory);
  }
  return file;
}

// Returns whether the file ends where a frame does.
bool TextTrajectory::count_frames(Frame& first, Observer& observer) {
  rewind();
  try {
    for (; take_frame(next_ == 0 ? &first : nullptr); frames_ = ++next_) observer.check_cancelled();
    if (frames_ < 2 || reader_->line_was_terminated()) return frames_ > 0;
    // The last line may be whole or not, which only parsing it tells.
    Frame last;
    read(--frames_, last);
    ++frames_;
    return true;
  } catch (const EndsInFrame&) {
    return false;
  } catch (const Error&) {
    if (frames_ == 0 || reader_->line_was_terminated() || observer.cancelled()) throw;
    return false;
  }
}

void TextTrajectory::rewind() {
  reader_.emplace(path_);
  is_holding_ = false;
  next_ = 0;
}

void TextTrajectory::read(std::size_t index, Frame& frame) {
  if (!reader_ || index < next_) rewind();
  try {
    while (next_ <= index && take_frame(next_ == index ? &frame : nullptr)) ++next_;
  } catch (const EndsInFrame&) {
    next_ = index;
  } catch (const Error&) {
    next_ = SIZE_MAX;  // the reader is in the middle of a frame
    throw;
  }
  if (next_ <= index) reader_->fail("the file ends before frame {}", index);
}

bool TextTrajectory::next_line(std::string_view& line) {
  if (!std::exchange(is_holding_, false)) return reader_->next(line);
  line = held_;
  return true;
}

bool TextTrajectory::next_filled_line(std::string_view& line) {
  while (next_line(line)) {
    if (!trim(line).empty()) return true;
  }
  return false;
}

std::string_view TextTrajectory::needed_line() {
  std::string_view line;
  if (!next_filled_line(line)) throw EndsInFrame();
  return line;
}

void TextTrajectory::put_back(std::string_view line) {
  held_ = std::string(line);
  is_holding_ = true;
}

std::size_t TextTrajectory::take_count(std::int64_t count) {
  if (count < 1) reader_->fail("frame {} has no atoms", next_);
  check_atom_count(*reader_, count);
  if (is_opening()) atoms_ = count;
  check_frame_size(reader_->place().text(), next_, count, atoms_);
  return atoms_;
}

}  // namespace darkfield
