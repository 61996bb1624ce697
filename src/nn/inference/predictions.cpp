#include "nn/inference/predictions.hpp"

#include <cmath>

#include "base/text.hpp"
#include "io/images/image_file.hpp"
#include "io/models/darknet_files.hpp"
#include "nn/inference/labelled_image.hpp"

namespace darkfield {

Interpreter::Interpreter(const Options& net, const Model& model) : model_(model) {
  if (detects()) suppression_ = model.heads.back().suppression;
  for (const ModelHead& head : model.heads) {
    threshold_ = head.threshold.value_or(threshold_);
    suppression_.overlap = head.overlap.value_or(suppression_.overlap);
  }
  if (detects()) net.refuse_overrides("top", "on a detector; threshold= limits its boxes");
  if (!detects() && model.output().shape.cells() > 1) {
    net.refuse_overrides("top names data class_names", "on a network that gives no classes");
    return;
  }
  const std::size_t classes =
      detects() ? model.heads[0].head.classes : model.output().shape.channels;
  const DataFile data = net.given("data") ? read_data_file(net.file("data")) : DataFile{};
  classes_ = read_class_names(net, data, classes, Purpose::running);
  top_ = net.given("top") ? net.integer("top") : data.top.value_or(5);
  top_ = detects() ? 0 : std::clamp<std::size_t>(top_, 1, classes);
}

std::string Interpreter::label(std::size_t index) const {
  const std::vector<std::string>& names = classes_.names;
  return names.empty() || names[index].empty() ? std::to_string(index) : names[index];
}

std::vector<Detection> Interpreter::interpret(std::span<const std::span<const float>> outputs,
                                              const Sample& sample) const {
  std::vector<Detection> found;
  if (classifies()) {
    for (std::size_t i = 0; i < outputs[0].size(); ++i) {
      if (std::isfinite(outputs[0][i])) found.push_back({i, outputs[0][i], {}});
    }
    std::ranges::stable_sort(found, std::greater(), &Detection::score);
    return {found.begin(), found.begin() + std::min(top_, found.size())};
  }
  const Size3& net = model_.input().shape.space;
  for (std::size_t h = 0; h < model_.heads.size(); ++h) {
    const Size3& cells = model_.graph()[model_.heads[h].node].shape.space;
    decode_head(model_.heads[h].head, outputs[h], cells[1], cells[2], net[1], net[2], threshold_,
                found);
  }
  suppress(found, suppression_, sample.placement);
  for (Detection& detection : found)
    detection.box = to_pixels(detection, sample.placement, sample.width, sample.height);
  found.shrink_to_fit();
  return found;
}

Json Interpreter::json(const std::string& name, const Prediction& prediction) const {
  Json entry{{"file", name}};
  if (!prediction.sample.error.empty()) {
    entry["error"] = prediction.sample.error;
  } else if (detects() || classifies()) {
    entry["size"] = {prediction.sample.width, prediction.sample.height};
    Json& list = entry[detects() ? "detections" : "top"] = Json::array();
    for (const auto& [index, score, box] : prediction.found) {
      list.push_back({{"class", index}, {"label", label(index)}, {"score", score}});
      if (detects()) list.back()["box"] = box;
    }
  }
  return entry;
}

std::string Interpreter::text(const std::string& name, const Prediction& prediction) const {
  if (!prediction.sample.error.empty()) return "";
  std::string lines = printable(name) + (prediction.found.empty() ? ": nothing found\n" : "\n");
  for (const auto& [index, score, box] : prediction.found) {
    lines += fmt::format("  {:<20} {:.4f}", label(index), score);
    if (detects())
      lines += fmt::format("  left {:7.1f}  top {:7.1f}  width {:7.1f}  height {:7.1f}", box[0],
                           box[1], box[2], box[3]);
    lines += '\n';
  }
  return lines;
}

void Interpreter::write_labels(OutputFile& file, const Prediction& prediction) const {
  for (const Detection& detection : prediction.found) {
    file.write(label_line(detection.class_index, detection.box, prediction.sample.width,
                          prediction.sample.height));
  }
}

void Interpreter::write_picture(OutputFile& file, bool jpeg, const Path& image,
                                const Prediction& prediction) const {
  std::vector<LabelledBox> boxes;
  std::vector<std::string> caption;
  for (const auto& [index, score, box] : prediction.found) {
    std::string words = fmt::format("{} {:.2f}", label(index), score);
    if (detects()) {
      boxes.push_back({box, std::move(words), index});
    } else {
      caption.push_back(std::move(words));
    }
  }
  write_labelled_image(file, jpeg, read_image(image), boxes, caption);
}

}  // namespace darkfield
