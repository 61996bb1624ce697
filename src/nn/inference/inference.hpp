// Running a model on its samples. This is a layer that no section names; it comes after the last.
#pragma once

#include "base/profile.hpp"
#include "job/layer.hpp"
#include "nn/model.hpp"

namespace darkfield {

inline constexpr std::string_view kImageFormats =
    ".json, .npy, and for images .png, .jpg or a detector's labels as .txt";
inline constexpr std::string_view kMoleculeFormats =
    ".npy, and a prediction of a few numbers as .csv or .json";

std::unique_ptr<Layer> make_image_inference(const Options& net, const Model& model,
                                            const Tensor& last, Profile& profile,
                                            Observer& observer);
std::unique_ptr<Layer> make_molecule_inference(const Options& net, const Model& model,
                                               const Tensor& last, Profile& profile,
                                               Observer& observer);

// The rest is what the two share.

// The nodes to fetch: each head's input, then the last layer's output if that is not a head.
std::vector<std::size_t> model_outputs(const Model& model, const Tensor& last);
Footprint model_footprint(const Model& model, const TensorPlan& plan, const BackendInfo& backend,
                          std::size_t samples);
void require_weights(const Model& model);
// As a .npy. `values` has whole samples of `shape`, in the users' order.
void write_samples(OutputFile& file, const Shape& shape, std::span<const float> values);

}  // namespace darkfield
