#include "field/map.hpp"

namespace darkfield {

// A task, so that the scheduler turns to its standby if the device fails during the transfer.
class Map::Download final : public Task {
 public:
  explicit Download(Map& map) : map_(map) {}
  std::size_t units() const override { return 1; }
  std::string_view activity() const override { return "map"; }

 private:
  struct Reader final : Worker {
    Reader(Map& of, Backend& on) : map(of), backend(on) {}
    std::size_t piece(Range /*remaining*/) override { return 1; }
    void run(Range /*piece*/, const Tick& /*tick*/) override { map.download(backend); }
    Map& map;
    Backend& backend;
  };

  std::unique_ptr<Worker> bind(Backend& backend) override {
    return std::make_unique<Reader>(map_, backend);
  }
  Map& map_;
};

std::span<float> Map::mutable_host() {
  is_on_host_ = true;
  backend_ = nullptr;
  device_.reset();
  return host_;
}

void Map::offer(Backend& backend, Range piece, const Array<float>& values) {
  if (!is_wanted_on_device_ || backend.info().gpu_index < 0 || size() > backend.slab_points())
    return;
  if (piece.first == 0 && backend_ == nullptr) {
    device_.emplace(backend).reset(size());
    backend_ = &backend;
    gathered_ = 0;
  }
  if (&backend != backend_ || piece.first != gathered_) return;
  device_.value().buffer().copy(values.buffer(), piece.count * sizeof(float),
                                piece.first * sizeof(float));
  gathered_ += piece.count;
}

void Map::adopt(Backend& backend, Array<float> values) {
  is_on_host_ = false;
  backend_ = &backend;
  gathered_ = values.size();
  device_ = std::move(values);
}

Array<float> Map::take(Backend& backend, Range range) {
  if (!is_on_host_ && !is_on(backend)) recompute_(backend);
  if (is_on(backend) && range.count == size()) {
    backend_ = nullptr;
    return std::move(device_.value());
  }
  download(backend);
  mutable_host();  // frees any part that was gathered
  Array<float> values(backend);
  values.upload({host_.data() + range.first, range.count});
  return values;
}

void Map::download(Backend& backend) {
  if (!is_on_host_ && !is_on(backend)) recompute_(backend);
  if (!is_on_host_) device_.value().download(host_);
  is_on_host_ = true;
}

std::span<const float> Map::host(Scheduler& scheduler) {
  if (Download task(*this); !is_on_host_) scheduler.run(task);
  return host_;
}

}  // namespace darkfield
