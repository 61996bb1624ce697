// A layer of a model or a fit. It only tells those after it what they will get: the work is left
// to the job's last layer, which no section names.
#pragma once

#include "job/layer.hpp"

namespace darkfield {

template <class Contents>
class PlanningLayer final : public Layer {
 public:
  PlanningLayer(Contents contents, Footprint footprint)
      : contents_(std::move(contents)), footprint_(std::move(footprint)) {}

  Value value() const override { return &contents_; }
  Footprint footprint(const BackendInfo& /*backend*/) const override { return footprint_; }
  bool only_plans() const override { return true; }
  void forward(std::size_t /*frame*/, Scheduler& /*scheduler*/) override {}

 private:
  Contents contents_;
  Footprint footprint_;
};

template <class Contents>
std::unique_ptr<Layer> planning_layer(Contents contents, Footprint footprint) {
  return std::make_unique<PlanningLayer<Contents>>(std::move(contents), std::move(footprint));
}

}  // namespace darkfield
