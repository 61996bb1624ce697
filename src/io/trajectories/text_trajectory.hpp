// What the text formats with many frames share: counting the frames, and reading them on demand.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/trajectories/trajectory.hpp"

namespace darkfield {

class TextTrajectory : public Trajectory {
 public:
  // Reads the first frame and counts the others. A file of one frame is not read again.
  static Coordinates open(std::unique_ptr<TextTrajectory> trajectory, Observer& observer);

  std::size_t frames() const final { return frames_; }
  void read(std::size_t index, Frame& frame) final;

 protected:
  explicit TextTrajectory(Path path) : path_(std::move(path)) {}

  // Reads the next frame, or with a null `frame` only passes over it. False at the end of the file.
  virtual bool take_frame(Frame* frame) = 0;

  const LineReader& reader() const { return *reader_; }
  std::size_t frame_index() const { return next_; }
  // Whether this is the first reading of the first frame, which fills `found`.
  bool is_opening() const { return frames_ == 0; }

  // These two are false at the end of the file.
  bool next_line(std::string_view& line);
  bool next_filled_line(std::string_view& line);
  // The next line that is not blank, which the frame needs.
  std::string_view needed_line();
  void put_back(std::string_view line);
  // Checks a frame's count of atoms against the limit and the first frame.
  std::size_t take_count(std::int64_t count);

  Coordinates found;
  std::vector<std::string_view> words;

 private:
  struct EndsInFrame {};
  void rewind();
  bool count_frames(Frame& first, Observer& observer);

  Path path_;
  std::optional<LineReader> reader_;
  std::string held_;
  bool is_holding_ = false;
  std::size_t atoms_ = 0;
  std::size_t frames_ = 0;
  std::size_t next_ = 0;
};

}  // namespace darkfield
