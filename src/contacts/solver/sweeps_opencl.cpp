// Sends a batch of constraint problems to the device, and launches its sweeps.
#include <algorithm>
#include <vector>

#include "base/memory.hpp"
#include "contacts/solver/constraint_ops.hpp"
#include "contacts/solver/sweep_plan.hpp"
#include "device/opencl/kernels.hpp"

namespace darkfield::opencl {
namespace {

template <class Real>
class DeviceSweeper final : public Sweeper {
 public:
  DeviceSweeper(Queue& queue, Kernels& kernels, const SweepPlan& plan,
                std::span<const std::vector<double>> start)
      : queue_(queue), kernels_(kernels), plan_(plan) {
    const bool cones = std::ranges::any_of(
        plan.members, [](const SweepPlan::Member& member) { return member.problem->has_cones(); });
    options_ = fmt::format(" -DDOUBLES={:d} -DLANES={} -DCONES={:d}", sizeof(Real) == 8, plan.lanes,
                           cones);
    packs_.upload(plan.packs);
    links_.upload(plan.links);
    normals_.upload(plan.normals);
    columns_.upload(plan.columns);
    hubs_.upload(plan.hubs);
    domains_.upload(plan.small);
    stages_.upload(plan.stages);
    strands_.reset(6 * kHubStrands * plan.hubs.size());
    send_terms();
    send_spans();

    std::vector<Real> values(9 * plan.columns.size());
    fill_blocks(plan, values.data());
    blocks_.upload(values);
    values.assign(plan.hubs.empty() ? 0 : plan.parts.size(), 0);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = plan.parts[i].root_share;
    root_shares_.upload(values);
    values.resize(plan.rows.size());
    std::vector<Real> states(6 * plan.parts.size());
    fill_start(plan, start, values.data(), states.data());
    impulses_.upload(values);
    kept_.upload(values);
    states_.upload(states);
    last_impulses_.reset(impulses_.size());
    last_states_.reset(states_.size());
    std::vector<cl_uint> owners;
    for (std::size_t p = 0; p < plan.members.size(); ++p) {
      owners.resize(owners.size() + plan.members[p].part_range.count, narrow(p));
    }
    owners_.upload(owners);
  }

  void sweep(std::span<const Pace> paces, std::size_t count, std::span<double> squares) override {
    send_paces(paces);
    if (count > 0 && !plan_.small.empty()) {
      launch(kernel("sweep_small"), plan_.small.size(), domains_, stages_, paces_, narrow(count));
    }
    for (const Domain& domain : plan_.shared) {
      const auto relaxation = static_cast<Real>(paces[domain.problem].relaxation);
      if (relaxation == 0) continue;
      Kernel& by_stage = kernel("sweep_stage");
      for (std::size_t turn = 0; turn < count * domain.stages; ++turn) {
        const SweepStage& stage = plan_.stages[domain.first_stage + turn % domain.stages];
        const std::size_t each = stage.kind == SweepStage::Kind::packs ? plan_.lanes : kHubStrands;
        launch(by_stage, ceil_div(stage.count * each, by_stage.group()), stage, relaxation);
      }
    }
    std::ranges::fill(squares, 0);
    if (squares.empty() || spans_.empty()) return;
    launch(kernel("measure_spans"), spans_.size(), device_spans_, paces_, squares_);
    std::vector<Real> sums(spans_.size());
    squares_.download(sums);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      squares[plan_.packs[spans_[i][0]].problem] += sums[i];
    }
  }

  void conclude(std::span<const Verdict> verdicts) override {
    const std::size_t lanes = plan_.links.size(), numbers = states_.size();
    if (lanes == 0) return;
    verdicts_.upload(verdicts);
    kernel("conclude")
        .launch_items(lanes + numbers, verdicts_, packs_, narrow(lanes), impulses_, last_impulses_,
                      kept_, owners_, narrow(plan_.parts.size()), states_, last_states_);
  }

  void read_kept(std::span<std::vector<double>> r) override {
    HostArray<Real> slots(kept_.size());
    kept_.download({slots.data(), slots.size()});
    unpack_impulses(plan_, slots.data(), r);
  }

 private:
  Kernel& kernel(std::string_view name) {
    return kernels_.get(name, {"contacts/constraint_rows", "contacts/constraint_sweeps"}, options_,
                        {{1, 1, kernels_.tuning().of<SolverTuning>().group}, {1, 1, 1}});
  }

