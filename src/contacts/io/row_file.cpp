#include "contacts/io/row_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/geometry.hpp"
#include "base/text.hpp"
#include "contacts/limits.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kBodyNumbers = 13, kRowNumbers = 19;

// The numbers after a line's first word.
class Fields {
 public:
  Fields(const LineReader& reader, std::span<const std::string_view> words, std::string_view kind,
         std::size_t index)
      : reader_(reader), words_(words), kind_(kind), index_(index) {}

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    reader_.fail("{} {}: {}", kind_, index_, fmt::format(format, std::forward<Args>(args)...));
  }

  void expect(std::size_t count, std::string_view names) const {
    if (words_.size() == count) return;
    fail("the line has {} numbers, and needs {}: {}", words_.size(), count, names);
  }

  double real(std::string_view what, bool may_be_infinite = false) {
    const std::string_view word = words_[next_++];
    if (const auto value = parse_real(word)) return *value;
    const std::string name = lower(word.substr(word[0] == '-' || word[0] == '+' ? 1 : 0));
    if (name == "nan") fail("NaN in {}", what);
    if (name != "inf" && name != "infinity") fail("{} in {} is not a number", quote(word), what);
    if (!may_be_infinite) fail("infinity in {}", what);
    return (word[0] == '-' ? -1 : 1) * std::numeric_limits<double>::infinity();
  }

  // An index may be written as any whole number, since numpy.savetxt gives every column one format.
  std::int32_t index(std::string_view what) {
    const double value = real(what);
    if (value != std::floor(value)) fail("{} must be a whole number, not {}", what, value);
    if (std::abs(value) > INT32_MAX) fail("{} {} is out of range", what, value);
    return static_cast<std::int32_t>(value);
  }

 private:
  const LineReader& reader_;
  std::span<const std::string_view> words_;
  std::string_view kind_;
  std::size_t index_;
  std::size_t next_ = 0;
};

Body read_body(Fields fields) {
  fields.expect(kBodyNumbers, "the mass, 6 of inertia and 6 of velocity");
  const double mass = fields.real("the mass");
  Vec6 inertia, velocity;
  for (double& value : inertia) value = fields.real("the inertia");
  for (double& value : velocity) value = fields.real("the velocity");
  if (mass <= 0) fields.fail("the mass must be above 0, not {}; a fixed body is -1 in a row", mass);
  const auto [xx, yy, zz, xy, xz, yz] = inertia;
  const auto body = Body::rigid(mass, {xx, xy, xz, xy, yy, yz, xz, yz, zz}, velocity);
  if (!body) fields.fail("the inertia is not positive definite; its order is xx yy zz xy xz yz");
  return *body;
}

Row read_row(Fields fields) {
  fields.expect(kRowNumbers, "2 bodies, 12 of Jacobian, target, cfm, lo, hi and friction index");
  Row row;
  for (std::int32_t& body : row.body) body = fields.index("the body index");
  for (Vec6& side : row.jacobian) {
    for (double& value : side) value = fields.real("the Jacobian");
  }
  row.target = fields.real("the target");
  row.cfm = fields.real("cfm");
  row.lo = fields.real("lo", true);
  row.hi = fields.real("hi", true);
  row.normal = fields.index("the friction index");
  return row;
}

// The counts of bodies and rows in "version 1 bodies B rows R".
std::array<std::int64_t, 2> read_row_counts(const LineReader& reader,
                                            std::span<const std::string_view> words) {
  if (words.size() > 1 && words[1] != "1") {
    reader.fail("this is version {} of the row format, and Darkfield reads 1", quote(words[1]));
  }
  if (words.size() == 6 && lower(words[2]) == "bodies" && lower(words[4]) == "rows") {
    const auto bodies = parse_integer(words[3]), rows = parse_integer(words[5]);
    if (bodies && rows) return {*bodies, *rows};
  }
  reader.fail("this line must read 'version 1 bodies COUNT rows COUNT'");
}

