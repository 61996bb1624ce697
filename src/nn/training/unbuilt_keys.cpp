#include "nn/training/unbuilt_keys.hpp"

#include <set>

#include "base/text.hpp"

namespace darkfield {

void check_unbuilt_keys(const Job& job, Observer& observer) {
  constexpr std::string_view kRefused =
      "blur gaussian_noise cutmix mixup mosaic min_ratio max_ratio ema_alpha adversarial_lr "
      "attention time_steps onlyforward dont_update burnin_update train_only_bn dontsave clip "
      "smooth "
      "truth dropblock assisted_excitation dot grad_centr reverse ratio noobj thresh";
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
