// The training loop's keys.
#include "train/optimizer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;
constexpr double kMostIterations = 1e12;

}  // namespace

OptionTable loop_options() {
  return {
      {"max_batches", Type::integer, "", "Training: how many iterations.", 0, kMostIterations},
      {"seed", Type::integer, "0", "Training: decides every random number.", 0, 1e15},
      {.key = "optimizer",
       .type = Type::choice,
       .fallback = "sgd",
       .help = "Training: sgd is darknet's, with momentum; adamw is adam with the decay kept apart "
               "from the gradient.",
       .choices = {"sgd", "adam", "adamw"}},
      {"adam", Type::flag, "0", "Training: darknet's way to say optimizer=adam."},
      {"learning_rate", Type::real, "0.001", "Training: the rate, or with a policy its peak.", 0},
      {"momentum", Type::real, "0.9", "Training: of sgd.", 0, 1},
      {"b1", Type::real, "0.9", "Training: Adam's momentum.", 0, 0.999999},
      {"b2", Type::real, "0.999", "Training: Adam's momentum of squares.", 0, 0.999999},
      {"eps", Type::real, "1e-7", "Training: added to Adam's denominator.", 1e-30, 1},
      {"decay", Type::real, "0.0001", "Training: pulls weights, but not biases or scales, to zero.",
       0},
      {"clip_norm", Type::real, "0",
       "Training: a longer gradient is cut to this length; 0 is no limit.", 0},
      {.key = "policy",
       .type = Type::choice,
       .fallback = "constant",
       .help = "Training: how the rate changes.",
       .choices = {"constant", "step", "steps", "poly", "exp", "cosine", "one_cycle"},
       .lacking_choices = "sig random sgdr"},
      {"burn_in", Type::integer, "0",
       "Training: until this iteration the rate rises as (i / burn_in)^power.", 0, kMostIterations},
      {"power", Type::real, "4",
       "Training: of burn_in, and of poly, which is (1 - i / max_batches)^power.", 0},
      {"step", Type::integer, "1",
       "Training: the policy step multiplies by scale after each so many iterations.", 1,
       kMostIterations},
      {"scale", Type::real, "1", "Training: see step.", 0},
      {"steps", Type::text, "",
       "Training: the iterations, separated by commas, at which the policy steps multiplies by "
       "each of scales."},
      {"scales", Type::text, "", "Training: see steps."},
      {"gamma", Type::real, "1", "Training: the policy exp is gamma^i.", 0},
      {"learning_rate_min", Type::real, "0", "Training: where cosine and one_cycle end.", 0},
      {"warm_up", Type::real, "0.3",
       "Training: the share of one_cycle in which the rate rises, from a 25th of its peak.", 0, 1},
      {"valid_every", Type::integer, "",
       "Training: iterations between validations; by default a tenth of all, but at least 100, and "
       "enough that validating takes a tenth of the time at most.",
       1, kMostIterations},
      {"checkpoint_every", Type::integer, "",
       "Training: iterations between checkpoints. By default they are 5 s apart, or more if they "
       "would take over 2% of the time.",
       1, kMostIterations},
  };
}

}  // namespace darkfield
