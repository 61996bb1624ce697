// A job: a cfg with the command line's files and overrides folded into it.
#pragma once

#include <memory>
#include <optional>

#include "io/models/checkpoint.hpp"
#include "job/run.hpp"
#include "job/section.hpp"

namespace darkfield {

class JobKind;

// What a user asks for, through the command or the C interface.
struct JobRequest {
  std::string name;                         // of a cfg file or a bundled job
  std::vector<std::string> arguments = {};  // files and KEY=VALUE
  std::vector<std::string> outputs = {};
  Purpose purpose = Purpose::running;
  bool only_checks = false;  // accept the overrides of both running and training
  bool verify = false;       // measure the result's error against float64, and report it
  bool resume = false;
  std::function<void(std::size_t iteration, double loss, double rate)> after_step = {};
};

// Stands for the input that [net] describes.
inline constexpr std::size_t kNetInput = SIZE_MAX;

struct JobLayer {
  const SectionType* type;  // one of the kind's `sections`
  Section section;
  std::vector<std::size_t> inputs = {};  // earlier layers, or kNetInput

  std::string name() const;
  Options keys() const { return {section, type->options}; }
};

struct Job {
  JobRequest request;
  const JobKind* kind = nullptr;
  Purpose purpose = Purpose::running;  // the request's, unless the kind only trains
  Section net = {};
  std::vector<JobLayer> layers = {};
  bool is_saved_cfg = false;                  // the cfg is one that training saved
  Path result = {};                           // training's main output, which names the checkpoint
  std::optional<Checkpoint> checkpoint = {};  // to resume from

  const OptionTable& net_table() const;
  Options net_keys() const { return {net, net_table()}; }
  std::string label(std::size_t layer) const;  // "INDEX TYPE"
  PlanRow row(std::size_t layer, Footprint footprint) const;
};

// A kind of job owns its sections and its keys of [net], and makes its Run. A `cfg` starts with
// [net].
class JobKind {
 public:
  virtual ~JobKind() = default;

  virtual std::string_view noun() const = 0;  // for messages, such as "a pipeline"
  virtual std::vector<const SectionType*> sections() const = 0;
  virtual const OptionTable& net_options(Purpose purpose) const = 0;
  virtual bool describes(std::span<const Section> cfg) const = 0;
  // Throws an Error for a cfg that it describes but cannot run. Returns the job's purpose.
  virtual Purpose review(std::span<const Section> cfg, Purpose asked) const = 0;

  // If the request names another program's input file, the cfg that runs it.
  virtual std::vector<Section> stand_in_cfg(const JobRequest& /*request*/) const { return {}; }
  // The output of training that the checkpoint lies beside.
  virtual Path result(const JobRequest& /*request*/) const { return {}; }
  // A saved cfg that takes the place of a bundled job's.
  virtual std::optional<Path> saved_cfg(const JobRequest& /*request*/) const {
    return std::nullopt;
  }
  // Sets the keys that follow from the job's files.
  virtual void complete(Job& /*job*/) const {}
  // Reads headers, fixes shapes and claims the outputs, with no device. `job` must outlive the run.
  virtual std::unique_ptr<Run> plan(Job& job, const RunSetup& setup) const = 0;

  const SectionType* find_section(std::string_view name) const;
};

// The only key that [net] has in every kind of job.
Option gpu_index_option();

}  // namespace darkfield
