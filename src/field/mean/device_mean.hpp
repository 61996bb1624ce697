// A periodic trajectory's mean map, summed on the device that computes its frames.
#pragma once

#include <deque>

#include "field/coulomb/potential.hpp"
#include "job/accumulators.hpp"

namespace darkfield {

class MeanOps {
 public:
  static std::unique_ptr<MeanOps> on_cpu(Backend& backend);
  static std::unique_ptr<MeanOps> on_opencl(opencl::Device& device);
  virtual ~MeanOps() = default;

  // out[i] = values[indices[i]]
  virtual void pick(const Array<float>& values, const Array<std::uint32_t>& indices,
                    Array<float>& out) = 0;
  // Welford's update, for the frame after `earlier` ones. `squares` may be null.
  virtual void add_frame(const Array<float>& frame, std::size_t earlier, Array<float>& mean,
                         Array<float>* squares) = 0;
};

// Several frames are sorted and sampled in float64 at once, on a thread each, while the device sums
// earlier ones. Only a frame's error sample crosses to the host. Batches of frames are merged in
// float64; until then their atoms are kept, to be summed again if the device fails.
class DeviceMean final : private Task {
 public:
  // Sums a frame by `potential`, and adds it to `statistics`. It takes the first frame, any whose
  // sample leaves doubt, and all of them unless one device holds a whole map.
  using Ordinary = std::function<void(Scheduler&, const PotentialProblem&)>;

  DeviceMean(Potential& potential, FrameStatistics& statistics, Ordinary ordinary);
  ~DeviceMean() override;

  void add(Scheduler& scheduler, const PotentialProblem& problem);
  // After the last frame.
  void flush(Scheduler& scheduler);

 private:
  class MeanWorker;
  struct Preparation;
  struct KeptFrame;
  using Frames = std::deque<std::unique_ptr<KeptFrame>>;

  std::size_t units() const override { return 1; }
  std::string_view activity() const override { return "potential"; }
  std::unique_ptr<Worker> bind(Backend& backend) override;
  void begin(Scheduler& scheduler, const PotentialProblem& problem);
  void prepare(const PotentialProblem& problem);
  void sum_next(Scheduler& scheduler);
  void end_batch(Scheduler& scheduler);

  Potential& potential_;
  FrameStatistics& statistics_;
  Ordinary ordinary_;
  std::size_t seen_ = 0;  // frames
  const Backend* device_ = nullptr;
  bool is_active_ = false;  // new frames go to that device
  std::size_t lookahead_ = 0, batch_length_ = 0;
  int threads_each_ = 1;  // frame that is being prepared
  bool is_merging_ = false;
  std::vector<std::unique_ptr<Preparation>> preparations_;  // spare
  Frames waiting_, batch_, spare_;
};

}  // namespace darkfield
