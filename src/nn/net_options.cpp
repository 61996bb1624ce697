#include "nn/net_options.hpp"

#include "base/text.hpp"
#include "io/images/image_file.hpp"
#include "io/images/image_list.hpp"
#include "io/models/sample_table.hpp"
#include "nn/data/molecule_set.hpp"
#include "train/training_options.hpp"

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
  std::error_code ignored;
  return claim_if(
      has_image_extension(path) || is_molecule_sample(path) || format_extension(path) == ".pdb" ||
      is_sample_table(path) || format_extension(path) == ".npy" ||
      std::filesystem::is_directory(path, ignored) || (is_image_list(path) && lists_images(path)));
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
       .help = "tf32 uses NVIDIA's tensor cores, which round each factor to 10 bits. Elsewhere "
               "it is fp32.",
       .choices = {"fp32", "tf32"}},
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
       .claim = claim_weights},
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

OptionTable make_table(bool for_model, Purpose purpose) {
  OptionTable table{
      {"gpu_index", Type::text, "auto",
       "A row of 'darkfield devices', rows such as 0,1, all, -1 for the CPU, or auto. -i and "
       "DARKFIELD_GPU_INDEX come first."}};
  const auto add = [&](const OptionTable& more) {
    table.insert(table.end(), more.begin(), more.end());
  };
  const bool training = purpose == Purpose::training;
  if (for_model) add(model_options());
  if (for_model && !training) {
    add({{.key = "input",
          .type = Type::files,
          .help = "Images, folders of them, lists of them, or one .npy of N, C, H, W. For a "
                  "network of molecules: their files, folders or a CSV.",
          .claim = claim_input}});
  }
  if (for_model) add(training ? data_options() : as_ignored(data_options()));
  if (for_model || training) add(training ? loop_options() : as_ignored(loop_options()));
  if (!for_model) return table;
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

const OptionTable& net_options(bool for_model, Purpose purpose) {
  static const std::array tables{
      make_table(false, Purpose::running), make_table(false, Purpose::training),
      make_table(true, Purpose::running), make_table(true, Purpose::training)};
  return tables.at((for_model ? 2 : 0) + (purpose == Purpose::training ? 1 : 0));
}

}  // namespace darkfield
