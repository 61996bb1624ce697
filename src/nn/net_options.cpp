#include "nn/net_options.hpp"

#include "base/text.hpp"
#include "io/images/image_file.hpp"
#include "io/models/idx.hpp"
#include "io/models/sample_table.hpp"
#include "job/job.hpp"
#include "nn/data/molecule_set.hpp"
#include "train/optimizer.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

// Lists of images and of class names share their extensions; the first lines tell them apart.
bool lists_images(const Path& path) {
  constexpr int kLines = 100;
  try {
    LineReader reader(path);
    int count = 0;
    for (std::string_view line; count < kLines && reader.next(line);) {
      line = trim(line);
      if (line.ends_with('"')) line.remove_suffix(1);
      if (has_image_extension(line) || is_molecule_sample(line)) return true;
      count += line.empty() ? 0 : 1;
    }
    return count == 0;
  } catch (const Error&) {
    // Reading it as a list gives the reason.
  }
  return true;
}

Claim claim_if(bool certain) {
  return certain ? Claim::certain : Claim::none;
}

Claim claim_input(const Path& path) {
  return claim_if(has_image_extension(path) || is_molecule_sample(path) ||
                  format_extension(path) == ".pdb" || is_sample_table(path) ||
                  format_extension(path) == ".npy" || is_folder(path) ||
                  (is_image_list(path) && lists_images(path)));
}

Claim claim_names(const Path& path) {
  const std::string extension = format_extension(path);
  return claim_if(extension == ".names" || extension == ".labels" ||
                  (is_image_list(path) && !lists_images(path)));
}

// Darknet also names weights like "model.backup" and "darknet53.conv.74".
Claim claim_weights(const Path& path) {
  const std::string extension = format_extension(path);
  return claim_if(extension == ".weights" || extension == ".backup" ||
                  format_extension(path.stem()) == ".conv");
}

Claim claim_data(const Path& path) {
  return claim_if(format_extension(path) == ".data" || format_extension(path) == ".dataset");
}

OptionTable model_options() {
  constexpr double kSide = 1 << 20;
  return {
      {"width", Type::integer, "", "Of the input. Images are resized to it.", 1, kSide},
      {"height", Type::integer, "", "Of the input.", 1, kSide},
      {"depth", Type::integer, "",
       "Makes the network three-dimensional: tensors are then N, C, depth, height, width.", 1,
       kSide},
      {"channels", Type::integer, "", "Of the input; 1 or 3 for images.", 1, kSide},
      {"inputs", Type::integer, "",
       "The length of a flat input, in place of width, height and channels.", 1, 1 << 30},
      {"letter_box", Type::flag, "0",
       "1 keeps an image's shape, on a grey ground, in place of stretching or cropping it."},
      {"center_crop", Type::flag, "",
       "1 scales an image to cover the input and takes its centre; 0 stretches it. By default as "
       "the weights were trained, or else 1 for a network that ends in [softmax]."},
      {"whole_molecules", Type::flag, "0",
       "1 refuses to predict a molecule that reaches outside the grid or has an element with no "
       "channel. Training sets it if no sample was like that."},
      {.key = "precision",
       .type = Type::choice,
       .fallback = "fp32",
       .help = "fp16 and bf16 store tensors in 16 bits on an OpenCL device. tf32 stores fp32, and "
               "on NVIDIA's tensor cores rounds each factor to 10 bits. Sums are always in fp32, "
               "and the CPU always runs fp32.",
       .choices = {kPrecisionNames.begin(), kPrecisionNames.end()}},
      {"batch", Type::integer, "",
       "Training: the samples of an iteration, 1 by default. Running: those done at once; there it "
       "counts only on the command line, and by default suits the device.",
       1, kSide},
      {"subdivisions", Type::integer, "", "Cuts each batch into this many parts, to save memory.",
       1, kSide},
      {"top", Type::integer, "",
       "How many of a classifier's classes to report: by default the .data file's, or 5.", 1,
       1 << 30},
      {"class_names", Type::text, "",
       "The classes' names, separated by commas; %2C is a comma in one. A names file may rename "
       "them, but not reorder them."},
      {.key = "weights",
       .type = Type::file,
       .help = "Darknet's .weights. Training starts from them, even if they end after some layers.",
       .claim = claim_weights,
       .is_saved = false},
      {.key = "names",
       .type = Type::file,
       .help = "The classes' names, one to a line.",
       .claim = claim_names},
      {.key = "data",
       .type = Type::file,
       .help = "Darknet's .data, for its names and top, and its train, valid and labels.",
       .claim = claim_data},
  };
}

