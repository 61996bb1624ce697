#include "fit/io/resp_control.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fit/io/geometry_files.hpp"
#include "io/maps/map_files.hpp"
#include "io/text/atom_record.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {
namespace {

// The last column under each molecule's "%FLAG ATOM CHRG".
std::vector<std::optional<double>> read_pyresp_charges(LineReader& reader) {
  std::vector<std::optional<double>> charges;
  std::vector<std::string_view> words;
  bool listing = false;
  for (std::string_view line; reader.next(line);) {
    if (line.starts_with("%FLAG")) listing = line.find("ATOM CHRG") != std::string_view::npos;
    split_words(line, words);
    if (listing && !words.empty() && parse_integer(words[0]))
      charges.emplace_back(read_charge(reader, words.back()));
  }
  if (charges.empty()) fail("{}: the file has no charges under %FLAG ATOM CHRG", reader.name());
  return charges;
}

}  // namespace

bool is_charge_list(const Path& path) {
  const std::string name = lower(path.filename().string());
  const std::string extension = format_extension(path);
  if (is_among(extension, ".qin .qout .charge .chg .crg")) return true;
  if (!name.starts_with("qin") && !name.starts_with("qout")) return false;
  // These extensions are generic, so the stem decides: qin2.dat is a list, qinghaosu.dat is not.
  if (is_among(extension, ".dat .txt .csv .out"))
    return is_among({name.begin(), std::ranges::find_if_not(name, is_letter)}, "qin qout");
  return !is_among(extension, ".esp .gesp .espot .in") && !extension.starts_with(".respin") &&
         !is_geometry_file(path) && !is_map_file(path);
}

ChargeList read_charge_list(LineReader& reader) {
  bool by_atom = false;
  constexpr std::int64_t kMostAtoms = 99'999;
  std::vector<std::optional<double>> charges;
  TableRow row;
  for (std::string_view line; reader.next(line);) {
    const Cells words = row.split(before_comment(line));
    if (words.empty() || words[0].starts_with("//")) continue;
    if (line.starts_with("All values are reported")) return {read_pyresp_charges(reader)};
    if (words.size() == 2 && !decimal_comma_advice(trim(line)).empty())
      reader.fail("{} may be one charge or two; write decimals with a point", quote(trim(line)));
    if (upper(words[0]) != "CHARGE") {
      for (const std::string_view word : words) charges.emplace_back(read_charge(reader, word));
      continue;
    }
    const std::int64_t atom = words.size() < 3 ? 0 : reader.integer(words[2], "the atom");
    if (atom < 1 || atom > kMostAtoms) reader.fail("expected CHARGE, a value and an atom from 1");
    charges.resize(std::max<std::size_t>(charges.size(), atom));
    charges[atom - 1] = read_charge(reader, words[1]);
    by_atom = true;
  }
  if (charges.empty()) fail("{}: the file has no charges", reader.name());
  return {std::move(charges), by_atom};
}

}  // namespace darkfield
