// [yolo] and [region]. A head's raw input goes to the host, which decodes it.
#include <cmath>

#include "base/text.hpp"
#include "nn/layer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

std::vector<std::array<float, 2>> read_anchors(const Options& options, bool masked) {
  const std::size_t count = options.integer("num");
  std::vector<double> sides = options.list("anchors");
  if (!options.given("anchors")) sides.assign(2 * count, 0.5);
  std::vector<double> mask = masked ? options.list("mask") : std::vector<double>{};
  for (std::size_t i = 0; i < count && !(masked && options.given("mask")); ++i)
    mask.push_back(static_cast<double>(i));

  std::vector<std::array<float, 2>> anchors;
  for (const double index : mask) {
    if (index != std::floor(index) || index >= static_cast<double>(count)) {
      options.place("mask").fail("mask has {:g}, but num={} allows whole numbers up to {}", index,
                                 count, count - 1);
    }
    const auto at = 2 * static_cast<std::size_t>(index);
    if (at + 1 >= sides.size())
      options.place("anchors").fail("num={} needs {} anchor sides, not {}", count, 2 * count,
                                    sides.size());
    anchors.push_back({static_cast<float>(sides[at]), static_cast<float>(sides[at + 1])});
  }
  return anchors;
}

Layer add_head(const LayerSetup& setup, DetectionHead head, const Suppression& suppression) {
  const Options& options = setup.options;
  const Tensor& in = tensor_input(setup);
  head.classes = options.integer("classes");
  head.anchors = read_anchors(options, !head.region);
  if (in.shape.axes != 2) options.place().fail("a detection head needs a two-dimensional input");
  const std::size_t needed = head.anchors.size() * (head.classes + 5);
  if (in.shape.channels != needed) {
    const Place& place =
        in.origin.channels_place.source.empty() ? in.origin.place : in.origin.channels_place;
    place.fail(
        "{} gives {} channels, but the head at {} needs filters={}: {} anchors x (5 + {} classes)",
        in.origin.name, in.shape.channels, options.place().text(), needed, head.anchors.size(),
        head.classes);
  }
  if (!setup.model.heads.empty() && setup.model.heads[0].head.classes != head.classes) {
    options.place("classes").fail("classes={}, but the first head has {}", head.classes,
                                  setup.model.heads[0].head.classes);
  }
  if (!options.given("anchors"))
    options.place().fail("this head needs anchors, which give its boxes their sizes");
  const auto if_given = [&](std::string_view key) {
    return options.given(key) ? std::optional(static_cast<float>(options.real(key))) : std::nullopt;
  };
  setup.model.heads.push_back(
      {std::move(head), in.node, suppression, if_given("threshold"), if_given("nms")});
  return layer_at_node(setup, in.node, true);
}

Layer make_yolo(const LayerSetup& setup) {
  constexpr float kGreedyPower = 0.6F;
  const Options& options = setup.options;
  const std::array<std::optional<float>, 3> powers{std::nullopt, kGreedyPower,
                                                   static_cast<float>(options.real("beta_nms"))};
  if (lower(options.text("nms_kind")) != "diounms")
    options.refuse_overrides("beta_nms", "without nms_kind=diounms");
  const DetectionHead head{.scale_x_y = static_cast<float>(options.real("scale_x_y")),
                           .new_coords = options.flag("new_coords")};
  return add_head(setup, head, {.distance_power = powers.at(options.choice("nms_kind"))});
}

Layer make_region(const LayerSetup& setup) {
  return add_head(setup, {.region = true, .softmax = setup.options.flag("softmax")}, {});
}

// Puts the keys that both heads have before the section's own.
LayerType head_section(DarknetSection section, std::string_view anchors_help,
                       Layer (*make)(const LayerSetup&)) {
  const OptionTable shared{
      {"classes", Type::integer, "20", "How many.", 1, 1 << 20},
      {"num", Type::integer, "1", "Anchors in the list.", 1, 1024},
      {"anchors", Type::text, "", anchors_help},
      {"threshold", Type::real, "0.25", "The least score to report, for all heads at once.", 0, 1},
      {"nms", Type::real, "0.45",
       "The overlap at which a better box of its class drops a box, for all heads at once; 0 drops "
       "none.",
       0, 1}};
  section.options.insert(section.options.begin(), shared.begin(), shared.end());
  LayerType type = darknet_section(std::move(section), make);
  for (Option& option : type.options) {
    option.for_all = is_among(option.key, "threshold nms nms_kind beta_nms");
    if (option.key.ends_with("thresh"))
      option.advice = "; threshold= is a box's least score, and nms= the overlap that drops one";
  }
  return type;
}

}  // namespace

Operator head_layers() {
  const DarknetSection yolo{
      .name = "yolo",
      .summary = "A detection head of YOLOv3 and later.",
      .options =
          {{"mask", Type::text, "",
            "The anchors that this head uses, counted from 0. All by default."},
           {"scale_x_y", Type::real, "1", "Widens the range of a box's centre in its cell.", 0},
           {"new_coords", Type::flag, "0",
            "1 if the input is already logistic, as from YOLOv4-csp on."},
           {.key = "nms_kind",
            .type = Type::choice,
            .fallback = "default",
            .help = "The last two also count the distance between centres. The last head's counts.",
            .choices = {"default", "greedynms", "diounms"}},
           {"beta_nms", Type::real, "0.6", "The power of that distance, for diounms.", 0}},
      .ignored =
          "jitter random resize ignore_thresh truth_thresh iou_thresh iou_thresh_kind "
          "iou_normalizer cls_normalizer obj_normalizer delta_normalizer uc_normalizer iou_loss "
          "max_delta objectness_smooth max focal_loss label_smooth_eps counters_per_class "
          "show_details beta1 map",
      .lacking = "embedding_layer"};
  const DarknetSection region{
      .name = "region",
      .summary = "The detection head of YOLOv2.",
      .options = {{"softmax", Type::flag, "0", "1 takes a softmax over the classes."},
                  {"coords", Type::integer, "4", "Numbers in a box.", 4, 4}},
      .ignored =
          "bias_match jitter resize rescore object_scale noobject_scale class_scale coord_scale "
          "mask_scale thresh absolute random max log sqrt focal_loss map",
      .lacking = "tree background classfix"};
  return {{head_section(yolo, "Widths and heights in pixels of the input, separated by commas.",
                        make_yolo),
           head_section(region, "Widths and heights in cells, separated by commas.", make_region)}};
}

}  // namespace darkfield
