// The self-test of the optimisers.
#include <cmath>
#include <numeric>

#include "device/trial.hpp"
#include "train/optimizer.hpp"
#include "train/optimizer_ops.hpp"

namespace darkfield::selftest {

void check_optimizers(Trial& trial) {
  constexpr std::size_t kCount = 1031, kBefore = 5;
  OptimizerOps& ops = trial.backend().ops<OptimizerOps>();
  const Values gradients = random_values(kCount, 1);
  for (const int adam : {0, 1}) {
    const Update u{adam, 0.3F, 0.5F, 0.1F, 0.9F, 0.99F, 2, 0.01F, adam != 0 ? 0.95F : 1};
    Values values = random_values(kCount, 2), first = random_values(kCount, 3), second(kCount, 0.5);
    Parameters parameters(trial.backend());
    parameters.values.upload(narrowed(values));
    parameters.gradients.upload(narrowed(gradients));
    const Array<float>&firsts = trial.array(first), &seconds = trial.array(second);
    ops.update(u, kBefore, kCount - kBefore, parameters, firsts, seconds);
    for (std::size_t i = kBefore; i < kCount; ++i) {
      const double g = u.gradient_scale * gradients[i] + u.decay * values[i];
      first[i] = u.momentum * first[i] + (adam != 0 ? 1.0 - u.momentum : 1) * g;
      if (adam != 0) second[i] = u.second_momentum * second[i] + (1.0 - u.second_momentum) * g * g;
      const double size = adam != 0 ? std::sqrt(second[i] * u.second_scale) + u.epsilon : 1;
      values[i] = u.keep * values[i] - u.rate * first[i] / size;
    }
    trial.compare(parameters.values, values);
    trial.compare(firsts, first);
    trial.compare(seconds, second);
    trial.compare(Values{ops.sum_of_squares(parameters.gradients)},
                  {std::inner_product(gradients.begin(), gradients.end(), gradients.begin(), 0.0)});
    ops.scale(firsts, -0.25F);
    for (double& value : first) value /= -4;
    trial.compare(firsts, first);
    ops.clear(parameters.gradients);
    trial.compare(parameters.gradients, Values(kCount));
  }
}

}  // namespace darkfield::selftest
