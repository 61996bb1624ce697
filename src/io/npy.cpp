#include "io/npy.hpp"

#include <bit>
#include <cstdint>
#include <iterator>

#include "base/geometry.hpp"
#include "base/limits.hpp"
#include "base/memory.hpp"
#include "base/text.hpp"
#include "io/binary_file.hpp"

namespace darkfield {
namespace {

// The text of a Python dictionary from the value of `key` on.
std::string_view value_of(const InputFile& file, std::string_view text, std::string_view key) {
  const std::size_t colon = text.find(':', text.find(key));
  const std::string_view rest = colon == std::string_view::npos ? "" : trim(text.substr(colon + 1));
  if (rest.empty()) fail("{}: the header has no '{}'", file.name(), key);
  return rest;
}

NpyHeader read_header(InputFile& file) {
  std::array<char, 12> start{};
  if (file.read(start.data(), 10) < 10 || std::string_view(start.data(), 6) != "\x93NUMPY") {
    fail("{}: not a .npy file; write it with numpy.save", file.name());
  }
  if (start[6] > 1) file.read_exactly(&start[10], 2, "the header");
  const std::size_t length = load<std::uint32_t>(&start[8], std::endian::little);
  if (length > limits::kLineBytes) fail("{}: the header claims {} bytes", file.name(), length);
  std::string text(length, '\0');
  file.read_exactly(text.data(), length, "the header");

  NpyHeader header;
  const std::string_view type = value_of(file, text, "descr");
  header.type = type[0] == '[' ? "record" : type.substr(1, type.find(type[0], 1) - 1);
  header.fortran_order = value_of(file, text, "fortran_order").starts_with("True");
  const std::string_view shape = value_of(file, text, "shape");
  for (const std::string_view word : split(shape.substr(1, shape.find(')') - 1), ',')) {
    if (word.empty()) continue;
    const auto side = parse_integer(word.substr(0, word.find('L')));
    if (!side || *side < 0)
      fail("{}: the header's shape has the side {}", file.name(), quote(word));
    header.shape.push_back(*side);
  }
  return header;
}

// Calls `use` with a zero of the type that the file stores.
template <class Use>
auto with_stored_type(const InputFile& file, const NpyHeader& header, const Use& use) {
  const std::string type = header.type.empty() ? "" : header.type.substr(1);
  if (type == "f4") return use(float{});
  if (type == "f8") return use(double{});
  if (type == "i1") return use(std::int8_t{});
  if (type == "i2") return use(std::int16_t{});
  if (type == "i4") return use(std::int32_t{});
  if (type == "i8") return use(std::int64_t{});
  if (type == "u1") return use(std::uint8_t{});
  if (type == "u2") return use(std::uint16_t{});
  if (type == "u4") return use(std::uint32_t{});
  if (type == "u8") return use(std::uint64_t{});
  fail("{}: the array's type is {}; save it as float32, float64 or integers", file.name(),
       quote(header.type));
}

std::size_t count_values(InputFile& file, const NpyHeader& header) {
  const std::size_t bytes = with_stored_type(file, header, [](auto zero) { return sizeof(zero); });
  double claimed = 1;
  for (const std::size_t side : header.shape)
    claimed = side == 0 ? 0 : claimed * static_cast<double>(side);
  if (claimed * static_cast<double>(bytes) >= static_cast<double>(file.size_bound())) {
    fail("{}: the header claims {:.0f} values, more than the file holds", file.name(), claimed);
  }
  file.expect(static_cast<std::size_t>(claimed) * bytes);
  return static_cast<std::size_t>(claimed);
}

// Passes the next `count` values to `out`, in the file's order.
template <class Value, class Output>
void read_values(InputFile& file, const NpyHeader& header, std::size_t count, Output out) {
  with_stored_type(file, header, [&]<class Stored>(Stored) {
    const std::endian order = header.type[0] == '>' ? std::endian::big : std::endian::little;
    std::vector<char> piece(std::min<std::size_t>(count * sizeof(Stored), 1 << 16));
    while (count > 0) {
      const std::size_t bytes = std::min(piece.size(), count * sizeof(Stored));
      file.read_exactly(piece.data(), bytes, "the values");
      for (std::size_t at = 0; at < bytes; at += sizeof(Stored)) {
        *out++ = static_cast<Value>(load<Stored>(&piece[at], order));
      }
      count -= bytes / sizeof(Stored);
    }
  });
}

template <class Value>
std::vector<Value> to_c_order(const std::vector<Value>& values,
                              std::span<const std::size_t> shape) {
  std::vector<Value> result(values.size());
  for (std::size_t from = 0; from < values.size(); ++from) {
    std::size_t to = 0, rest = from;
    for (const std::size_t side : shape) {
      to = to * side + rest % side;
      rest /= side;
    }
    result[to] = values[from];
  }
  return result;
}

template <class Value>
std::vector<Value> read_whole(InputFile& file, const NpyHeader& header, std::size_t count) {
  require_memory(static_cast<double>(count) * sizeof(Value) * (header.fortran_order ? 2 : 1),
                 file.name());
  std::vector<Value> values;
  values.reserve(count);
  read_values<Value>(file, header, count, std::back_inserter(values));
  if (header.fortran_order) return to_c_order(values, header.shape);
  return values;
}

}  // namespace

NpyArray read_npy(const Path& path) {
  InputFile file(path);
  const NpyHeader header = read_header(file);
  return {header.shape, read_whole<double>(file, header, count_values(file, header))};
}

std::vector<std::size_t> read_npy_shape(const Path& path) {
  InputFile file(path);
  return read_header(file).shape;
}

NpyReader::NpyReader(const Path& path)
    : file_(path), header_(read_header(file_)), count_(count_values(file_, header_)) {
  if (header_.fortran_order) reordered_ = read_whole<float>(file_, header_, count_);
}

void NpyReader::read(std::span<float> next) {
  if (next.size() > count_ - taken_) {
    fail("{}: the array has {} values, and {} are needed", file_.name(), count_,
         taken_ + next.size());
  }
  if (header_.fortran_order) {
    std::copy_n(reordered_.data() + taken_, next.size(), next.data());
  } else {
    read_values<float>(file_, header_, next.size(), next.data());
  }
  taken_ += next.size();
}

void write_npy_header(OutputFile& file, std::span<const std::size_t> shape, std::string_view type) {
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                                   std::endian::native == std::endian::little ? '<' : '>', type);
  for (const std::size_t side : shape) header += fmt::format("{}, ", side);
  header += "), }";

  // The magic, version and length take ten bytes; with the header they fill a multiple of 64.
  constexpr std::size_t kPreamble = 10;
  header.resize(round_up(kPreamble + header.size() + 1, 64) - kPreamble - 1, ' ');
  header += '\n';
  file.write({"\x93NUMPY\x01\x00", 8});
  file.write(std::string{static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)});
  file.write(header);
}

void write_npy(OutputFile& file, std::span<const std::size_t> shape,
               std::span<const float> values) {
  write_npy_header(file, shape, "f4");
  file.write_array(values);
}

}  // namespace darkfield
