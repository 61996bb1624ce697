#include "field/mean/device_mean.hpp"

#include "base/read_ahead.hpp"
#include "device/cpu/host_buffer.hpp"

namespace darkfield {
namespace {

class HostMean final : public MeanOps {
  void pick(const Array<float>& values, const Array<std::uint32_t>& indices,
            Array<float>& out) override {
    const float* const from = cpu::host(values);
    std::transform(cpu::host(indices), cpu::host(indices) + indices.size(), cpu::host(out),
                   [&](std::uint32_t i) { return from[i]; });
  }

  void add_frame(const Array<float>& frame, std::size_t earlier, Array<float>& mean,
                 Array<float>* squares) override {
    const float *const values = cpu::host(frame), share = 1 / static_cast<float>(earlier + 1);
    float *const means = cpu::host(mean), *const sums =
                                              squares != nullptr ? cpu::host(*squares) : nullptr;
    for (std::size_t i = 0; i < frame.size(); ++i) {
      const float before = earlier > 0 ? means[i] : 0, gap = values[i] - before;
      means[i] = before + gap * share;
      if (sums != nullptr) sums[i] = earlier > 0 ? sums[i] + gap * gap * (1 - share) : 0;
    }
  }
};

// Holds this thread to so many of OpenMP's.
class FewerThreads {
 public:
  explicit FewerThreads(int count) { set_thread_count(count); }
  FewerThreads(const FewerThreads&) = delete;
  FewerThreads& operator=(const FewerThreads&) = delete;
  ~FewerThreads() { set_thread_count(before_); }

 private:
  int before_ = thread_count();
};

}  // namespace

std::unique_ptr<MeanOps> MeanOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<HostMean>();
}

// What a frame needs until the device has its atoms. These are few, so their memory stays warm.
struct DeviceMean::Preparation {
  Atoms atoms;
  PreparedSum sum;
};

struct DeviceMean::KeptFrame {
  PotentialProblem problem(const Atoms& of) const { return {of, targets, law, boundary, cell}; }

  Atoms atoms;
  Targets targets;
  PairLaw law;
  Boundary boundary = Boundary::open;
  Cell cell{};
  bool is_counted = false;  // in the device's mean
  std::unique_ptr<Preparation> preparation;
  std::optional<ErrorSample> sample;
  ReadAhead preparing;
};

// A run sums the last frame of the batch, and judges the one before; or it merges the batch.
class DeviceMean::MeanWorker final : public Worker {
 public:
  MeanWorker(DeviceMean& task, Backend& backend)
      : task_(task),
        backend_(backend),
        mesh_(backend),
        indices_(backend),
        picked_(backend),
        mean_(backend),
        squares_(backend) {}

  std::size_t piece(Range /*remaining*/) override { return 1; }

  void run(Range /*piece*/, const Tick& tick) override {
    if (&backend_ != task_.device_) {
      for (const auto& frame : task_.batch_) frame->is_counted = false;
      task_.is_active_ = false;
      return;
    }
    if (task_.is_merging_) {
      judge();
      return merge();
    }
    KeptFrame& frame = *task_.batch_.back();
    BackendSum* const sum = load(frame.preparation->sum);
    judge();
    task_.is_active_ = sum != nullptr;
    if (sum == nullptr) return;
    values_ = sum->evaluate({0, frame.targets.count()}, tick, [] {}, {});
    unjudged_ = &frame;
  }

 private:
  // Null unless a mesh gives the whole map as one array.
  BackendSum* load(const PreparedSum& sum) {
    const Potential& potential = task_.potential_;
    if (potential.float64_ || potential.prefers_ewald(sum)) return nullptr;
    const std::optional<MeshPlan> plan =
        plan_mesh(sum.problem(), sum.binned(), potential.grade_, &backend_.info());
    if (!plan) return nullptr;
    mesh_.load(sum.problem(), sum.binned(), *plan);
    const std::size_t count = sum.problem().targets.count();
    return mesh_.piece({0, count}) == count ? &mesh_ : nullptr;
  }

  void judge() {
    if (unjudged_ == nullptr) return;
    KeptFrame& frame = *std::exchange(unjudged_, nullptr);
    const ErrorSample& sample = frame.sample.value();
    indices_.upload(std::vector<std::uint32_t>(sample.targets().begin(), sample.targets().end()));
    picked_.reset(indices_.size());
    backend_.ops<MeanOps>().pick(*values_, indices_, picked_);
    std::vector<float> picked(picked_.size());
    picked_.download(picked);
    std::vector<ExactValue> values(picked.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i].potential = picked[i];
    frame.is_counted = task_.potential_.is_as_usual(sample.error(values));
    if (!frame.is_counted) return;
    const bool has_squares = task_.statistics_.has_deviation();
    mean_.reset(values_->size());
    squares_.reset(has_squares ? mean_.size() : 0);
    backend_.ops<MeanOps>().add_frame(*values_, added_++, mean_, has_squares ? &squares_ : nullptr);
  }

  void merge() {
    if (added_ == 0) return;
    on_host_.reset(mean_.size() + squares_.size());
    const std::span<float> both = on_host_;
    mean_.download(both.first(mean_.size()));
    squares_.download(both.subspan(mean_.size()));
    task_.statistics_.add(both.first(mean_.size()), both.subspan(mean_.size()),
                          std::exchange(added_, 0));
  }