// Only a possible claim, so that a key with a certain one gets the file first.
Claim claim_samples(const Path& path) {
  const bool holds_samples = is_idx_file(path) || is_sample_table(path) || is_image_list(path) ||
                             format_extension(path) == ".npy" || is_folder(path);
  return holds_samples ? Claim::possible : Claim::none;
}

OptionTable data_options() {
  return {
      {.key = "train",
       .type = Type::file,
       .help = "Training: a list of images, a folder with a folder for each class, a CSV of "
               "file,target, IDX images or a .npy.",
       .claim = claim_samples},
      {"valid", Type::file, "", "Training: the same, to validate on, or none."},
      {"train_labels", Type::file, "",
       "Training: the labels of IDX images, or the targets of a .npy, where they are not found "
       "beside them."},
      {"valid_labels", Type::file, "", "Training: the same for valid."},
      {"shuffle", Type::flag, "1", "Training: 0 takes the samples in their order."},
      {"flip", Type::flag, "0", "Training: 1 mirrors half of the images, left to right."},
      {"pad_crop", Type::integer, "0",
       "Training: pads each image with this many zeros a side, and crops it at random.", 0, 4096},
      {"min_crop", Type::integer, "",
       "Training: each image is scaled to a random width from min_crop to max_crop, and cropped at "
       "random. Both default to width.",
       1, 16384},
      {"max_crop", Type::integer, "", "Training: see min_crop.", 1, 16384},
      {"label_smooth_eps", Type::real, "0",
       "Training: the share of a class's target that is spread over the other classes.", 0, 1},
      {.key = "load_layers",
       .type = Type::integer,
       .help = "Training: only the layers before this index start from the weights file.",
       .min = 0,
       .max = 1e6,
       .is_saved = false},
  };
}

OptionTable make_table(Purpose purpose) {
  OptionTable table{gpu_index_option()};
  const auto add = [&](const OptionTable& more) {
    table.insert(table.end(), more.begin(), more.end());
  };
  const bool training = purpose == Purpose::training;
  add(model_options());
  if (!training) {
    add({{.key = "input",
          .type = Type::files,
          .help = "Images, folders of them, lists of them, or one .npy of N, C, H, W. For a "
                  "network of molecules: their files, folders or a CSV.",
          .claim = claim_input}});
  }
  add(training ? data_options() : as_ignored(data_options()));
  add(training ? loop_options() : as_ignored(loop_options()));
  return with_keys_of_darknet(table,
                              "input angle aspect hue saturation exposure min_ratio max_ratio "
                              "center blur gaussian_noise cutmix mixup mosaic mosaic_bound "
                              "ema_alpha seen time_steps sgdr_cycle sgdr_mult "
                              "random resize_step max_chart_loss loss_scale "
                              "dynamic_minibatch optimized_memory workspace_size_limit_mb "
                              "use_cuda_graph adversarial_lr attention",
                              "");
}

}  // namespace

const OptionTable& model_net_options(Purpose purpose) {
  static const std::array tables{make_table(Purpose::running), make_table(Purpose::training)};
  return tables.at(purpose == Purpose::training ? 1 : 0);
}

}  // namespace darkfield
