#include "nn/training/model_data.hpp"

#include <bit>
#include <map>
#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "job/report.hpp"
#include "nn/data/class_names.hpp"

namespace darkfield {
namespace {

constexpr std::string_view kWitnesses = "# classes of some samples:";
constexpr std::string_view kTargetWitnesses = "# targets of some samples:";

// What follows `start` on the line of a resolved cfg that begins with it.
std::string_view rest_of_line(std::string_view cfg, std::string_view start) {
  for (const std::string_view line : split(cfg, '\n')) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

std::uint32_t digest_of_targets(const Labels& labels, std::size_t sample, std::size_t outputs) {
  Random digest{outputs};
  for (const float value : std::span(labels.values).subspan(sample * outputs, outputs))
    digest = {digest.next(), std::bit_cast<std::uint32_t>(value)};
  return static_cast<std::uint32_t>(digest.next());
}

// From a sample's identity to its class, or to the digest of its targets.
std::multimap<std::int64_t, std::int64_t> read_witnesses(std::string_view line) {
  std::multimap<std::int64_t, std::int64_t> witnesses;
  for (const std::string_view word : split(line, ' ')) {
    if (const auto parts = split(word, ':'); parts.size() == 2)
      witnesses.emplace(parse_integer(parts[0]).value_or(-1), parse_integer(parts[1]).value_or(-1));
  }
  return witnesses;
}

}  // namespace

ModelData::ModelData(Job& job, const Model& model, const Loss& loss, Observer& observer) {
  const Options net = job.net_keys();
  const Shape output = model.graph()[loss.node].shape;
  const DataFile data = net.given("data") ? read_data_file(net.file("data")) : DataFile{};
  ClassNames classes = read_class_names(net, data, output.sample_size(), Purpose::training);
  kind_ = {output.sample_size(), std::move(classes.names)};
  files_.push_back(classes.file);
  if (net.given("data")) files_.push_back(net.file("data"));
  const auto open = [&](const std::string& key,
                        const std::optional<MentionedFile>& mention) -> std::unique_ptr<Dataset> {
    const bool in_net = net.overridden(key) || (net.given(key) && !mention);
    if ((!in_net && !mention) || net.text(key) == "none") return nullptr;
    const Path path = in_net ? net.file(key) : mention->find();
    std::unique_ptr<Dataset> set = open_dataset(path, key, net, model, kind_, observer);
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
  if (!valid_) net.refuse_overrides("valid_every valid_labels", "without valid=");
  if (train_->labels.classes.empty()) net.refuse_overrides("label_smooth_eps", "without classes");
  // The resolved cfg names what was found, in place of the keys that led there.
  std::erase_if(job.net.entries, [&](const Entry& entry) {
    const bool is_stale = entry.key.ends_with("_labels") && !net.overridden(entry.key) &&
                          net.overridden(entry.key.substr(0, entry.key.find('_')));
    return entry.key == "data" || entry.key == "names" || is_stale ||
           (entry.key == "whole_molecules" && !net.overridden(entry.key));
  });
  if (train_->whole_molecules && !net.overridden("whole_molecules"))
    job.net.set({"whole_molecules", {"1"}, job.net.place, {}});
  if (!kind_.names.empty())
    job.net.set({"class_names", {class_names_value(kind_.names)}, job.net.place, {}});
}

std::string ModelData::summary() const {
  Random digest{train_->size()};
  for (const std::uint32_t label : train_->labels.classes) digest = {digest.next(), label};
  for (const float value : train_->labels.values)
    digest = {digest.next(), std::bit_cast<std::uint32_t>(value)};
  std::string text =
      fmt::format("{}, labels {:016x}", counted(train_->size(), "sample"), digest.next());
  constexpr std::size_t kOfEachClass = 3, kMostSampled = 3000;
  std::vector<std::size_t> taken(kind_.outputs);
  for (std::size_t i = 0, all = 0; i < train_->labels.classes.size() && all < kMostSampled; ++i) {
    const std::uint32_t label = train_->labels.classes[i];
    if (taken[label]++ >= kOfEachClass) continue;
    if (all++ == 0) text += fmt::format("\n{}", kWitnesses);
    text += fmt::format(" {}:{}", train_->identity(i), label);
  }
  constexpr std::size_t kWithTargets = 16;
  for (std::size_t i = 0; i < std::min(kWithTargets, train_->labels.values.size() / kind_.outputs);
       ++i) {
    if (i == 0) text += fmt::format("\n{}", kTargetWitnesses);
    text += fmt::format(" {}:{}", train_->identity(i),
                        digest_of_targets(train_->labels, i, kind_.outputs));
  }
  return text;
}

void ModelData::require_same_classes(std::string_view cfg, const std::string& checkpoint) const {
  constexpr std::string_view kAdvice =
      "restore them, or without --resume fine-tune from the weights";
  const std::string_view names = rest_of_line(cfg, "class_names=");
  if (!names.empty() && !kind_.names.empty() &&
      names != written_value({class_names_value(kind_.names)}))
    fail("{}: its classes are {}, and these are {}; {}", checkpoint, quote(names),
         quote(join(kind_.names, ",")), kAdvice);

  // A few corrected targets are allowed: it is another task only if none is unchanged.
  const auto targets = read_witnesses(rest_of_line(cfg, kTargetWitnesses));
  std::size_t same = 0, other = 0;
  for (std::size_t i = 0; i < train_->labels.values.size() / kind_.outputs && !targets.empty();
       ++i) {
    for (auto [at, end] = targets.equal_range(train_->identity(i)); at != end; ++at)
      ++(at->second == digest_of_targets(train_->labels, i, kind_.outputs) ? same : other);
  }
  if (other > 0 && same == 0)
    fail("{}: its samples have other targets here; {}", checkpoint, kAdvice);
  const auto then = read_witnesses(rest_of_line(cfg, kWitnesses));
  std::set<std::int64_t> found, unchanged;
  for (std::size_t i = 0; i < train_->labels.classes.size() && !then.empty(); ++i) {
    for (auto [at, end] = then.equal_range(train_->identity(i)); at != end; ++at) {
      found.insert(at->second);
      if (at->second == train_->labels.classes[i]) unchanged.insert(at->second);
    }
  }
  for (const std::int64_t label : found) {
    if (!unchanged.contains(label))
      fail("{}: the samples of its class {} have other labels here; {}", checkpoint, label,
           kAdvice);
  }
}

void ModelData::report(Report& report) const {
  report.json["samples"] = train_->size();
  std::string counts = readable_count(train_->size());
  if (valid_) counts += fmt::format(", and {} to validate on", readable_count(valid_->size()));
  report.lines.push_back({"samples", counts});
}

}  // namespace darkfield
