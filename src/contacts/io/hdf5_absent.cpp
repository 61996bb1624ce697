// Takes the place of hdf5_file.cpp in a build without libhdf5. No Hdf5File can then be made.
#include "contacts/io/hdf5_file.hpp"

namespace darkfield {
namespace {

[[noreturn]] void refuse(const std::string& name) {
  fail("{}: this build has no HDF5; install libhdf5-dev and run make again", name);
}

}  // namespace

void require_hdf5(const Path& path) {
  refuse(path.string());
}

Hdf5File::Hdf5File(const Path& /*path*/, Mode /*mode*/, std::string name) : name_(std::move(name)) {
  refuse(name_);
}

Hdf5File::~Hdf5File() = default;

bool Hdf5File::has(const std::string& /*object*/) const {
  refuse(name_);
}

std::vector<double> Hdf5File::reals(const std::string& /*dataset*/) const {
  refuse(name_);
}

std::vector<std::int32_t> Hdf5File::integers(const std::string& /*dataset*/) const {
  refuse(name_);
}

void Hdf5File::remove(const std::string& /*object*/) {
  refuse(name_);
}

void Hdf5File::write(const std::string& /*dataset*/, std::span<const double> /*values*/) {
  refuse(name_);
}

void Hdf5File::close() {
  refuse(name_);
}

}  // namespace darkfield
