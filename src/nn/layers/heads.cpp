// [yolo] and [region]. A head's raw input goes to the host, which decodes it.
#include <cmath>

#include "base/text.hpp"
#include "nn/layers/layers.hpp"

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
  DetectionHead head;
  head.scale_x_y = static_cast<float>(options.real("scale_x_y"));
  head.new_coords = options.flag("new_coords");
  return add_head(setup, head, {.distance_power = powers.at(options.choice("nms_kind"))});
}

Layer make_region(const LayerSetup& setup) {
  DetectionHead head;
  head.region = true;
  head.softmax = setup.options.flag("softmax");
  return add_head(setup, head, {});
}

OptionTable head_options(std::string_view anchors_help, OptionTable own) {
  own.insert(own.begin(), {
                              {"classes", Type::integer, "20", "How many.", 1, 1 << 20},
                              {"num", Type::integer, "1", "Anchors in the list.", 1, 1024},
                              {"anchors", Type::text, "", anchors_help},
                              {.key = "threshold",
                               .type = Type::real,
                               .fallback = "0.25",
                               .help = "The least score to report, for all heads at once.",
                               .min = 0,
                               .max = 1,
                               .for_all = true},
                              {.key = "nms",
                               .type = Type::real,
                               .fallback = "0.45",
                               .help = "The overlap at which a better box of its class drops a "
                                       "box, for all heads at once; 0 drops none.",
                               .min = 0,
                               .max = 1,
                               .for_all = true},
                          });
  return own;
}

LayerType with_advice(LayerType type) {
  for (Option& option : type.options) {
    if (option.key.ends_with("thresh"))
      option.advice = "; threshold= is a box's least score, and nms= the overlap that drops one";
  }
  return type;
}

}  // namespace

Operator head_layers() {
  return {
      {with_advice(darknet_section(
           {"yolo", "", "A detection head of YOLOv3 and later.",
            head_options("Widths and heights in pixels of the input, separated by commas.",
                         {
                             {"mask", Type::text, "",
                              "The anchors that this head uses, counted from 0. All by default."},
                             {"scale_x_y", Type::real, "1",
                              "Widens the range of a box's centre in its cell.", 0},
                             {"new_coords", Type::flag, "0",
                              "1 if the input is already logistic, as from YOLOv4-csp on."},
                             {.key = "nms_kind",
                              .type = Type::choice,
                              .fallback = "default",
                              .help = "The last two also count the distance between centres. The "
                                      "last head's counts.",
                              .choices = {"default", "greedynms", "diounms"},
                              .for_all = true},
                             {.key = "beta_nms",
                              .type = Type::real,
                              .fallback = "0.6",
                              .help = "The power of that distance, for diounms.",
                              .min = 0,
                              .for_all = true},
                         }),
            "jitter random resize ignore_thresh truth_thresh iou_thresh iou_thresh_kind "
            "iou_normalizer "
            "cls_normalizer obj_normalizer "
            "delta_normalizer uc_normalizer iou_loss max_delta objectness_smooth max focal_loss "
            "label_smooth_eps counters_per_class "
            "show_details beta1 map",
            "embedding_layer"},
           make_yolo)),
       with_advice(darknet_section(
           {"region", "", "The detection head of YOLOv2.",
            head_options("Widths and heights in cells, separated by commas.",
                         {
                             {"softmax", Type::flag, "0", "1 takes a softmax over the classes."},
                             {"coords", Type::integer, "4", "Numbers in a box.", 4, 4},
                         }),
            "bias_match jitter resize rescore object_scale noobject_scale class_scale coord_scale "
            "mask_scale thresh absolute random "
            "max log sqrt focal_loss map",
            "tree background classfix"},
           make_region))}};
}

}  // namespace darkfield
