// The samples that a model trains and is validated on, and which of them could not be read.
#pragma once

#include <set>

#include "train/batch_loader.hpp"
#include "train/loss.hpp"

namespace darkfield {

class ModelData {
 public:
  // The files and class names that it finds go into the job's [net].
  ModelData(Job& job, const Model& model, const Loss& loss, Observer& observer);

  const Dataset& train() const { return *train_; }
  const Dataset* valid() const { return valid_.get(); }  // null if there is none
  const std::vector<std::string>& class_names() const { return kind_.names; }
  const std::vector<Path>& files() const { return files_; }
  // Words that change if the count or the labels of the training samples do.
  std::string summary() const;

  // Warns once of each sample that was not. If that is most of a set, it is an Error.
  bool was_read(const Dataset& set, const LoadedBatch& batch, std::size_t slot);
  // For a sample that another rank has warned of.
  void add_unread(const Dataset& set, std::size_t sample);

  void report(Report& report) const;

 private:
  using Unread = std::pair<const Dataset*, std::size_t>;

  Observer& observer_;
  LabelKind kind_;
  std::unique_ptr<Dataset> train_, valid_;
  std::vector<Path> files_;
  std::set<Unread> unread_;
};

}  // namespace darkfield
