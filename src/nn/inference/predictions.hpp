// Turns a model's outputs into classes or boxes, and writes them as text, JSON or pictures.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/output_file.hpp"
#include "job/report.hpp"
#include "nn/data/class_names.hpp"
#include "nn/data/sample_source.hpp"
#include "nn/model.hpp"

namespace darkfield {

struct Prediction {
  Sample sample;
  std::vector<Detection> found;  // best first; boxes are in pixels, and a classifier has none
};

class Interpreter {
 public:
  // Takes the keys names, data and top of [net].
  Interpreter(const Options& net, const Model& model);

  bool detects() const { return !model_.heads.empty(); }
  bool classifies() const { return top_ > 0; }
  const Path& names_file() const { return classes_.file; }

  // `outputs` has each head's raw input, or else the last layer's output, channels last.
  std::vector<Detection> interpret(std::span<const std::span<const float>> outputs,
                                   const Sample& sample) const;

  Json json(const std::string& name, const Prediction& prediction) const;
  std::string text(const std::string& name, const Prediction& prediction) const;
  void write_labels(OutputFile& file, const Prediction& prediction) const;
  void write_picture(OutputFile& file, bool jpeg, const Path& image,
                     const Prediction& prediction) const;

 private:
  std::string label(std::size_t index) const;

  const Model& model_;
  ClassNames classes_;
  std::size_t top_ = 0;
  float threshold_ = 0.25F;
  Suppression suppression_;
};

}  // namespace darkfield
