// A trajectory on several devices. Each has a copy of the network, which takes the next frame
// whenever it is free; at the end the copies' statistics are added up.
#include <deque>
#include <mutex>
#include <set>

#include "base/text.hpp"
#include "device/crew.hpp"
#include "job/network.hpp"

namespace darkfield {
namespace {

// What the copies see of the caller's observer. Each warning is passed on once.
class CopiesObserver final : public Observer {
 public:
  CopiesObserver(Observer& caller, const Crew& crew) : caller_(caller), crew_(crew) {}

  // Until then the copies repeat what the original has said.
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

void Network::share_frames_among_devices() {
  struct Copy {
    Profile profile;
    std::unique_ptr<Network> network = nullptr;
    bool has_left = false;
  };
  Crew crew;
  CopiesObserver observer(observer_, crew);
  std::deque<Copy> copies;
  std::atomic<std::size_t> working = devices_.size(), next = 0, done = 0;
  for (const int index : devices_) {
    observer_.check_cancelled();
    Copy& copy = copies.emplace_back(Copy{Profile(profile_.detailed())});
    copy.network =
        std::make_unique<Network>(job_.value(), settings_, verify_, copy.profile, observer);
    copy.network->devices_ = {index};
    for (const ClaimedOutput& claimed : outputs_) copy.network->add_output(claimed.output);
    for (const PlannedLayer& planned : copy.network->layers_) planned.layer->prepare();
  }
  observer.start_passing_on();
  crew.run(
      copies.size(),
      [&](std::size_t i) {
        Copy& copy = copies[i];
        Network& network = *copy.network;
        network.runtime_ =
            std::make_unique<Runtime>(network.devices_, settings_, copy.profile, observer,
                                      [&] { return copy.has_left = --working > 0; });
        Seconds unused;
        for (std::size_t frame = 0; !copy.has_left && (frame = next++) < frames_; ++done) {
          network.forward(frame, unused);
          network.write(true, frame);
        }
      },
      [&] {
        observer_.check_cancelled();
        observer_.progress("frames", static_cast<double>(done) / static_cast<double>(frames_));
      });
  observer_.progress("frames", 1);

  std::vector<std::string> names;
  int sound_device = -1;
  for (Copy& copy : copies) {
    const Network& network = *copy.network;
    for (std::size_t i = 0; i < layers_.size(); ++i)
      layers_[i].layer->add_frames_of(*network.layers_[i].layer);
    names.push_back(network.runtime_->device_name());
    fell_back_ |= network.runtime_->fell_back();
    if (sound_device < 0 && !network.runtime_->fell_back()) sound_device = network.devices_[0];
    move_profile(copy.profile, profile_, copies.size());
  }
  device_name_ = join(names, " + ");
  copies.clear();
  runtime_ =
      std::make_unique<Runtime>(sound_device, settings_, profile_, observer_);  // for pictures
}

}  // namespace darkfield
