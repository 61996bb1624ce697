// Devices, queues, arrays and gemm.
#include "api/queue.hpp"

#include <map>

#include "base/memory.hpp"
#include "base/readable.hpp"
#include "device/gemm.hpp"

using namespace darkfield;
using api::guarded;
using api::required;

namespace {

// The result lasts as long as the process.
const df_cl_info& device_info(int index, bool opened) {
  const auto& devices = opencl::inventory().devices;
  if (index < 0 || index >= std::ssize(devices))
    fail<UsageError>("there is no OpenCL device {} among {}", index, devices.size());
  const opencl::DeviceDescription& d = devices[index];
  const auto [device, context] = opened ? opencl::native_handles(index) : std::pair<void*, void*>();

  static std::mutex mutex;
  static auto& kept = *new std::map<std::pair<int, bool>, df_cl_info>;
  const df_cl_info info{d.name.c_str(),  d.platform.c_str(), d.type.c_str(),
                        d.compute_units, d.memory_bytes,     device,
                        context};
  const std::lock_guard lock(mutex);
  return kept.try_emplace({index, opened}, info).first->second;
}

}  // namespace

KernelArgument::Type api::element_type(df_type type) {
  if (type < DF_FLOAT || type > DF_LONG)
    fail<UsageError>("{} is no df_type", static_cast<int>(type));
  return static_cast<KernelArgument::Type>(type);
}

df_array::df_array(std::shared_ptr<api::Device> owner, df_type element, std::size_t count)
    : device(std::move(owner)),
      type(element),
      bytes(KernelArgument::bytes_of(api::element_type(element))),
      storage(*device->backend) {
  const std::lock_guard lock(device->mutex);
  const BackendInfo& info = device->backend->info();
  if (count > info.max_buffer_bytes / bytes)
    fail("an array of {} is more than {} can hold", counted(count, "value"), info.name);
  bytes *= count;
  if (info.gpu_index < 0) require_memory(static_cast<double>(bytes), "the array");
  storage.reset(ceil_div(bytes, sizeof(float)));
  device->trace(fmt::format("allocate {} of {}", readable_bytes(bytes),
                            KernelArgument::name_of(api::element_type(type))));
}

df_array::~df_array() {
  const std::lock_guard lock(device->mutex);
  storage = Array<float>(*device->backend);
}

void df_array::write(const void* values) const {
  if (bytes == 0) return;
  const std::lock_guard lock(device->mutex);
  device->trace(fmt::format("send {}", readable_bytes(bytes)));
  storage.buffer().write(&required(static_cast<const char*>(values), "an array's data"), bytes);
}

void df_array::read(void* values) const {
  if (bytes == 0) return;
  const std::lock_guard lock(device->mutex);
  device->trace(fmt::format("fetch {}", readable_bytes(bytes)));
  storage.buffer().read(&required(static_cast<char*>(values), "an array's data"), bytes);
}

df_status df_device_count(int* count) {
  return guarded(
      [&] { required(count, "count") = static_cast<int>(opencl::inventory().devices.size()); });
}

df_status df_describe_device(int index, const df_cl_info** info) {
  return guarded([&] { required(info, "info") = &device_info(index, false); });
}

df_status df_cl_setup(int index, const df_cl_info** info) {
  return guarded([&] { required(info, "info") = &device_info(index, true); });
}

df_status df_queue_create(int index, df_queue** queue) {
  api::CallbackObserver observer;
  return observer.guarded([&] {
    df_queue*& made = required(queue, "queue") = nullptr;
    auto device = std::make_shared<api::Device>();
    const int row = select_device(api::request_for(index), Box::kInfinity);
    const RuntimeSettings settings = api::default_settings(observer);
    review_devices({row}, settings, observer);
    device->backend = open_backend(row, settings, device->profile);
    made = new df_queue{device};
  });
}

void df_queue_free(df_queue* queue) {
  df_queue_trace(queue, nullptr, nullptr);
  delete queue;
}

df_status df_queue_finish(df_queue* queue) {
  return guarded([&] {
    api::Device& device = *required(queue, "queue").device;
    const std::lock_guard lock(device.mutex);
    device.backend->finish();
  });
}

int df_queue_gpu_index(const df_queue* queue) {
  return queue != nullptr ? queue->device->backend->info().gpu_index : -1;
}

df_status df_queue_totals(df_queue* queue, const char** text) {
  return guarded([&] {
    api::Device& device = *required(queue, "queue").device;
    const std::lock_guard lock(device.mutex);
    device.backend->finish();
    device.totals.clear();
    for (const auto& [kind, label] :
         {std::pair{Profile::Kind::kernel, "kernel"}, {Profile::Kind::transfer, "transfer"}}) {
      for (const Profile::Row& row : device.profile.rows()) {
        if (row.kind != kind) continue;
        device.totals += fmt::format("{:<9} {:<20} {:>12} {:>10}{}\n", label, row.name,
                                     counted(row.calls, "call"), readable_seconds(row.seconds),
                                     row.bytes > 0 ? "  " + readable_bytes(row.bytes) : "");
      }
    }
    required(text, "text") = device.totals.c_str();
  });
}

void df_queue_trace(df_queue* queue, df_message_callback trace, void* user) {
  if (queue == nullptr) return;
  const std::lock_guard lock(queue->device->mutex);
  queue->device->trace_callback = trace;
  queue->device->trace_user = user;
}

df_status df_array_create(df_queue* queue, df_type type, size_t count, df_array** array) {
  return guarded([&] {
    df_array*& made = required(array, "array") = nullptr;
    made = new df_array(required(queue, "queue").device, type, count);
  });
}

void df_array_free(df_array* array) {
  delete array;
}

df_status df_array_write(df_array* array, const void* values) {
  return guarded([&] { required(array, "array").write(values); });
}

df_status df_array_read(const df_array* array, void* values) {
  return guarded([&] { required(array, "array").read(values); });
}

df_status df_gemm(int transpose_a, int transpose_b, size_t m, size_t n, size_t k, float alpha,
                  df_matrix a, df_matrix b, float beta, df_matrix c, size_t batch) {
  return guarded([&] {
    api::Device& device = *required(c.array, "the array of C").device;
    const std::lock_guard lock(device.mutex);
    const auto matrix = [&](const df_matrix& given) {
      const df_array& array = required(given.array, "a matrix's array");
      if (array.type != DF_FLOAT || array.device.get() != &device)
        fail<UsageError>("gemm takes arrays of floats, all on one queue");
      return GemmMatrix{&array.storage, given.offset, given.leading, given.batch_stride};
    };
    const Gemm product{transpose_a != 0, transpose_b != 0, m,    n,         k,    alpha,
                       matrix(a),        matrix(b),        beta, matrix(c), batch};
    product.check();
    const auto end = [&](const df_matrix& x, std::size_t rows, std::size_t columns) {
      return x.offset + (batch - 1) * x.batch_stride + (rows - 1) * x.leading + columns;
    };
    const auto overlaps_c = [&](const df_matrix& x, std::size_t x_end) {
      return x.array == c.array && x.offset < end(c, m, n) && c.offset < x_end;
    };
    if (overlaps_c(a, transpose_a != 0 ? end(a, k, m) : end(a, m, k)) ||
        overlaps_c(b, transpose_b != 0 ? end(b, n, k) : end(b, k, n)))
      fail<UsageError>("gemm's C may not overlap its A or B");
    device.trace(fmt::format("gemm {} x {} x {}", m, n, k));
    device.backend->gemm(product);
  });
}
