#include "train/optimizer.hpp"

#include <cmath>
#include <numbers>

#include "base/text.hpp"

namespace darkfield {
namespace {

// From `start` at 0 to `end` at 1, along half a cosine.
double cosine_anneal(double start, double end, double share) {
  return end + (start - end) * (1 + std::cos(std::numbers::pi * share)) / 2;
}

}  // namespace

Schedule::Schedule(const Options& net)
    : policy_(static_cast<Policy>(net.choice("policy"))),
      step_(net.integer("step")),
      rate_(net.real("learning_rate")),
      min_rate_(net.real("learning_rate_min")),
      burn_in_(net.real("burn_in")),
      power_(net.real("power")),
      scale_(net.real("scale")),
      gamma_(net.real("gamma")),
      warm_up_(net.real("warm_up")) {
  if (!net.given("max_batches"))
    net.place().fail("training needs max_batches, the number of iterations");
  iterations_ = net.integer("max_batches");
  if (iterations_ > 0 && burn_in_ > static_cast<double>(iterations_))
    net.place("burn_in").fail(
        "burn_in={} outlasts max_batches={}, so the rate would never reach learning_rate; lower "
        "burn_in=",
        net.text("burn_in"), iterations_);
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kPolicyKeys{
      {{"step scale", "step"},
       {"steps scales", "steps"},
       {"gamma", "exp"},
       {"warm_up", "one_cycle"},
       {"learning_rate_min", "cosine or one_cycle"}}};
  for (const auto& [keys, policies] : kPolicyKeys) {
    if (!is_among(lower(net.text("policy")), policies))
      net.refuse_overrides(keys, fmt::format("without policy={}", policies));
  }
  if (policy_ != Policy::poly && burn_in_ == 0)
    net.refuse_overrides("power", "without burn_in or policy=poly");
  for (const auto& [policy, key] : {std::pair{Policy::step, "scale"}, {Policy::exp, "gamma"}}) {
    if (policy_ == policy && !net.given(key))
      net.place("policy").fail("policy={} needs {}, or the rate never changes", net.text("policy"),
                               key);
  }
  if (policy_ != Policy::steps) return;
  steps_ = net.list("steps");
  scales_ = net.list("scales");
  if (steps_.empty() || steps_.size() != scales_.size())
    net.place("policy").fail("policy=steps needs steps and as many scales, not {} and {}",
                             steps_.size(), scales_.size());
  if (std::ranges::any_of(steps_, [](double step) { return step != std::floor(step); }))
    net.place("steps").fail("steps are iterations, not shares of max_batches");
}

double Schedule::rate(std::size_t iteration) const {
  const auto i = static_cast<double>(iteration), last = static_cast<double>(iterations_);
  if (i < burn_in_) return rate_ * std::pow(i / burn_in_, power_);
  double rate = rate_;
  switch (policy_) {
    case Policy::constant:
      break;
    case Policy::step:
      return rate * std::pow(scale_, std::floor(i / static_cast<double>(step_)));
    case Policy::steps:
      for (std::size_t k = 0; k < steps_.size() && steps_[k] <= i; ++k) rate *= scales_[k];
      break;
    case Policy::poly:
      return rate * std::pow(1 - i / last, power_);
    case Policy::exp:
      return rate * std::pow(gamma_, i);
    case Policy::cosine:
      return cosine_anneal(rate, min_rate_, (i - burn_in_) / std::max(last - burn_in_, 1.0));
    case Policy::one_cycle:
      const double done = i - 1, peak = warm_up_ * last;
      return done < peak ? cosine_anneal(rate / 25, rate, done / peak)
                         : cosine_anneal(rate, min_rate_, (done - peak) / (last - peak));
  }
  return rate;
}

Optimizer::Optimizer(const Options& net)
    : adam_(net.choice("optimizer") != 0 || (net.flag("adam") && !net.overridden("optimizer"))),
      decoupled_(lower(net.text("optimizer")) == "adamw"),
      momentum_(net.real(adam_ ? "b1" : "momentum")),
      second_momentum_(net.real("b2")),
      epsilon_(net.real("eps")),
      decay_(net.real("decay")),
      clip_norm_(net.real("clip_norm")) {
  net.refuse_overrides(adam_ ? "momentum" : "b1 b2 eps",
                       adam_ ? "on adam, whose momentum is b1" : "without optimizer=adam");
}

Update Optimizer::update(std::size_t iteration, double rate, double norm,
                         const Segment& segment) const {
  const auto t = static_cast<double>(iteration);
  const double decay = segment.decays ? decay_ : 0;
  rate *= segment.rate;
  return {.adam = adam_ ? 1 : 0,
          .rate = static_cast<float>(adam_ ? rate / (1 - std::pow(momentum_, t)) : rate),
          .gradient_scale =
              static_cast<float>(clip_norm_ > 0 && norm > clip_norm_ ? clip_norm_ / norm : 1),
          .decay = static_cast<float>(decoupled_ ? 0 : decay),
          .momentum = static_cast<float>(momentum_),
          .second_momentum = static_cast<float>(second_momentum_),
          .second_scale = static_cast<float>(1 / (1 - std::pow(second_momentum_, t))),
          .epsilon = static_cast<float>(epsilon_),
          .keep = static_cast<float>(decoupled_ ? 1 - rate * decay : 1)};
}

}  // namespace darkfield
