#include "nn/inference/inference.hpp"

#include "base/readable.hpp"
#include "io/npy.hpp"

namespace darkfield {

void Inference::execute() {
  open_runtime();
  runtime_->share_among_ranks(true);
  setup_.profile.add(Profile::Kind::layer, "all",
                     timed(seconds_.compute, [&] { runtime_->run(*this); }));
}

std::vector<PlanRow> Inference::footprint() const {
  // Sending a byte of weights to a GPU takes about as long as this many evaluations, and counts
  // against choosing one.
  constexpr double kSendingAByte = 30;
  const std::size_t samples = std::max<std::size_t>(units(), 1);
  const TensorPlan plan = plan_tensors(model_.graph(), model_.output_nodes());
  const std::size_t batch = model_.settings(plan, describe_cpu(setup_.settings), samples).batch;
  const std::size_t floats =
      batch * (plan.floats() + 2 * model_.input().shape.sample_size()) + kept_floats();
  const double cost = model_.cost() * static_cast<double>(samples) -
                      kSendingAByte * static_cast<double>(model_.weights.bytes());
  std::vector<PlanRow> rows;
  for (std::size_t i = 0; i < job_.layers.size(); ++i)
    rows.push_back(job_.row(i, model_.layer(i).footprint));
  rows.push_back({"tensors",
                  {counted(units() / grain(), "sample"),
                   static_cast<double>(sizeof(float) * floats), std::max(cost, 0.0), 0}});
  return rows;
}

void Inference::write_samples(OutputFile& file, std::span<const float> values) const {
  const Shape& shape = last_.shape;
  std::vector<std::size_t> sides{values.size() / shape.sample_size(), shape.channels};
  sides.insert(sides.end(), shape.space.end() - shape.axes, shape.space.end());
  write_npy(file, sides, values);
}

}  // namespace darkfield
