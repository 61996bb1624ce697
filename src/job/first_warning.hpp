// Of the warnings that many frames may give, the earliest frame's.
#pragma once

#include <limits>
#include <string>

#include "job/accumulators.hpp"

namespace darkfield {

class FirstWarning final : public Accumulator {
 public:
  void add(std::size_t frame, const std::string& text) {
    if (frame >= frame_) return;
    frame_ = frame;
    text_ = text;
  }
  void merge(const Accumulator& copy) override {
    const auto& other = dynamic_cast<const FirstWarning&>(copy);
    add(other.frame_, other.text_);
  }
  void pool(Ranks& ranks) override {
    const double own = -static_cast<double>(frame_);
    if (ranks.largest(own) > own) text_.clear();
    for (int owner = 0; owner < ranks.count(); ++owner) {
      std::string text = text_;
      ranks.broadcast_list(owner, text);
      if (!text.empty()) text_ = text;
    }
  }

  // Empty if there is none.
  const std::string& text() const { return text_; }

 private:
  std::size_t frame_ = std::numeric_limits<std::size_t>::max();
  std::string text_;
};

}  // namespace darkfield
