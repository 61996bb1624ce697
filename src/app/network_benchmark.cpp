// A model's forward pass alone: the input is on the backend, and the outputs stay there.
#include "app/benchmarks.hpp"
#include "job/network.hpp"
#include "nn/inference/inference.hpp"

namespace darkfield {

void bench_network(const BenchSetup& setup) {
  if (setup.job.empty())
    fail<UsageError>("name a model's cfg, as in: darkfield bench network yolov4.cfg batch=1");
  Profile planning;
  const Network network(load_job(setup.job[0], setup.job.subspan(1), setup.observer),
                        setup.settings, false, planning, setup.observer);
  const Model* model = network.model();
  if (model == nullptr || model->molecules)
    fail<UsageError>("{} is not a network of images", setup.job[0]);

  Backend& backend = setup.backend;
  const TensorPlan plan =
      plan_tensors(model->graph(), model_outputs(*model, network.model_output()));
  const ProgramSettings settings = model->settings(plan, backend.info(), SIZE_MAX);
  const std::size_t held_before = backend.bytes_held();
  TensorProgram program(backend, plan, settings, setup.observer);
  InputBatch input{HostArray<float>(settings.batch * model->input().shape.sample_size()), {}};
  for (std::size_t i = 0; i < input.values.size(); ++i)
    input.values[i] = static_cast<float>(i * 7919 % 256) / 255;
  program.set_input(input);
  const double seconds = median_seconds([&] {
    program.run(settings.batch, setup.profile);
    backend.finish();
  });
  const auto batch = static_cast<double>(settings.batch);
  setup.record({fmt::format("{}, {}, batch {}", Path(setup.job[0]).stem().string(),
                            readable_shape(model->input().shape), settings.batch),
                seconds,
                {{"flops_per_second", batch * model->flops() / seconds},
                 {"weights_bytes", static_cast<double>(model->weights.bytes())},
                 {"outputs_bytes", batch * static_cast<double>(model->output_bytes())},
                 {"backend_bytes", static_cast<double>(backend.bytes_held() - held_before)}}});
}

}  // namespace darkfield
