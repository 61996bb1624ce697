#include "train/model_data.hpp"

#include <bit>

#include "base/readable.hpp"
#include "layers/class_names.hpp"
#include "layers/report.hpp"

namespace darkfield {

ModelData::ModelData(Job& job, const Model& model, const Loss& loss, Observer& observer)
    : observer_(observer) {
  const Options net = job.net_keys();
  const Shape output = model.graph()[loss.node].shape;
  const DataFile data = net.given("data") ? read_data_file(net.file("data")) : DataFile{};
  kind_ = {output.sample_size(),
           read_class_names(net, data, output.sample_size(), Purpose::training, observer_)};
  const auto open = [&](const std::string& key,
                        const std::optional<MentionedFile>& mention) -> std::unique_ptr<Dataset> {
    const bool in_net = net.overridden(key) || (net.given(key) && !mention);
    if ((!in_net && !mention) || net.text(key) == "none") return nullptr;
    const Path path = in_net ? net.file(key) : mention->find();
    std::unique_ptr<Dataset> set = open_dataset(path, key, net, model, kind_, observer_);
    job.net.set({key, {path.string()}, job.net.place, {}});
    files_.push_back(path);
    files_.insert(files_.end(), set->files.begin(), set->files.end());
    if (!set->labels.classes.empty() && (output.cells() > 1 || loss.groups > 1))
      fail(
          "{}: each sample has one class, but the network gives {}; end it with [connected] or "
          "[avgpool]",
          path.string(), readable_shape(output));
    return set;
  };
  train_ = open("train", data.train);
  if (!train_) fail<UsageError>("training needs samples: set train=, or name a .data file");
  valid_ = open("valid", data.valid);
  // The resolved cfg names what was found, in place of the keys that led there.
  std::erase_if(job.net.entries, [&](const Entry& entry) {
    const bool is_stale = entry.key.ends_with("_labels") && !net.overridden(entry.key) &&
                          net.overridden(entry.key.substr(0, entry.key.find('_')));
    return entry.key == "data" || entry.key == "names" || is_stale;
  });
  if (!kind_.names.empty())
    job.net.set({"class_names", {class_names_value(kind_.names)}, job.net.place, {}});
}

std::string ModelData::summary() const {
  Random digest{train_->size()};
  for (const std::uint32_t label : train_->labels.classes) digest = {digest.next(), label};
  for (const float value : train_->labels.values)
    digest = {digest.next(), std::bit_cast<std::uint32_t>(value)};
  return fmt::format("{}, labels {:016x}", counted(train_->size(), "sample"), digest.next());
}

bool ModelData::was_read(const Dataset& set, const LoadedBatch& batch, std::size_t slot) {
  if (batch.errors[slot].empty()) return true;
  if (!unread_.contains({&set, batch.draws[slot].sample})) observer_.warn(batch.errors[slot]);
  add_unread(set, batch.draws[slot].sample);
  return false;
}

void ModelData::add_unread(const Dataset& set, std::size_t sample) {
  if (unread_.emplace(&set, sample).second &&
      2 * std::ranges::count(unread_, &set, &Unread::first) > std::int64_t(set.size()))
    fail("most of the images cannot be read");
}

void ModelData::report(Report& report) const {
  report.json["samples"] = train_->size();
  std::string counts = readable_count(train_->size());
  if (valid_) counts += fmt::format(", and {} to validate on", readable_count(valid_->size()));
  report.lines.push_back({"samples", counts});
  if (!unread_.empty())
    report.shortfall =
        fmt::format("{} could not be read, and had no loss", counted(unread_.size(), "image"));
}

}  // namespace darkfield
