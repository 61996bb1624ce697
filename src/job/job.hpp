// A job: a cfg with the command line's files and overrides folded into it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "job/layer.hpp"
#include "nn/net_options.hpp"

namespace darkfield {

struct JobLayer {
  const LayerType* type;
  Section section;

  std::string name() const;
  Options keys() const { return {section, type->options}; }
};

struct Job {
  Section net;
  std::vector<JobLayer> layers;

  Purpose purpose = Purpose::running;
  bool is_fit = false;  // of atoms to a potential

  bool has_model() const;
  const OptionTable& net_table() const { return net_options(has_model(), purpose); }
  Options net_keys() const { return {net, net_table()}; }
};

struct JobRequest {
  Purpose purpose = Purpose::running;
  // Gives the cfg of the checkpoint to resume from, or else no sections.
  std::function<std::vector<Section>(bool is_fit)> saved_cfg = {};
  bool only_checks = false;  // so that overrides for running and for training both suit
};

// `name` is a cfg file or a bundled job. Each of `arguments` is a file or KEY=VALUE. With weights
// that have their resolved cfg beside them, a bundled job is that cfg.
Job load_job(const std::string& name, std::span<const std::string> arguments, Observer& observer,
             const JobRequest& request = {});

}  // namespace darkfield