  DeviceMean& task_;
  Backend& backend_;
  MeshEwald mesh_;
  KeptFrame* unjudged_ = nullptr;
  const Array<float>* values_ = nullptr;  // of that frame
  Array<std::uint32_t> indices_;
  Array<float> picked_, mean_, squares_;
  std::size_t added_ = 0;
  HostArray<float> on_host_;
};

DeviceMean::DeviceMean(Potential& potential, FrameStatistics& statistics, Ordinary ordinary)
    : potential_(potential), statistics_(statistics), ordinary_(std::move(ordinary)) {}

DeviceMean::~DeviceMean() = default;

std::unique_ptr<Worker> DeviceMean::bind(Backend& backend) {
  return std::make_unique<MeanWorker>(*this, backend);
}

void DeviceMean::begin(Scheduler& scheduler, const PotentialProblem& problem) {
  constexpr std::size_t kFewest = 4, kMost = 128, kAtomsAhead = 1'500'000, kKeptBytes = 32,
                        kPreparedBytes = 130;
  device_ = scheduler.sole_device();
  if (device_ == nullptr) return;
  const std::size_t atoms = problem.atoms.size(),
                    map_bytes = sizeof(float) * problem.targets.count();
  const BackendInfo& info = device_->info();
  batch_length_ =
      std::clamp(info.tuning.of<FieldTuning>().kept_bytes / (kKeptBytes * atoms), kFewest, kMost);
  lookahead_ = std::clamp<std::size_t>(std::min(kAtomsAhead / atoms, batch_length_), 1,
                                       std::max(7 * thread_count() / 8, 1));
  threads_each_ = std::max<int>(thread_count() / lookahead_, 1);
  const std::size_t host_bytes =
      2 * map_bytes + atoms * (kKeptBytes * batch_length_ + kPreparedBytes * (lookahead_ + 1));
  is_active_ = 12 * map_bytes <= info.memory_bytes && 2 * host_bytes <= available_memory();
}

void DeviceMean::prepare(const PotentialProblem& problem) {
  if (spare_.empty()) spare_.push_back(std::make_unique<KeptFrame>());
  if (preparations_.empty()) preparations_.push_back(std::make_unique<Preparation>());
  KeptFrame& frame = *waiting_.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  frame.preparation = std::move(preparations_.back());
  preparations_.pop_back();
  const auto copy = [](const auto& from, auto& to) {
    to.resize(from.size());
    parallel_copy(to.data(), from.data(), std::span(from).size_bytes());
  };
  copy(problem.atoms.positions, frame.preparation->atoms.positions);
  copy(problem.atoms.charges, frame.preparation->atoms.charges);
  std::tie(frame.targets, frame.law, frame.boundary, frame.cell) =
      std::tie(problem.targets, problem.law, problem.boundary, problem.cell);
  frame.is_counted = false;
  frame.preparing.start([&frame, threads = threads_each_, samples = potential_.later_samples(),
                         accuracy = potential_.reference_accuracy()] {
    set_thread_count(threads);
    auto& [atoms, sum] = *frame.preparation;
    frame.atoms = atoms;
    sum.reset(frame.problem(atoms), false);
    frame.sample.emplace(sum, samples, accuracy);
  });
}

void DeviceMean::sum_next(Scheduler& scheduler) {
  KeptFrame& frame = *batch_.emplace_back(std::move(waiting_.front()));
  waiting_.pop_front();
  frame.preparing.wait();
  if (is_active_) {
    is_merging_ = false;
    scheduler.run(*this);
  }
  preparations_.push_back(std::move(frame.preparation));
  // A doubt is settled at once, so that later frames get the finer grade.
  const bool is_in_doubt = batch_.size() > 1 && !batch_[batch_.size() - 2]->is_counted;
  if (!is_active_ || is_in_doubt || batch_.size() >= batch_length_) end_batch(scheduler);
}

void DeviceMean::end_batch(Scheduler& scheduler) {
  is_merging_ = true;
  if (!batch_.empty()) scheduler.run(*this);
  for (; !batch_.empty(); batch_.pop_front()) {
    if (!batch_.front()->is_counted)
      ordinary_(scheduler, batch_.front()->problem(batch_.front()->atoms));
    spare_.push_back(std::move(batch_.front()));
  }
}

void DeviceMean::add(Scheduler& scheduler, const PotentialProblem& problem) {
  if (++seen_ == 2) begin(scheduler, problem);
  if (!is_active_) {
    flush(scheduler);
    return ordinary_(scheduler, problem);
  }
  // This thread only copies, and a whole team would wait for the cores that prepare frames.
  const FewerThreads fewer(threads_each_ == 1 ? std::max(thread_count() / 4, 1) : thread_count());
  prepare(problem);
  if (waiting_.size() > lookahead_) sum_next(scheduler);
}

void DeviceMean::flush(Scheduler& scheduler) {
  while (!waiting_.empty()) sum_next(scheduler);
  end_batch(scheduler);
}

}  // namespace darkfield
