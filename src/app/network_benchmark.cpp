// A model's forward pass alone: the input is on the backend, and the outputs stay there.
#include "app/benchmarks.hpp"
#include "app/load_job.hpp"
#include "nn/inference/predictor.hpp"
#include "nn/nn.hpp"

namespace darkfield {

void bench_network(const BenchSetup& setup) {
  if (setup.job.empty())
    fail<UsageError>("name a model's cfg, as in: darkfield bench network yolov4.cfg batch=1");
  const Job job =
      load_job({setup.job[0], {setup.job.begin() + 1, setup.job.end()}}, setup.observer);
  const auto model = job.kind == &model_kind() ? std::make_unique<Model>(job) : nullptr;
  if (model == nullptr || model->molecules)
    fail<UsageError>("{} is not a network of images", setup.job[0]);

  Backend& backend = setup.backend;
  const std::size_t held_before = backend.bytes_held();
  Predictor predictor(*model, backend, SIZE_MAX, setup.observer);
  InputBatch input{HostArray<float>(predictor.batch() * model->input().shape.sample_size()), {}};
  for (std::size_t i = 0; i < input.values.size(); ++i)
    input.values[i] = static_cast<float>(i * 7919 % 256) / 255;
  predictor.set_input(input);
  const double seconds = median_seconds([&] {
    predictor.run(predictor.batch(), setup.profile);
    backend.finish();
  });
  const auto batch = static_cast<double>(predictor.batch());
  setup.record({fmt::format("{}, {}, batch {}", Path(setup.job[0]).stem().string(),
                            readable_shape(model->input().shape), predictor.batch()),
                seconds,
                {{"flops_per_second", batch * model->flops() / seconds},
                 {"weights_bytes", static_cast<double>(model->weights.bytes())},
                 {"outputs_bytes", batch * static_cast<double>(model->output_bytes())},
                 {"backend_bytes", static_cast<double>(backend.bytes_held() - held_before)}}});
}

}  // namespace darkfield
