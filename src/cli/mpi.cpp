// Every collective is preceded by an allgather of what each rank is about to do. A rank that has
// failed sends its message to the others, and reports the failure in the next allgather. So no rank
// deadlocks, and all exit in order without MPI_Abort.
#include "cli/mpi.hpp"

#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <cstdint>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/profile.hpp"

namespace darkfield::cli {
namespace {

class MpiWorld final : public World {
 public:
  MpiWorld() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_count_);
    MPI_Comm_free(&machine);
  }
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;
  ~MpiWorld() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int count() const override { return count_; }
  int local_rank() const override { return local_rank_; }
  int local_count() const override { return local_count_; }

  void poll() override {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, kFailureTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (found != 0) agree(Step::end, 0);
  }

  void broadcast_bytes(int owner, std::span<std::byte> bytes) override {
    agree(Step::broadcast, bytes.size());
    in_pieces(bytes, [&](void* data, int size) {
      MPI_Bcast(data, size, MPI_BYTE, owner, MPI_COMM_WORLD);
    });
  }
  void sum(std::span<float> values) override { reduce(values, MPI_FLOAT, MPI_SUM); }
  void sum(std::span<double> values) override { reduce(values, MPI_DOUBLE, MPI_SUM); }
  double largest(double value) override {
    reduce(std::span(&value, 1), MPI_DOUBLE, MPI_MAX);
    return value;
  }

  Outcome conclude(const Outcome& own) override {
    if (failure_) return *failure_;
    std::vector<MPI_Request> sends;
    for (int other = 0; own.error && other < count_; ++other) {
      MPI_Isend(own.error->data(), static_cast<int>(own.error->size()), MPI_CHAR, other,
                kFailureTag, MPI_COMM_WORLD, &sends.emplace_back());
    }
    exchange_intents({own.error ? Step::failure : Step::end, own.error ? own.status : 0});
    MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
    return failure_.value_or(own);
  }

 private:
  static constexpr int kFailureTag = 1;
  enum class Step : std::int64_t { broadcast, reduce, end, failure };
  struct Intent {
    Step step;
    std::int64_t number;  // of bytes, or a failure's exit status
    bool operator==(const Intent&) const = default;
  };

  // Splits a transfer, since MPI's counts are ints.
  template <class T, class Call>
  static void in_pieces(std::span<T> values, const Call& call) {
    constexpr std::size_t kPiece = std::size_t{1} << 24;
    for (std::size_t first = 0; first < values.size(); first += kPiece)
      call(&values[first], static_cast<int>(std::min(kPiece, values.size() - first)));
  }

  template <class T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) {
    agree(Step::reduce, values.size_bytes());
    in_pieces(values, [&](void* data, int size) {
      MPI_Allreduce(MPI_IN_PLACE, data, size, type, op, MPI_COMM_WORLD);
    });
  }

  void agree(Step step, std::size_t bytes) {
    if (!failure_) exchange_intents({step, static_cast<std::int64_t>(bytes)});
    if (failure_) throw Error(failure_->error.value_or(""));
  }

  // Sets `failure_` on all ranks or on none.
  void exchange_intents(Intent own) {
    std::vector<Intent> all(count_);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD,
                   &request);
    wait_with_backoff(request);
    for (int other = 0; other < count_; ++other) {
      if (all[other].step != Step::failure) continue;
      const std::string message = receive_failure(other);
      if (failure_) continue;
      failure_ = {static_cast<int>(all[other].number),
                  other == 0 ? message : fmt::format("rank {}: {}", other, message)};
    }
    if (!failure_ && std::ranges::count(all, own) != count_)
      failure_ = {1, "the ranks are out of step; each needs the same command and the same files"};
  }

  // MPI_Wait would spin on a core for as long as rank 0 works alone.
  static void wait_with_backoff(MPI_Request& request) {
    constexpr double kEagerSeconds = 2e-3;
    const Stopwatch watch;
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      if (watch.seconds() < kEagerSeconds) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    }
  }

  static std::string receive_failure(int from) {
    MPI_Status status;
    int size = 0;
    MPI_Probe(from, kFailureTag, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_CHAR, &size);
    std::string message(size, ' ');
    MPI_Recv(message.data(), size, MPI_CHAR, from, kFailureTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

  int rank_ = 0, count_ = 1, local_rank_ = 0, local_count_ = 1;
  std::optional<Outcome> failure_;
};

}  // namespace

std::unique_ptr<World> join_world() {
  return std::make_unique<MpiWorld>();
}

}  // namespace darkfield::cli
