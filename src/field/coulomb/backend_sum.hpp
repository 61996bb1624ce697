// A sum that is loaded on one backend, and evaluated a piece of its targets at a time.
#pragma once

#include "device/task.hpp"
#include "field/problem.hpp"

namespace darkfield {

class BackendSum {
 public:
  virtual ~BackendSum() = default;

  // How many of the targets `remaining` to evaluate at once.
  virtual std::size_t piece(Range remaining) const = 0;
  // Fills the piece's `out`, and adds to its virial what pairs in a cell give. `meanwhile` is
  // called whenever the host would only be waiting for a device. Returns the backend's copy of the
  // values, or null if there is none; where there is one, empty `out.values` skip the download.
  virtual const Array<float>* evaluate(Range piece, const Tick& tick,
                                       const std::function<void()>& meanwhile,
                                       const SumOutputs& out) = 0;
  // Whether the last piece came with its Corrections already made.
  virtual bool is_corrected() const { return false; }
};

}  // namespace darkfield