  template <class... Args>
  void launch(Kernel& chosen, std::size_t groups, const Args&... args) {
    chosen.launch_groups(groups, packs_, links_, terms_, normals_, columns_, blocks_, impulses_,
                         states_, hubs_, root_shares_, strands_, args...);
  }

  // Uploads in chunks, so that the host never has a second copy of the rows.
  void send_terms() {
    constexpr std::size_t kSlotsAtOnce = 1 << 18;
    const std::size_t lanes = plan_.lanes, packs = plan_.packs.size();
    const std::size_t at_once = kSlotsAtOnce / (kBundleRows * lanes);
    terms_.reset(plan_.terms * lanes);
    HostArray<Real> part;
    for (std::size_t first = 0; first < packs; first += at_once) {
      const std::size_t end = std::min(first + at_once, packs);
      const std::size_t offset = plan_.packs[first].first_term * lanes;
      part.reset((end < packs ? plan_.packs[end].first_term * lanes : terms_.size()) - offset);
      fill_terms(plan_, {first, end - first}, part.data());
      queue_.write(memory_of(terms_.buffer()), part.data(), part.size() * sizeof(Real),
                   offset * sizeof(Real));
    }
  }

  void send_spans() {
    const auto most = narrow(ceil_div(kernels_.tuning().of<SolverTuning>().group, plan_.lanes));
    for (const auto* domains : {&plan_.small, &plan_.shared}) {
      for (const Domain& domain : *domains) {
        for (cl_uint at = 0; at < domain.packs; at += most) {
          spans_.push_back({domain.first_pack + at, std::min(most, domain.packs - at)});
        }
      }
    }
    device_spans_.upload(spans_);
    squares_.reset(spans_.size());
  }

  // Uploads the paces only when they change, since a write blocks on the device.
  void send_paces(std::span<const Pace> paces) {
    std::vector<Real> values;
    for (const Pace& pace : paces) {
      values.insert(values.end(), {Real(pace.relaxation), Real(pace.residual_scale)});
    }
    if (values == sent_paces_) return;
    paces_.upload(values);
    sent_paces_ = std::move(values);
  }

  Queue& queue_;
  Kernels& kernels_;
  const SweepPlan& plan_;
  std::string options_;
  std::vector<std::array<cl_uint, 2>> spans_;  // first pack and count
  std::vector<Real> sent_paces_;
  Array<Pack> packs_{queue_};
  Array<std::array<std::int32_t, 2>> links_{queue_};
  Array<std::uint32_t> normals_{queue_}, columns_{queue_};
  Array<Hub> hubs_{queue_};
  Array<Domain> domains_{queue_};
  Array<SweepStage> stages_{queue_};
  Array<std::array<cl_uint, 2>> device_spans_{queue_};
  Array<Verdict> verdicts_{queue_};
  Array<cl_uint> owners_{queue_};  // the problem of each part
  Array<Real> last_impulses_{queue_}, last_states_{queue_};
  Array<Real> terms_{queue_}, blocks_{queue_}, root_shares_{queue_}, paces_{queue_};
  Array<Real> impulses_{queue_}, kept_{queue_}, states_{queue_}, strands_{queue_}, squares_{queue_};
};

class DeviceConstraints final : public ConstraintOps {
 public:
  DeviceConstraints(Queue& queue, Kernels& kernels) : queue_(queue), kernels_(kernels) {}

  bool has_doubles() const override { return opencl::has_doubles(queue_.cl().description); }
  SweepShape shape() const override {
    const auto& tuning = kernels_.tuning().of<SolverTuning>();
    return {tuning.lanes, tuning.domain_rows, tuning.shared_rows};
  }
  std::unique_ptr<Sweeper> bind(const SweepPlan& plan, std::span<const std::vector<double>> start,
                                bool in_doubles) override {
    if (in_doubles) return std::make_unique<DeviceSweeper<double>>(queue_, kernels_, plan, start);
    return std::make_unique<DeviceSweeper<float>>(queue_, kernels_, plan, start);
  }

 private:
  Queue& queue_;
  Kernels& kernels_;
};

}  // namespace

}  // namespace darkfield::opencl

std::unique_ptr<darkfield::ConstraintOps> darkfield::ConstraintOps::on_opencl(
    opencl::Device& device) {
  return std::make_unique<opencl::DeviceConstraints>(device.queue, device.kernels);
}
