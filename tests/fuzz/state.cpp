// Fuzz targets for data from a driver or an earlier run, rather than from a user.
#include <cstdlib>
#include <cstring>
#include <functional>

#include "device/opencl/driver_data.hpp"
#include "fuzz/target.hpp"
#include "train/training_log.hpp"

namespace darkfield::fuzz {
namespace {

void cache_entry(std::string_view bytes) {
  constexpr std::string_view kKey = "key";
  static const std::string kName = [&] {
    setenv("DARKFIELD_CACHE_DIR", ".", 1);
    return opencl::fingerprint(kKey) + ".bin";
  }();
  as_file(kName.c_str(), bytes);
  if (const auto binary = opencl::load_binary(kKey)) {
    require(bytes == opencl::fingerprint(*binary) + std::string(kKey) + *binary,
            "only a whole entry is used");
  }
  opencl::save_binary(kKey, bytes);
  require(opencl::load_binary(kKey).value_or("") == bytes, "a saved binary comes back");
}

void drivers(std::string_view bytes) {
  cache_entry(bytes);
  // The input serves as both the build log and the source that it refers to.
  const std::string log = opencl::with_origins(std::string(bytes), bytes);
  require(log == bytes || bytes.find("<kernel>:") != std::string_view::npos,
          "a log without joined lines stays as it is");
  attempt([&] { opencl::parse_xgemm_parameters(bytes.substr(0, bytes.find_first_of("\r\n"))); });
}

// The log is fuzzed directly, since a checkpoint's checksum would reject every input first.
void history(std::string_view bytes) {
  std::vector<double> saved(bytes.size() / sizeof(double));
  if (!saved.empty()) std::memcpy(saved.data(), bytes.data(), saved.size() * sizeof(double));
  TrainingLog log(100, {"loss", "rmse", "mae"});
  if (!log.restore(saved)) return;
  require(log.save().size() == saved.size(), "a restored log keeps every row");
  log.add(1, 0.1, 1);
  log.recent_loss();
  OutputFile file("log");
  log.write_csv(file);
  // Drawing is slow beside the rest, so a hash chooses one input in 64.
  if (std::hash<std::string_view>{}(bytes) % 64 == 0) log.write_plot(file, "title");
}

const Register state_targets({{"drivers", drivers}, {"history", history}});

}  // namespace
}  // namespace darkfield::fuzz
