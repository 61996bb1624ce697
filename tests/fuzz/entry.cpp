// libFuzzer's entry. DARKFIELD_FUZZ names the target; without it, the names are printed.
#include <omp.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "base/scratch_folder.hpp"
#include "fuzz/target.hpp"

namespace darkfield::fuzz {
namespace {

Target chosen = nullptr;

void choose(const char* name) {
  if (name == nullptr || !targets.contains(name)) {
    for (const auto& target : targets) fmt::print("{}\n", target.first);
    std::exit(name == nullptr ? 0 : 2);
  }
  chosen = targets[name];
  static const ScratchFolder scratch;
  std::filesystem::current_path(scratch / "");
  omp_set_num_threads(1);
}

}  // namespace

Path as_file(const char* name, std::string_view bytes) {
  std::ofstream(name, std::ios::binary).write(bytes.data(), std::ssize(bytes));
  return name;
}

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "ERROR: does not hold: {}\n", what);
  std::abort();
}

void attempt(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Error& error) {
    const std::string message = error.what();
    require(!message.empty() && message.find_first_of("\r\n") == std::string::npos,
            "a message is one line: " + message);
  }
}

}  // namespace darkfield::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  darkfield::fuzz::choose(std::getenv("DARKFIELD_FUZZ"));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  darkfield::fuzz::chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
