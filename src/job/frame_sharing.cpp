// Frames on several devices. Each has a copy of the pipeline, which takes the next frame
// whenever it is free; at the end the copies' accumulators are merged.
#include <deque>
#include <mutex>
#include <set>

#include "base/text.hpp"
#include "device/crew.hpp"
#include "job/pipeline.hpp"

namespace darkfield {
namespace {

// Forwards the copies' warnings to the caller's observer, without duplicates.
class CopiesObserver final : public Observer {
 public:
  CopiesObserver(Observer& caller, const Crew& crew) : caller_(caller), crew_(crew) {}

  // Earlier warnings are dropped: they repeat those from planning the original pipeline.
  void start_passing_on() { passes_on_ = true; }
  void warn(const std::string& message) override {
    const std::lock_guard lock(mutex_);
    if (said_.insert(message).second && passes_on_) caller_.warn(message);
  }
  bool cancelled() const override { return crew_.stopping(); }

 private:
  Observer& caller_;
  const Crew& crew_;
  std::mutex mutex_;
  std::set<std::string> said_;
  bool passes_on_ = false;
};

}  // namespace

void Pipeline::share_frames_among_devices() {
  struct Copy {
    Profile profile;
    std::unique_ptr<Pipeline> pipeline = nullptr;
    bool has_left = false;
  };
  Crew crew;
  CopiesObserver observer(setup_.observer, crew);
  std::deque<Copy> copies;
  std::atomic<std::size_t> working = devices_.size(), next = 0, done = 0;
  for (const int index : devices_) {
    setup_.observer.check_cancelled();
    Copy& copy = copies.emplace_back(Copy{Profile(setup_.profile.detailed())});
    copy.pipeline =
        std::make_unique<Pipeline>(job_, RunSetup{setup_.settings, copy.profile, observer});
    copy.pipeline->devices_ = {index};
    copy.pipeline->prepare();
  }
  observer.start_passing_on();
  crew.run(
      copies.size(),
      [&](std::size_t i) {
        Copy& copy = copies[i];
        Pipeline& pipeline = *copy.pipeline;
        pipeline.runtime_ =
            std::make_unique<Runtime>(pipeline.devices_, setup_.settings, copy.profile, observer,
                                      [&] { return copy.has_left = --working > 0; });
        for (std::size_t frame = 0; !copy.has_left && (frame = next++) < frames_; ++done) {
          pipeline.forward(frame);
          pipeline.write(frame);
        }
        pipeline.flush();
      },
      [&] {
        setup_.observer.check_cancelled();
        setup_.observer.progress("frames",
                                 static_cast<double>(done) / static_cast<double>(frames_));
      });
  setup_.observer.progress("frames", 1);

  std::vector<std::string> names;
  int healthy_device = -1;
  for (Copy& copy : copies) {
    const Pipeline& pipeline = *copy.pipeline;
    for (std::size_t i = 0; i < accumulators_.size(); ++i)
      accumulators_[i]->merge(*pipeline.accumulators_[i]);
    names.push_back(pipeline.runtime_->device_name());
    fell_back_ |= pipeline.runtime_->fell_back();
    if (healthy_device < 0 && !pipeline.runtime_->fell_back())
      healthy_device = pipeline.devices_[0];
    move_profile(copy.profile, setup_.profile, copies.size());
  }
  device_name_ = join(names, " + ");
  copies.clear();
  // Writers may run tasks of their own.
  runtime_ =
      std::make_unique<Runtime>(healthy_device, setup_.settings, setup_.profile, setup_.observer);
}

}  // namespace darkfield
