// A program on the C++ interface, for the device in its argument. It prints what failed. Since the
// wording of errors may change, it only lists them, in errors.txt.
#include <cmath>
#include <darkfield/darkfield.hpp>
#include <fstream>
#include <future>
#include <iostream>

namespace {

namespace df = darkfield;
int failures = 0;

void expect(bool holds, const std::string& what) {
  if (!holds) std::cout << "failed: " << what << '\n';
  failures += holds ? 0 : 1;
}

void expect_error(const std::function<void()>& call) {
  static std::ofstream errors("errors.txt");
  static int count = 0;
  ++count;
  try {
    call();
    expect(false, "error " + std::to_string(count));
  } catch (const df::Error& error) {
    expect(error.status != DF_OK, "the status of an error");
    errors << error.what() << '\n';
  }
}

void kernels() {
  std::ofstream("first.cl")
      << "#define PLACE (x * get_global_size(1) + y) * get_global_size(2) + z";
  std::ofstream("second.cl") << R"(
    kernel void blend(global const int* counts, global const uchar* flags, global double* sums, double step, uchar negate, local int* shared) {
      const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = PLACE;
      shared[get_local_id(2)] = counts[i];
      barrier(CLK_LOCAL_MEM_FENCE);
      if (flags[i]) sums[i] += (negate ? -step : step) * GAIN * shared[(get_local_id(2) + 1) % 5];
    })";
  const df::Kernel blend =
      df::Kernel::from_files({"first.cl", "second.cl"}, "blend", "-DGAIN=3").in_groups({1, 1, 5});
  std::array<int, 30> counts{};
  std::array<bool, 30> flags{};
  for (int i = 0; i < 30; ++i) flags[i] = (counts[i] = i) % 4 != 0;
  std::vector<double> sums(30, 1);
  df::Array<double> kept(sums);
  std::FILE* trace = std::fopen("trace.txt", "w");
  df::Queue::current().trace(trace);
  for (int round = 0; round < 2; ++round)
    blend({2, 3, 5}, df::in(counts), df::in(flags), kept, 0.1, true, df::local<int>(5));
  kept.read(sums);
  df::Queue::current().trace(nullptr);
  std::fclose(trace);
  for (int i = 0; i < 30; ++i) {
    const int neighbour = i - i % 5 + (i + 1) % 5;
    expect(std::abs(sums[i] - (flags[i] ? 1 - 0.6 * neighbour : 1)) < 1e-12, "blend");
  }
  expect(df::Queue::current().totals().find("2 calls") != std::string::npos, "totals");

  const auto shared = df::local<int>(5);
  expect_error([&] { blend({2, 3, 5}, df::in(counts)); });
  expect_error([&] { blend({2, 3, 5}, df::in(counts), df::in(flags), kept, 1.0F, true, shared); });
  expect_error([&] { blend({2, 3, 5}, kept, df::in(flags), kept, 1.0, true, shared); });
  expect_error([&] { blend({2, 3, 5}, df::out(counts), df::in(flags), kept, 1.0, true, shared); });
  expect_error([&] { blend({1, 1, 7}, df::in(counts), df::in(flags), kept, 1.0, true, shared); });
  expect_error([] { df::Kernel("kernel void one(int a) {}", "other"); });
  expect_error([] { df::Kernel("kernel void one(int a) {\n  a = b;\n}", "one"); });
  expect(df::cl_setup(df::gpu_index).context != nullptr && df::device_count() > 0, "cl_setup");
}

void typedefs_and_threads() {
  const df::Kernel twice(
      "typedef float real; kernel void twice(global real* x, real by, ulong n) { x[0] *= by * n; }",
      "twice");
  std::vector<float> x{1};
  expect_error([&] { twice(1, df::in_out(x), 2, x.size()); });
  expect_error([&] { twice(-1, df::in_out(x), 2.0F, x.size()); });
  const auto doubled = [&] {
    std::vector<float> own{1};
    for (int round = 0; round < 20; ++round) twice(1, df::in_out(own), 2.0F, own.size());
    return own[0] == 1 << 20;
  };
  std::future<bool> other = std::async(std::launch::async, doubled);
  expect(doubled() && other.get(), "one kernel on two threads");
}

void product() {
  const df::Array<float> a(std::vector<float>{1, 2, 3, 4, 5, 6}), b(std::vector<float>{1, 10, 100});
  df::Array<float> c(2);
  df::gemm(2, 1, 3, a, b, c);
  std::vector<float> got(2);
  c.read(got);
  expect(got == std::vector<float>{321, 654}, "gemm");
  const df::Queue own(df::gpu_index);
  df::Array<float> pair(2, own), square(1, own);
  pair.write(std::vector<float>{3, 4});
  df::gemm(false, true, 1, 1, 2, 2, {pair.get(), 0, 2, 0}, {pair.get(), 0, 2, 0}, 0,
           {square.get(), 0, 1, 0}, 1);
  own.finish();
  square.read({got.data(), square.size()});
  expect(got[0] == 50, "gemm with a transpose");
  expect_error([&] { df::gemm(2, 1, 1, a, c, c); });
  expect_error([&] { df::gemm(3, 1, 3, a, b, c); });
}