// The mass matrix is C Cᵀ, where C is the inverse of the root.
std::array<double, kBodyNumbers> body_numbers(const Body& body) {
  const Triangle c = inverse_of(body.root);
  const auto m = [&](int i, int j) {
    double sum = 0;
    for (int k = 0; k <= std::min(i, j); ++k)
      sum += c[i * (i + 1) / 2 + k] * c[j * (j + 1) / 2 + k];
    return sum;
  };
  std::array<double, kBodyNumbers> numbers{m(0, 0), m(3, 3), m(4, 4), m(5, 5),
                                           m(3, 4), m(3, 5), m(4, 5)};
  std::ranges::copy(body.velocity, numbers.end() - 6);
  return numbers;
}

}  // namespace

RowFile read_row_file(const Path& path) {
  LineReader reader(path);
  RowFile file;
  auto& [problem, lines] = file;
  std::vector<std::string_view> words;
  std::optional<std::array<std::int64_t, 2>> counts;
  for (std::string_view line; reader.next(line);) {
    split_words(line.substr(0, line.find('#')), words);
    if (words.empty()) continue;
    const std::string kind = lower(words[0]);
    const auto numbers = std::span(words).subspan(1);
    if (kind == "body") {
      problem.bodies.push_back(read_body({reader, numbers, "body", problem.bodies.size()}));
    } else if (kind == "row") {
      problem.rows.push_back(read_row({reader, numbers, "row", problem.rows.size()}));
      lines.push_back(reader.place().line);
    } else if (kind == "version") {
      if (counts || !problem.bodies.empty() || !problem.rows.empty()) {
        reader.fail("the version line must come first");
      }
      counts = read_row_counts(reader, words);
    } else {
      reader.fail(
          "a line starts with 'body', 'row' or '#', and blanks separate its words; this "
          "starts with {}",
          quote(words[0]));
    }
    if (std::max(problem.bodies.size(), problem.rows.size()) > limits::kConstraintRows) {
      reader.fail("a problem may have at most {} rows or bodies", limits::kConstraintRows);
    }
  }
  const std::array<std::int64_t, 2> found{std::ssize(problem.bodies), std::ssize(problem.rows)};
  if (counts && *counts != found) {
    fail("{}: the file is cut off or altered: it states bodies {} rows {}, and has {} and {}",
         reader.name(), (*counts)[0], (*counts)[1], found[0], found[1]);
  }
  if (problem.bodies.empty() && problem.rows.empty()) {
    fail("{}: the file has no bodies and no rows", reader.name());
  }
  return file;
}

void write_row_file(OutputFile& file, const ConstraintProblem& problem) {
  constexpr std::size_t kLinesPerPiece = 2000;
  file.write(
      fmt::format("version 1 bodies {} rows {}\n", problem.bodies.size(), problem.rows.size()));
  file.write(
      "# body mass  Ixx Iyy Izz Ixy Ixz Iyz  vx vy vz wx wy wz\n"
      "# row a b  Ja(6) Jb(6)  target cfm lo hi friction_index\n");
  const std::size_t bodies = problem.bodies.size(), lines = bodies + problem.rows.size();
  file.write_pieces(ceil_div(lines, kLinesPerPiece), [&](std::size_t piece, std::string& text) {
    const auto out = std::back_inserter(text);
    const std::size_t end = std::min(lines, (piece + 1) * kLinesPerPiece);
    for (std::size_t i = piece * kLinesPerPiece; i < end; ++i) {
      if (i < bodies) {
        fmt::format_to(out, "body {}\n", fmt::join(body_numbers(problem.bodies[i]), " "));
        continue;
      }
      const Row& row = problem.rows[i - bodies];
      fmt::format_to(out, "row {} {}  {}  {}  {} {} {} {} {}\n", row.body[0], row.body[1],
                     fmt::join(row.jacobian[0], " "), fmt::join(row.jacobian[1], " "), row.target,
                     row.cfm, row.lo, row.hi, row.normal);
    }
  });
}

}  // namespace darkfield
