#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <exception>
#include <new>
#include <set>
#include <utility>

#include "base/geometry.hpp"

namespace darkfield {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

// Pieces are deflated independently, in parallel, but joined into a single gzip member, since some
// readers stop at the end of the first member.
constexpr std::string_view kGzipHeader{"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10};
constexpr std::string_view kLastDeflateBlock{"\x03\0", 2};

void deflate_piece(std::string& text, std::string& packed) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(deflateBound(&stream, text.size()) + 16);
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_SYNC_FLUSH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
}

// After a power loss a file system may have the rename without the data. fsync would slow every
// map, so it is only for the files that represent hours of training.
bool needs_fsync(const Path& path) {
  const std::string extension = format_extension(path);
  return extension == ".checkpoint" || extension == ".weights";
}

// The temporary files that exist now, under a spin lock that a signal handler can take. The set is
// never destroyed, since a signal may come during exit.
std::set<std::string>& temporaries = *new std::set<std::string>;
std::atomic_flag temporaries_locked;

void lock_temporaries() {
  while (temporaries_locked.test_and_set()) sched_yield();
}

// A signal handler spins until `change` ends. So signals are blocked on this thread, and `change`
// must not use the allocator, whose lock the interrupted thread may hold.
template <class Change>
void change_temporaries(const Change& change) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  lock_temporaries();
  change();
  temporaries_locked.clear();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void remember_temporary(const std::string& path) {
  std::set<std::string> one{path};
  change_temporaries([&] { temporaries.merge(one); });
}

void forget_temporary(const std::string& path) {
  std::set<std::string>::node_type freed_afterwards;
  change_temporaries([&] { freed_afterwards = temporaries.extract(path); });
}

}  // namespace

void remove_temporaries() {
  lock_temporaries();
  for (const std::string& path : temporaries) unlink(path.c_str());
}

Path follow_links(Path path) {
  std::error_code error;
  for (int depth = 0; depth < 40 && fs::is_symlink(path, error); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

OutputFile::OutputFile(const Path& path, const Observer* observer)
    : name_(path.string()),
      target_(follow_links(path)),
      observer_(observer),
      gzip_(has_gzip_extension(path)) {
  struct stat existing {};
  const bool exists = stat(target_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    fail("{}: cannot write: it is {}", name_,
         S_ISDIR(existing.st_mode) ? "a folder" : "not an ordinary file");
  }
  if (exists ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) fail_with_errno();

  static std::atomic<unsigned> serial = 0;
  do {
    temporary_ = target_.parent_path() / fmt::format(".darkfield-{}-{}.tmp", getpid(), serial++);
    remember_temporary(temporary_.native());
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) forget_temporary(temporary_.native());
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail_with_errno();
  if (exists) fchmod(descriptor_, existing.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  forget_temporary(temporary_.native());
}

void OutputFile::check_writable(const Path& path) {
  const OutputFile trial(path);
}

void OutputFile::fail_with_errno() const {
  fail("{}: cannot write: {}", name_, std::strerror(errno));
}

void OutputFile::put(std::string_view bytes) {
  if (observer_ != nullptr) observer_->check_cancelled();
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.size() < kPieceBytes) {
    pending_ += bytes;
    if (pending_.size() >= kPieceBytes) flush();
    return;
  }
  write_pieces(ceil_div(bytes.size(), kPieceBytes), [&](std::size_t i, std::string& piece) {
    piece = bytes.substr(i * kPieceBytes, kPieceBytes);
  });
}

void OutputFile::flush() {
  if (pending_.empty()) return;
  std::string bytes = std::exchange(pending_, {});
  write_pieces(1, [&](std::size_t, std::string& piece) { piece.swap(bytes); });
}

void OutputFile::write_pieces(std::size_t count,
                              const std::function<void(std::size_t, std::string&)>& make) {
  flush();
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
  const auto guarded = [&](const auto& step) {
    try {
      if (!failed) step();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
#pragma omp parallel if (count > 1)
  {
    std::string text, packed;
#pragma omp for ordered schedule(dynamic)
    for (std::size_t i = 0; i < count; ++i) {
      uLong checksum = 0;
      guarded([&] {
        text.clear();
        make(i, text);
        if (!gzip_) return;
        checksum = crc32_of(text);
        deflate_piece(text, packed);
      });
#pragma omp ordered
      guarded([&] {
        if (text.empty()) return;
        if (gzip_ && unpacked_bytes_ == 0) put(kGzipHeader);
        put(gzip_ ? packed : text);
        if (gzip_) checksum_ = crc32_combine(checksum_, checksum, static_cast<long>(text.size()));
        unpacked_bytes_ += text.size();
      });
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void OutputFile::finish() {
  if (descriptor_ < 0) return;
  flush();
  if (gzip_) {
    std::string tail(unpacked_bytes_ == 0 ? kGzipHeader : "");
    tail += kLastDeflateBlock;
    for (const std::size_t word : {std::size_t{checksum_}, unpacked_bytes_}) {
      for (int shift = 0; shift < 32; shift += 8) tail += static_cast<char>(word >> shift);
    }
    put(tail);
  }
  // EINVAL is from a file system that cannot sync.
  if (needs_fsync(name_) && fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
}

void OutputFile::commit() {
  finish();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  forget_temporary(temporary_.native());
  temporary_.clear();
}

}  // namespace darkfield
