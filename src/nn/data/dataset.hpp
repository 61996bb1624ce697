// Labelled samples, in any order and any number of times.
#pragma once

#include <memory>
#include <optional>

#include "nn/data/labels.hpp"
#include "nn/model.hpp"

namespace darkfield {

// One use of a sample.
struct Draw {
  std::size_t sample = 0;
  std::optional<std::uint64_t> key;  // in training, seeds its augmentation
  std::size_t turn = 0;              // in validation, which rotation of a molecule
};

class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual std::size_t size() const = 0;
  // A checksum that identifies the sample in another run, whatever its index.
  virtual std::uint32_t identity(std::size_t sample) const;
  // Whether `fill` reads a file. Then threads may call it at once, and it may throw an Error.
  virtual bool reads_files() const { return false; }
  // Reads every such file once, and throws an Error if any cannot be read.
  virtual void check_files(Observer& /*observer*/) const {}
  // Without files to read, it is called for the slots of a batch in order.
  virtual void fill(const Draw& draw, std::size_t slot, InputBatch& batch) const = 0;

  Labels labels;
  std::vector<Path> files;
  bool whole_molecules = false;  // all lie inside the grid, and have a channel for each element
};

// `key` is "train" or "valid", and `path` is what it names.
std::unique_ptr<Dataset> open_dataset(const Path& path, const std::string& key, const Options& net,
                                      const Model& model, LabelKind& kind, Observer& observer);

}  // namespace darkfield
