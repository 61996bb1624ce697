// A network of tensors that stays on its device.
#include "job/network.hpp"

#include "api/call.hpp"
#include "nn/inference/inference.hpp"

using namespace darkfield;
using api::required;

struct df_network {
  api::CallbackObserver observer;
  Profile profile;
  std::optional<Network> network;
  TensorPlan plan;
  std::size_t batch = 0;
  std::unique_ptr<Backend> backend;
  std::optional<TensorProgram> program;
  InputBatch input;
  HostArray<float> output;

  void load(const std::string& job, const std::vector<std::string>& arguments) {
    const RuntimeSettings settings = api::default_settings(observer);
    const Job loaded = load_job(job, arguments, observer);
    network.emplace(loaded, settings, false, profile, observer);
    const Model* model = network->model();
    if (model == nullptr || model->molecules)
      fail<UsageError>("{} is not a network that takes tensors; run it as a whole job", job);
    require_weights(*model);
    plan = plan_tensors(model->graph(), model_outputs(*model, network->model_output()));
    // It is taken to be called often enough to repay a GPU.
    constexpr double kManySamples = 1e4;
    const int index = select_device(api::requested_device(loaded.net_keys()),
                                    cpu_seconds(kManySamples * model->cost()));
    review_devices({index}, settings, observer);
    backend = open_backend(index, settings, profile);
    const ProgramSettings chosen = model->settings(plan, backend->info(), SIZE_MAX);
    batch = chosen.batch;
    program.emplace(*backend, plan, chosen, observer);
  }

  void forward(std::size_t count, const float* from, float* to) {
    const Model& model = *network->model();
    const Tensor& last = network->model_output();
    const std::size_t in_size = model.input().shape.sample_size(),
                      out_size = last.shape.sample_size();
    input.values.reset(count * in_size);
    for (std::size_t i = 0; i < count; ++i)
      transpose({from + i * in_size, in_size}, model.input().shape.channels,
                {&input.values[i * in_size], in_size});
    program->set_input(input);
    program->run(count, profile);
    output.reset(count * out_size);
    program->output(plan.output_blocks.size() - 1).download(output);
    for (std::size_t i = 0; i < count; ++i) {
      const std::span<float> sample(&output[i * out_size], out_size);
      if (last.is_head) activate_head(model.heads.back().head, sample);
      transpose(sample, last.shape.cells(), {to + i * out_size, out_size});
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
  if (input != nullptr) *input = api::public_shape(network->network->model()->input().shape);
  if (output != nullptr) *output = api::public_shape(network->network->model_output().shape);
}

df_status df_network_forward(df_network* network, size_t samples, const float* input,
                             float* output) {
  if (network == nullptr) return api::guarded([&] { required(network, "network"); });
  return network->observer.guarded([&] {
    const std::size_t in_size = network->network->model()->input().shape.sample_size(),
                      out_size = network->network->model_output().shape.sample_size();
    for (std::size_t first = 0; first < samples; first += network->batch) {
      network->observer.progress("samples",
                                 static_cast<double>(first) / static_cast<double>(samples));
      network->observer.check_cancelled();
      network->forward(std::min(network->batch, samples - first),
                       &required(input, "input") + first * in_size,
                       &required(output, "output") + first * out_size);
    }
  });
}
