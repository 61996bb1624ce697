#include "contacts/io/fclib.hpp"

#include <algorithm>

#include "contacts/io/hdf5_file.hpp"

namespace darkfield {
namespace {

std::int32_t read_number(const Hdf5File& file, const std::string& path) {
  const std::vector<std::int32_t> values = file.integers(path);
  if (values.size() != 1) fail("{}: {} has {} values, not one", file.name(), path, values.size());
  return values[0];
}

// The first `count` values. An array may be longer than that, and shorter than the ignored nzmax.
template <class T>
std::vector<T> first_of(const Hdf5File& file, const std::string& path, std::vector<T> values,
                        std::size_t count) {
  if (values.size() < count) {
    fail("{}: {} has {} values, and the matrix claims {}", file.name(), path, values.size(), count);
  }
  values.resize(count);
  return values;
}

// For triplets, real files have the column in p and the row in i, whatever FCLib's header says.
SparseMatrix read_matrix(const Hdf5File& file, const std::string& group) {
  constexpr std::int32_t kByColumns = -1, kByRows = -2;
  const std::int32_t m = read_number(file, group + "/m"), n = read_number(file, group + "/n");
  const std::int32_t nz = read_number(file, group + "/nz");
  if (m < 0 || n < 0) fail("{}: {} is {} x {}", file.name(), group, m, n);
  if (nz < kByRows) fail("{}: {}/nz must be -2, -1 or a count, not {}", file.name(), group, nz);
  const auto indices = [&](const std::string& name, std::size_t count) {
    return first_of(file, group + name, file.integers(group + name), count);
  };
  const std::size_t lines = nz == kByColumns ? n : m;
  std::vector<std::int32_t> p = indices("/p", nz >= 0 ? nz : lines + 1);
  if (nz < 0 && (p[0] != 0 || !std::ranges::is_sorted(p))) {
    fail("{}: {} {}: this index is out of range in {}/p, which must start at 0 and never fall",
         file.name(), nz == kByRows ? "row" : "column",
         p[0] != 0 ? 0 : std::ranges::is_sorted_until(p) - p.begin(), group);
  }
  const std::size_t count = nz >= 0 ? nz : p.back();
  SparseMatrix matrix{std::size_t(m),
                      std::size_t(n),
                      indices("/i", count),
                      {},
                      first_of(file, group + "/x", file.reals(group + "/x"), count)};
  if (nz >= 0) {
    matrix.columns = std::move(p);
    return matrix;
  }
  matrix.columns.reserve(count);
  for (std::size_t line = 0; line < lines; ++line) {
    matrix.columns.resize(p[line + 1], static_cast<std::int32_t>(line));
  }
  if (nz == kByRows) matrix.rows.swap(matrix.columns);
  return matrix;
}

// `equalities` is the matrix that only a problem with bilateral constraints has.
void refuse_other_laws(const Hdf5File& file, const std::string& group, const char* equalities) {
  const std::int32_t dimensions = read_number(file, group + "/spacedim");
  const std::string path = group + "/vectors/mu_r";
  const std::vector<double> mu = file.has(path) ? file.reals(path) : std::vector<double>();
  const auto rolls = std::ranges::find_if(mu, [](double value) { return value != 0; });
  if (rolls != mu.end() || dimensions == 5) {
    const std::ptrdiff_t contact = rolls == mu.end() ? 0 : rolls - mu.begin();
    fail("{}: row {} (contact {}): rolling friction, which Darkfield does not solve", file.name(),
         contact * dimensions, contact);
  }
  if (dimensions != 3) {
    fail("{}: {}/spacedim is {}; Darkfield solves contacts in 3 dimensions", file.name(), group,
         dimensions);
  }
  if (file.has(group + equalities)) {
    fail("{}: {}{} adds equality constraints, which Darkfield does not solve beside cones",
         file.name(), group, equalities);
  }
}

}  // namespace

bool is_fclib_name(const Path& path) {
  const std::string extension = format_extension(path);
  return extension == ".hdf5" || extension == ".h5" || extension == ".hdf";
}

std::variant<LocalContacts, GlobalContacts> read_fclib(const Path& path) {
  if (has_gzip_extension(path)) fail("{}: gunzip an HDF5 file before reading it", path.string());
  const Hdf5File file(path, Hdf5File::Mode::read, path.string());
  for (const std::string group :
       {"/fclib_global", "/fclib_local", "/fclib_global_rolling", "/fclib_local_rolling"}) {
    if (!file.has(group)) continue;
    const bool global = group.starts_with("/fclib_global");
    refuse_other_laws(file, group, global ? "/G" : "/V");
    const auto vector = [&](const char* name) { return file.reals(group + "/vectors/" + name); };
    if (!global) return LocalContacts{read_matrix(file, group + "/W"), vector("q"), vector("mu")};
    return GlobalContacts{read_matrix(file, group + "/M"), read_matrix(file, group + "/H"),
                          vector("f"), vector("w"), vector("mu")};
  }
  fail("{}: not an FCLib problem: it has neither /fclib_local nor /fclib_global", file.name());
}

std::vector<double> read_fclib_impulses(const Path& path, bool guess) {
  return Hdf5File(path, Hdf5File::Mode::read, path.string())
      .reals(guess ? "/guesses/1/r" : "/solution/r");
}

void write_fclib_solution(OutputFile& file, const Path& source, const PgsResult& solution) {
  if (!source.empty()) {
    InputFile original(source);
    std::string bytes(std::size_t{1} << 19, '\0');
    while (const std::size_t count = original.read(bytes.data(), bytes.size())) {
      file.write({bytes.data(), count});
    }
  }
  file.finish();
  Hdf5File copy(file.temporary(), source.empty() ? Hdf5File::Mode::create : Hdf5File::Mode::change,
                file.name());
  copy.remove("/solution");
  copy.write("/solution/r", solution.r);
  copy.write("/solution/u", solution.u);
  if (!solution.v.empty()) copy.write("/solution/v", solution.v);
  copy.write("/solution/error", std::array{solution.error});
  copy.write("/solution/sweeps", std::array{static_cast<double>(solution.sweeps)});
  copy.write("/solution/converged", std::array{solution.converged ? 1.0 : 0.0});
  copy.close();
}

}  // namespace darkfield
