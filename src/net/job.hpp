// A job: a cfg with the command line's files and overrides folded into it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "layers/layer.hpp"
#include "layers/net_options.hpp"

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
  // Gives a checkpoint's cfg, which takes the place of a bundled job's, or else "".
  std::function<std::string(bool is_fit)> saved_cfg = {};
};

// `name` is a cfg file or a bundled job. Each of `arguments` is a file or KEY=VALUE. With weights
// that have their resolved cfg beside them, a bundled job is that cfg.
Job load_job(const std::string& name, std::span<const std::string> arguments, Observer& observer,
             const JobRequest& request = {});

}  // namespace darkfield
