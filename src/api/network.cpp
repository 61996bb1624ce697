// df_network: inference on tensors, with the weights resident on a device.
#include "api/call.hpp"
#include "app/load_job.hpp"
#include "nn/inference/predictor.hpp"
#include "nn/nn.hpp"

using namespace darkfield;
using api::required;

struct df_network {
  api::CallbackObserver observer;
  Profile profile;
  std::optional<Model> model;
  std::unique_ptr<Backend> backend;
  std::optional<Predictor> predictor;
  InputBatch input;

  void load(const std::string& job, const std::vector<std::string>& arguments) {
    const RuntimeSettings settings = api::default_settings(observer);
    const Job loaded = load_job({job, arguments}, observer);
    if (loaded.kind != &model_kind() || model.emplace(loaded).molecules)
      fail<UsageError>("{} is not a network that takes tensors; run it as a whole job", job);
    require_weights(*model);
    // Assume enough calls to amortise the opening of a GPU.
    constexpr double kManySamples = 1e4;
    const int index = select_device(api::requested_device(loaded.net_keys()),
                                    cpu_seconds(kManySamples * model->cost()));
    review_devices({index}, settings, observer);
    backend = open_backend(index, settings, profile);
    predictor.emplace(*model, *backend, SIZE_MAX, observer);
  }

  void forward(std::size_t samples, const float* from, float* to) {
    const Shape& shape = model->input().shape;
    const std::size_t in_size = shape.sample_size(), out_size = model->output().shape.sample_size();
    for (std::size_t first = 0; first < samples; first += predictor->batch()) {
      observer.progress("samples", static_cast<double>(first) / static_cast<double>(samples));
      observer.check_cancelled();
      const std::size_t count = std::min(predictor->batch(), samples - first);
      input.values.reset(count * in_size);
      for (std::size_t i = 0; i < count; ++i)
        transpose({from + (first + i) * in_size, in_size}, shape.channels,
                  {&input.values[i * in_size], in_size});
      predictor->set_input(input);
      predictor->run(count, profile);
      predictor->fetch(count, predictor->nodes() - 1);
      for (std::size_t i = 0; i < count; ++i)
        predictor->copy_output(i, {to + (first + i) * out_size, out_size});
    }
  }
};

df_status df_network_load(const char* job, const char* const* arguments, df_network** network) {
  std::unique_ptr<df_network> made;
  df_status status = api::guarded([&] {
    required(network, "network") = nullptr;
    made = std::make_unique<df_network>();
  });
  if (status == DF_OK)
    status =
        made->observer.guarded([&] { made->load(&required(job, "job"), api::strings(arguments)); });
  if (status == DF_OK) *network = made.release();
  return status;
}

void df_network_free(df_network* network) {
  delete network;
}

void df_network_shapes(const df_network* network, df_shape* input, df_shape* output) {
  if (network == nullptr) return;
  if (input != nullptr) *input = api::public_shape(network->model->input().shape);
  if (output != nullptr) *output = api::public_shape(network->model->output().shape);
}

df_status df_network_forward(df_network* network, size_t samples, const float* input,
                             float* output) {
  return api::guarded_call(network, "network", [&] {
    if (samples > 0)
      network->forward(samples, &required(input, "input"), &required(output, "output"));
  });
}
