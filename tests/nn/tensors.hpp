// Tensors for testing operators, stored among NaNs.
#pragma once

#include <cmath>
#include <utility>

#include "support/backends.hpp"
#include "support/reference.hpp"

namespace darkfield::test {

// A fixture that opens its backend once.
class OnOneBackend : public OnEveryBackend {
 protected:
  Backend& device() { return device_ != nullptr ? *device_ : *(device_ = &backend()); }

 private:
  Backend* device_ = nullptr;
};

// The floats before a view and between its cells.
struct Margins {
  std::size_t offset, gap;
};
inline constexpr Margins kDense{0, 0}, kAligned{32, 32}, kUnaligned{3, 5};

// `values` are in the order sample, cell, channel.
class StoredTensor {
 public:
  // An input. Whatever is read outside the view is NaN.
  StoredTensor(Backend& backend, const Shape& shape, Margins margins, std::span<const float> values)
      : StoredTensor(backend, shape, margins, values, NAN) {}
  // An output, which starts as NaN among sentinels.
  StoredTensor(Backend& backend, const Shape& shape, Margins margins)
      : StoredTensor(backend, shape, margins, std::vector<float>(shape.count(), NAN), kSentinel) {}
  StoredTensor(const StoredTensor&) = delete;
  StoredTensor& operator=(const StoredTensor&) = delete;

  const View& view() const { return view_; }

  // Fails the test if anything outside the view has changed.
  std::vector<float> read() const {
    std::vector<float> all(array_.size()), values(view_.shape.count());
    array_.download(all);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::exchange(all[at(i)], outside_);
    const auto changed = [&](float x) {
      return std::isnan(outside_) ? !std::isnan(x) : x != outside_;
    };
    EXPECT_EQ(std::count_if(all.begin(), all.end(), changed), 0) << "writes outside the view";
    return values;
  }

 private:
  static constexpr float kSentinel = -12345;

  StoredTensor(Backend& backend, const Shape& shape, Margins margins, std::span<const float> values,
               float outside)
      : array_(backend),
        view_{&array_, margins.offset, shape.channels + margins.gap, shape},
        outside_(outside) {
    // One more sample follows as a guard, and must not be written.
    std::vector<float> all(view_.offset + (shape.batch + 1) * shape.cells() * view_.pitch, outside);
    for (std::size_t i = 0; i < values.size(); ++i) all[at(i)] = values[i];
    array_.upload(all);
  }

  std::size_t at(std::size_t i) const {
    return view_.offset + i / view_.shape.channels * view_.pitch + i % view_.shape.channels;
  }

  Array<float> array_;
  View view_;
  float outside_;
};

// Each value must be within absolute + relative * |expected|, and so not NaN.
inline void expect_close(std::span<const float> values, std::span<const double> expected,
                         double absolute, double relative = 0) {
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double allowed = absolute + relative * std::abs(expected[i]);
    if (std::abs(values[i] - expected[i]) <= allowed) continue;
    FAIL() << "element " << i << " is " << values[i] << ", not " << expected[i] << " within "
           << allowed;
  }
}

}  // namespace darkfield::test
