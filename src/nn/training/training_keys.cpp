// Adjusts and checks a model's keys before training.
#include <set>

#include "base/text.hpp"
#include "nn/training/model_objective.hpp"

namespace darkfield {

// max_batches=0 only writes out a checkpoint, which needs nothing of training.
bool takes_steps(const Options& net) {
  return !net.given("max_batches") || net.integer("max_batches") > 0;
}

// Raises `subdivisions` until each rank has one, in the job, so the saved cfg reproduces the run.
void subdivide_for_ranks(Job& job, std::size_t ranks, Observer& observer) {
  const Options net = job.net_keys();
  const std::size_t batch = net.given("batch") ? net.integer("batch") : 1;
  std::size_t parts = net.given("subdivisions") ? net.integer("subdivisions") : 1;
  if (batch < ranks) net.place("batch").fail("batch={} is too small for {} ranks", batch, ranks);
  if (parts >= ranks) return;
  for (parts = ranks; batch % parts != 0;) ++parts;
  job.net.set({"subdivisions", {std::to_string(parts)}, job.net.place, {}});
  observer.warn(fmt::format(
      "each rank needs a subdivision, so this trains as one process would with subdivisions={}",
      parts));
}

// A random window of a mirrored image is a mirrored random window, so the images can be flipped
// before they reach the network.
void flip_for_crop(Job& job) {
  for (const JobLayer& layer : job.layers) {
    if (layer.section.type != "crop" || !layer.keys().flag("flip")) continue;
    if (&layer != job.layers.data())
      layer.keys().place("flip").fail("[crop] can flip only as the first layer");
    if (!job.net_keys().overridden("flip")) job.net.set(*layer.section.find("flip"));
  }
}

// Darknet's training keys that are not implemented. One that would change the loss, the update or
// the samples is an Error. Colour and angle augmentation only adds variety, so it is skipped with a
// warning.
void check_unbuilt_keys(const Job& job, Observer& observer) {
  constexpr std::string_view kRefused =
      "blur gaussian_noise cutmix mixup mosaic min_ratio max_ratio ema_alpha adversarial_lr "
      "attention time_steps onlyforward dont_update burnin_update train_only_bn dontsave clip "
      "smooth truth dropblock assisted_excitation dot grad_centr reverse ratio noobj thresh";
  constexpr std::string_view kVariety = "angle aspect hue saturation exposure shift";
  constexpr std::string_view kOffAtOne =
      "aspect saturation exposure min_ratio max_ratio time_steps noobj";
  std::set<std::string> skipped;
  const auto check = [&](const Section& section, const OptionTable& table) {
    for (const Entry& entry : section.entries) {
      const std::optional<double> value = parse_real(entry.values[0]);
      if (find_option(table, entry.key)->type != Option::Type::ignored || value == 0 ||
          (value == 1 && is_among(entry.key, kOffAtOne)))
        continue;
      if (is_among(entry.key, kVariety)) skipped.insert(entry.key);
      if (is_among(entry.key, kRefused))
        entry.place.fail(
            "{0} is a feature of darknet that Darkfield cannot train; set {0}=0 to train without "
            "it",
            entry.key);
    }
  };
  check(job.net, job.net_table());
  for (const auto& [type, section, inputs] : job.layers) check(section, type->options);
  if (!skipped.empty())
    observer.warn(fmt::format("{}: the images are not varied in {}", job.net.place.text(),
                              join(std::vector(skipped.begin(), skipped.end()), ", ")));
}

}  // namespace darkfield
