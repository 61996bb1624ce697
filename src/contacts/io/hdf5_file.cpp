#include "contacts/io/hdf5_file.hpp"

#include <dlfcn.h>
#include <hdf5.h>

#include <algorithm>
#include <utility>

#include "base/memory.hpp"

// Otherwise the macros of hdf5.h would call the library directly, bypassing dlopen.
#undef H5OPEN
#undef H5CHECK
#define H5OPEN
#define H5CHECK

// Looks up a function or variable of the library.
#define HDF5(name) (*reinterpret_cast<decltype(&(name))>(symbol(#name)))

namespace darkfield {
namespace {

// Loaded on first use: it brings thirty more libraries, which would add 10 ms to every command.
void* library() {
  static void* const loaded = [] {
    void* handle = dlopen(HDF5_LIBRARY, RTLD_NOW);
    if (handle == nullptr) fail("HDF5 files need {}, which is not installed", HDF5_LIBRARY);
    // After a failed write, the library's own clean-up at exit crashes.
    for (const char* name : {"H5dont_atexit", "H5open"}) {
      reinterpret_cast<herr_t (*)()>(dlsym(handle, name))();
    }
    return handle;
  }();
  return loaded;
}

void* symbol(const char* name) {
  void* found = dlsym(library(), name);
  if (found == nullptr) fail("{} has no {}", HDF5_LIBRARY, name);
  return found;
}

// Owns an HDF5 identifier, which is negative if the call that made it failed.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) HDF5(H5Idec_ref)(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// The library prints its errors unless told not to. The caller's own setting is put back.
class Quiet {
 public:
  Quiet() {
    HDF5(H5Eget_auto2)(H5E_DEFAULT, &printer_, &data_);
    HDF5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() { HDF5(H5Eset_auto2)(H5E_DEFAULT, printer_, data_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

// The innermost cause of the last failure.
std::string cause() {
  std::string text = "no cause is given";
  const auto first = [](unsigned depth, const H5E_error2_t* error, void* into) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(into) = error->desc;
    return 0;
  };
  HDF5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, first, &text);
  constexpr std::string_view kSystem = "error message = '";
  if (const std::size_t at = text.find(kSystem); at != std::string::npos)
    text.erase(0, at + kSystem.size());
  return text.substr(0, text.find_first_of(":'\n"));
}

// Refuses a dataset that claims more values than the file can store. Short ones are exempt, since a
// dataset that was never written has no storage and reads as zeros.
void check_claim(const Hdf5File& file, hid_t id, hid_t dataset, const std::string& path,
                 double count, std::size_t each) {
  constexpr double kShort = 1 << 20;
  hsize_t file_bytes = 0;
  HDF5(H5Fget_filesize)(id, &file_bytes);
  const Handle layout(HDF5(H5Dget_create_plist)(dataset));
  const double stored =
      static_cast<double>(std::min(HDF5(H5Dget_storage_size)(dataset), file_bytes));
  const double most = HDF5(H5Pget_nfilters)(layout) > 0 ? kBestDeflateRatio * stored : stored;
  if (count < 0 || (count > kShort && count * static_cast<double>(each) > most)) {
    fail("{}: {} claims {:.0f} values, more than the file holds", file.name(), path, count);
  }
}

template <class T>
std::vector<T> read(const Hdf5File& file, hid_t id, const std::string& path) {
  const Quiet quiet;
  if (!file.has(path)) fail("{}: {} is missing", file.name(), path);
  const Handle dataset(HDF5(H5Dopen2)(id, path.c_str(), H5P_DEFAULT));
  if (dataset < 0) fail("{}: cannot read {}: {}", file.name(), path, cause());
  const Handle type(HDF5(H5Dget_type)(dataset)), space(HDF5(H5Dget_space)(dataset));
  const H5T_class_t kind = HDF5(H5Tget_class)(type);
  if (kind != H5T_INTEGER && (kind != H5T_FLOAT || std::is_integral_v<T>)) {
    fail("{}: {} must hold {}", file.name(), path, std::is_integral_v<T> ? "integers" : "numbers");
  }
  const hssize_t count = HDF5(H5Sget_simple_extent_npoints)(space);
  check_claim(file, id, dataset, path, static_cast<double>(count), HDF5(H5Tget_size)(type));
  if (count > 1'000'000) require_memory(static_cast<double>(count) * sizeof(T), file.name());
  std::vector<T> values(count);
  const hid_t native = std::is_integral_v<T> ? HDF5(H5T_NATIVE_INT32_g) : HDF5(H5T_NATIVE_DOUBLE_g);
  if (count > 0 &&
      HDF5(H5Dread)(dataset, native, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0) {
    fail("{}: cannot read {}: {}", file.name(), path, cause());
  }
  return values;
}

}  // namespace

void require_hdf5(const Path& /*path*/) {
  library();
}

Hdf5File::Hdf5File(const Path& path, Mode mode, std::string name) : name_(std::move(name)) {
  const Quiet quiet;
  const Handle access(HDF5(H5Pcreate)(HDF5(H5P_CLS_FILE_ACCESS_ID_g))),
      creation(HDF5(H5Pcreate)(HDF5(H5P_CLS_FILE_CREATE_ID_g)));
  // We write only to files of our own, and many shared file systems have no locks.
  HDF5(H5Pset_file_locking)(access, false, true);
  HDF5(H5Pset_obj_track_times)(creation, false);
  if (mode == Mode::read) const InputFile readable(path);
  id_ =
      mode == Mode::create
          ? HDF5(H5Fcreate)(path.c_str(), H5F_ACC_TRUNC, creation, access)
          : HDF5(H5Fopen)(path.c_str(), mode == Mode::read ? H5F_ACC_RDONLY : H5F_ACC_RDWR, access);
  if (id_ >= 0) return;
  fail("{}: {}: {}", name_, mode == Mode::read ? "not a whole HDF5 file" : "cannot write", cause());
}

Hdf5File::~Hdf5File() {
  const Quiet quiet;
  if (id_ >= 0) HDF5(H5Fclose)(id_);
}

bool Hdf5File::has(const std::string& object) const {
  const Quiet quiet;
  return HDF5(H5Lexists)(id_, object.c_str(), H5P_DEFAULT) > 0;
}

std::vector<double> Hdf5File::reals(const std::string& dataset) const {
  return read<double>(*this, id_, dataset);
}

std::vector<std::int32_t> Hdf5File::integers(const std::string& dataset) const {
  return read<std::int32_t>(*this, id_, dataset);
}

void Hdf5File::remove(const std::string& object) {
  const Quiet quiet;
  if (has(object) && HDF5(H5Ldelete)(id_, object.c_str(), H5P_DEFAULT) < 0) {
    fail("{}: cannot replace {}: {}", name_, object, cause());
  }
}

// Timestamps are disabled, so a rerun gives the same bytes.
void Hdf5File::write(const std::string& dataset, std::span<const double> values) {
  const Quiet quiet;
  const hsize_t count = values.size();
  const Handle space(HDF5(H5Screate_simple)(1, &count, nullptr));
  const Handle link(HDF5(H5Pcreate)(HDF5(H5P_CLS_LINK_CREATE_ID_g))),
      creation(HDF5(H5Pcreate)(HDF5(H5P_CLS_DATASET_CREATE_ID_g)));
  HDF5(H5Pset_create_intermediate_group)(link, 1);
  HDF5(H5Pset_obj_track_times)(creation, false);
  const Handle made(HDF5(H5Dcreate2)(id_, dataset.c_str(), HDF5(H5T_IEEE_F64LE_g), space, link,
                                     creation, H5P_DEFAULT));
  if (made < 0 ||
      (count > 0 && HDF5(H5Dwrite)(made, HDF5(H5T_NATIVE_DOUBLE_g), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                   values.data()) < 0) ||
      HDF5(H5Dflush)(made) < 0) {
    fail("{}: cannot write: {}", name_, cause());
  }
}

void Hdf5File::close() {
  const Quiet quiet;
  if (HDF5(H5Fclose)(std::exchange(id_, -1)) < 0) fail("{}: cannot write: {}", name_, cause());
}

}  // namespace darkfield
