// The samples that a model trains and is validated on.
#pragma once

#include "nn/data/dataset.hpp"
#include "nn/training/loss.hpp"

namespace darkfield {

class ModelData {
 public:
  // The files and class names that it finds go into the job's [net].
  ModelData(Job& job, const Model& model, const Loss& loss, Observer& observer);

  const Dataset& train() const { return *train_; }
  const Dataset* valid() const { return valid_.get(); }  // null if there is none
  const std::vector<std::string>& class_names() const { return kind_.names; }
  const std::vector<Path>& files() const { return files_; }
  // Text that changes with the count or the labels of the training samples. A second line records a
  // few samples of each class, as IDENTITY:CLASS.
  std::string summary() const;

  // Against the resolved cfg of an earlier run. Samples may come and go, but a class that has
  // another name or number is an Error: the trained outputs would be pulled towards other classes.
  void require_same_classes(std::string_view cfg, const std::string& checkpoint) const;

  void report(Report& report) const;

 private:
  LabelKind kind_;
  std::unique_ptr<Dataset> train_, valid_;
  std::vector<Path> files_;
};

}  // namespace darkfield
