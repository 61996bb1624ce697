// df_network: inference on tensors, with the weights resident on a device.
#include "api/call.hpp"
#include "app/load_job.hpp"
#include "nn/inference/predictor.hpp"
#include "nn/nn.hpp"

using namespace darkfield;
using api::required;

// The samples of one call, in the caller's arrays, channels first.
class CallerSamples final : public SampleTask {
 public:
  CallerSamples(std::unique_ptr<Model> model, Profile& profile, Observer& observer)
      : SampleTask(std::move(model), profile, observer) {}

  const Model& model() const { return model_; }
  std::size_t count = 0;
  const float* from = nullptr;
  float* to = nullptr;

 private:
  std::size_t units() const override { return count; }
  std::string_view activity() const override { return "samples"; }
  std::size_t most_samples() const override { return SIZE_MAX; }
  bool reads_every_head() const override { return false; }

  std::function<void()> load(Range piece, Predictor& predictor) override {
    observer_.progress(activity(), static_cast<double>(piece.first) / static_cast<double>(count));
    observer_.check_cancelled();
    const Shape& shape = model_.input().shape;
    const std::size_t in_size = shape.sample_size(), out_size = model_.output().shape.sample_size();
    input_.values.reset(piece.count * in_size);
    for (std::size_t i = 0; i < piece.count; ++i)
      transpose({from + (piece.first + i) * in_size, in_size}, shape.channels,
                {&input_.values[i * in_size], in_size});
    predictor.set_input(input_);
    return [this, &predictor, piece, out_size] {
      for (std::size_t i = 0; i < piece.count; ++i)
        predictor.copy_output(i, {to + (piece.first + i) * out_size, out_size});
    };
  }

  InputBatch input_;
};

struct df_network {
  api::CallbackObserver observer;
  Profile profile;
  std::unique_ptr<Backend> backend;
  std::optional<CallerSamples> samples;

  void load(const std::string& job, const std::vector<std::string>& arguments) {
    const RuntimeSettings settings = api::default_settings(observer);
    const Job loaded = load_job({job, arguments}, observer);
    std::unique_ptr<Model> model = tensor_model(loaded);
    if (!model)
      fail<UsageError>("{} is not a network that takes tensors; run it as a whole job", job);
    require_weights(*model);
    // Assume enough calls to amortise the opening of a GPU.
    constexpr double kManySamples = 1e4;
    const int index = select_device(api::requested_device(loaded.net_keys()),
                                    cpu_seconds(kManySamples * model->cost()));
    review_devices({index}, settings, observer);
    backend = open_backend(index, settings, profile);
    samples.emplace(std::move(model), profile, observer).worker(*backend);  // uploads the weights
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
  if (input != nullptr) *input = api::public_shape(network->samples->model().input().shape);
  if (output != nullptr) *output = api::public_shape(network->samples->model().output().shape);
}

df_status df_network_forward(df_network* network, size_t samples, const float* input,
                             float* output) {
  return api::guarded_call(network, "network", [&] {
    if (samples == 0) return;
    network->samples->count = samples;
    network->samples->from = &required(input, "input");
    network->samples->to = &required(output, "output");
    OneBackend(*network->backend).run(*network->samples);
  });
}