void potential() {
  df::Potential sum({"units=V", "spacing=2", "margin=3"});
  df::Map map;
  sum.on_grid(std::array{0.0F, 0.0F, 0.0F}, std::array{2.0}, map);
  expect(map.values.size() == 64 && std::abs(map.values[0] - 2 * 14.399645 / std::sqrt(27)) < 1e-4,
         "the map");
  sum.on_grid(std::array{-3.0, -3.0, -1.0}, std::array{2.0}, map, true);
  expect(map.grid.origin[2] == -3 && std::abs(map.values[0] - 14.399645) < 1e-4, "the same grid");
  const std::vector<float> at =
      sum.at_points(std::array{0.0, 0.0, 0.0}, std::array{2.0}, std::array{0.0, 2.0, 0.0});
  expect(std::abs(at[0] - 14.399645) < 1e-4, "a point");
  expect_error([] { df::Potential({"spacng=1"}); });
  expect_error([&] { sum.on_grid(std::array{0.0F, NAN, 0.0F}, std::array{2.0}, map); });
}

// A ball of 2 kg that falls on the floor at 3 m/s.
void solver() {
  const df::Body ball{2, {1, 0, 0, 0, 1, 0, 0, 0, 1}, {0, 0, -3, 0, 0, 0}};
  const df::Row floor{{0, -1}, -1, {{0, 0, 1, 0, 0, 0}, {}}, 0, 0, 0, HUGE_VAL};
  df::Solver solver({"tolerance=1e-10"});
  const df::Solution cold = solver.solve({&ball, 1}, {&floor, 1});
  expect(cold.converged != 0 && std::abs(cold.impulses[0] - 6) < 1e-8 &&
             std::abs(cold.velocities[2]) < 1e-8,
         "the ball");
  expect(solver.solve({&ball, 1}, {&floor, 1}, cold.impulses).sweeps < cold.sweeps, "a warm start");
}

void two_threads() {
  std::ofstream("pool.cfg") << "[net]\nwidth=2\nheight=1\nchannels=2\n[avgpool]\n";
  const auto means = [](float first) {
    df::Network network("pool.cfg");
    bool right = true;
    for (int round = 0; round < 50; ++round)
      right = right && network.forward(std::array{first, first + 2, 0.0F, 8.0F}) ==
                           std::vector{first + 1, 4.0F};
    return right;
  };
  std::future<bool> other = std::async(std::launch::async, means, 5.0F);
  expect(means(1) && other.get(), "two networks on two threads");
}

struct Scale {
  Scale(const df::Strings& values, df::Shape& /*shape*/) : by(std::stof(values[0])) {}
  void forward(std::span<const float> in, std::span<float> out) const { out[0] = by * in[0]; }
  void backward(std::span<const float> /*in*/, std::span<const float> /*out*/,
                std::span<const float> out_gradient, std::span<float> in_gradient) const {
    forward(out_gradient, in_gradient);
  }
  float by;
};

void own_layer() {
  df::register_layer<Scale>("scale", {"by=2"});
  std::ofstream("scale.cfg") << "[net]\ninputs=1\n[scale]\n";
  df::Network network("scale.cfg", {"by=3"});
  expect(df::sample_size(network.input()) == 1 && network.output().channels == 1 &&
             network.forward(std::array{1.0F, 2.0F}) == std::vector{3.0F, 6.0F},
         "a registered layer");
}

void jobs() {
  df::gpu_index = df::kAuto;
  const std::string json = df::run("probe", {"water.mol2"}, {"probe.csv"});
  expect(json.find("\"energy\"") != std::string::npos && std::ifstream("probe.csv").good(), "run");
  std::vector<std::size_t> steps;
  df::train("classifier.cfg", {"max_batches=7"}, {"net.weights"}, true,
            [&](std::size_t iteration, double, double) { steps.push_back(iteration); });
  expect(steps == std::vector<std::size_t>{6, 7}, "train");
}

}  // namespace

int main(int argc, char** argv) try {
  df::gpu_index = argc > 1 ? std::stoi(argv[1]) : -1;
  if (df::gpu_index >= 0) kernels();
  if (df::gpu_index >= 0) typedefs_and_threads();
  if (df::gpu_index < 0) expect_error([] { df::Kernel("", "any"); });
  product();
  potential();
  solver();
  two_threads();
  own_layer();
  jobs();
  return failures > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
