// CHARMM's coordinate cards, in their standard and extended forms.
#include "base/text.hpp"
#include "io/text/atom_record.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {
namespace {

// Serial, residue serial, residue name, atom name, x, y, z, segment and residue number. Fields may
// touch or be blank, so the columns count wherever the decimal points keep to them.
void split_card(std::string_view line, std::vector<std::string_view>& words) {
  using Ends = std::array<std::size_t, 9>;
  for (const Ends& ends :
       {Ends{5, 10, 15, 20, 30, 40, 50, 55, 60}, Ends{10, 20, 30, 40, 60, 80, 100, 110, 120}}) {
    const std::size_t decimals = (ends[4] - ends[3]) / 2;
    const auto has_its_point = [&](int field) { return line[ends[field] - decimals - 1] == '.'; };
    if (line.size() < ends[6] || !has_its_point(4) || !has_its_point(5) || !has_its_point(6))
      continue;
    words.clear();
    for (std::size_t i = 0; i < ends.size(); ++i)
      words.push_back(columns(line, i == 0 ? 1 : ends[i - 1] + 1, ends[i]));
    return;
  }
  split_words(line, words);
}

}  // namespace

Coordinates open_charmm_crd(const Path& path, Observer& /*observer*/) {
  LineReader reader(path);
  std::vector<std::string_view> words;
  std::optional<std::int64_t> count;
  std::vector<Frame> frames(1);
  std::vector<AtomLabel> labels;
  for (std::string_view line; reader.next(line);) {
    if (trim(line).empty() || trim(line)[0] == '*') continue;
    if (!count) {
      split_words(line, words);
      count = reader.integer(words[0], "the number of atoms");
      continue;
    }
    split_card(line, words);
    if (words.size() < 7 || !has_point(words[4]))
      reader.fail(
          "expected serial, residue serial and name, atom name, x, y, z, segment, residue number");
    check_atom_count(reader, labels.size() + 1);
    frames[0].positions.push_back(read_position(reader, words[4], words[5], words[6]));
    AtomLabel& label = labels.emplace_back();
    label.residue_name = ShortName(words[2]);
    label.name = ShortName(words[3]);
    if (words.size() > 7) label.segment = ShortName(words[7]);
    if (words.size() < 9 || !read_residue(words[8], label)) read_residue(words[1], label);
  }
  if (labels.empty()) fail("{}: the file has no atoms", reader.name());
  // A count of 0 stands for all that follow.
  if (count != 0 && count != std::ssize(labels))
    reader.fail("the header claims {} atoms, but the file has {}", *count, labels.size());
  return stored_frames(std::move(frames), std::move(labels));
}

}  // namespace darkfield
