// PDBx/mmCIF coordinates.
#include <utility>

#include "base/elements.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/molecules/cif_parser.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/atom_record.hpp"

namespace darkfield {
namespace {

enum Column {
  kX,
  kY,
  kZ,
  kGroup,
  kElement,
  kModel,
  kInsertion,
  kName,
  kLabelName,
  kResidueName,
  kLabelResidueName,
  kChain,
  kLabelChain,
  kResidue,
  kLabelResidue,
  kLocation,
  kUnused
};

constexpr std::string_view kCategory = "_atom_site.";
constexpr std::array<std::string_view, kUnused> kTags{
    "cartn_x",           "cartn_y",       "cartn_z",
    "group_pdb",         "type_symbol",   "pdbx_pdb_model_num",
    "pdbx_pdb_ins_code", "auth_atom_id",  "label_atom_id",
    "auth_comp_id",      "label_comp_id", "auth_asym_id",
    "label_asym_id",     "auth_seq_id",   "label_seq_id",
    "label_alt_id"};

// Gathers the rows of the first _atom_site table into frames, and the cell given before it.
class AtomSites : public CifVisitor {
 public:
  AtomSites(const Path& path, Observer& observer) : reader_(path), observer_(observer) {}

  Coordinates read() {
    const auto error = parse_cif([&](std::string_view& line) { return next_line(line); }, *this);
    if (error && !is_cut_line(error->line)) {
      at(error->line).fail("this is not valid CIF: {}", error->message);
    }
    cut_off_ = cut_off_ || error;
    check_columns();
    if (!in_loop_) add_row();  // a lone atom stands as tags with values
    if (filled_ > 0 && starts_within_line_) fail_slipped_row();
    cut_off_ = cut_off_ || filled_ > 0;
    if (labels_.empty()) fail("{}: the _atom_site table has no atoms", reader_.name());
    if (frame_.positions.size() >= labels_.size() && !(frames_.empty() && cut_off_)) end_model();
    if (cut_off_ || !frame_.positions.empty()) {
      report_cut_off(reader_.name(), frames_.size(), observer_);
    }
    for (std::string_view line; next_line(line);) continue;
    Coordinates coordinates = stored_frames(std::move(frames_), std::move(labels_));
    coordinates.locations = std::move(locations_);
    return coordinates;
  }

 private:
  bool next_line(std::string_view& line) {
    if (!reader_.next(line)) return false;
    if (!labels_.empty() && line.starts_with("_atom_site.Cartn_x"))
      reader_.fail("a second _atom_site table, as in joined files; give a file that holds one");
    return true;
  }

  bool begin_loop() override {
    if (!columns_.empty()) return end_table();
    in_loop_ = true;
    return true;
  }

  bool begin_pair(std::string_view tag) override {
    if (in_loop_ && !columns_.empty()) return end_table();
    in_loop_ = false;
    tag_ = lower(tag);
    add_column(tag_);
    return true;
  }

  void loop_tag(std::string_view tag) override { add_column(lower(tag)); }

  void value(std::string_view raw, long line) override {
    if (in_loop_) {
      if (!columns_.empty()) add_to_row(raw, line);
    } else if (tag_.starts_with(kCategory)) {
      row_[columns_.back()] = raw;
      row_line_ = line;
    } else if (tag_ == "_cell.length_a" || tag_ == "_cell.length_b" || tag_ == "_cell.length_c") {
      sides_[tag_.back() - 'a'] = cif_number(std::string(raw)).value_or(0);
    } else if (tag_ == "_symmetry.space_group_name_h-m" || tag_ == "_space_group.name_h-m_alt") {
      space_group_ = cif_text(std::string(raw));
    } else if (tag_ == "_cell.z_pdb") {
      is_experimental_ = is_experimental_ || cif_number(std::string(raw)).value_or(1) > 1;
    } else if (tag_.starts_with("_cell.angle_") && !tag_.ends_with("_esd")) {
      const int angle = tag_.ends_with("alpha") ? 0 : tag_.ends_with("beta") ? 1 : 2;
      angles_[angle] = cif_number(std::string(raw)).value_or(0);
    }
  }

  void add_column(std::string_view tag) {
    is_experimental_ = is_experimental_ || tag == "_exptl.method";
    if (!tag.starts_with(kCategory)) return;
    const auto found = std::find(kTags.begin(), kTags.end(), tag.substr(kCategory.size()));
    columns_.push_back(static_cast<Column>(found - kTags.begin()));
  }

  void check_columns() const {
    for (const Column axis : {kX, kY, kZ}) {
      if (std::find(columns_.begin(), columns_.end(), axis) != columns_.end()) continue;
      fail("{}: no _atom_site.Cartn_x, _y and _z, so no atoms; is it a macromolecular CIF?",
           reader_.name());
    }
  }

  // Returns false, to stop the parser.
  bool end_table() const {
    if (filled_ == 0) return false;
    if (starts_within_line_) fail_slipped_row();
    at(row_line_).fail("the _atom_site table lacks some values");
  }

  // A row that starts in mid-line and runs past the line's end means that a value is missing or
  // extra.
  void add_to_row(std::string_view raw, long line) {
    if (filled_ == 0) starts_within_line_ = line == row_line_;
    if (starts_within_line_ && line != row_line_) fail_slipped_row();
    row_line_ = line;
    if (columns_[filled_] != kUnused) row_[columns_[filled_]] = raw;
    if (++filled_ < columns_.size()) return;
    filled_ = 0;
    add_row();
  }

  [[noreturn]] void fail_slipped_row() const {
    at(row_line_).fail("a row of _atom_site here does not have {} values", columns_.size());
  }

  void add_row() {
    if (labels_.empty()) check_columns();
    std::string model = cif_text(row_[kModel]);
    if (!frame_.positions.empty() && model != model_) end_model();
    model_ = std::move(model);
    Vec3 position;
    for (const Column axis : {kX, kY, kZ}) {
      const auto number = cif_number(row_[axis]);
      cut_off_ = !number && is_cut_line(row_line_);
      if (cut_off_) return;
      if (!number) {
        at(row_line_).fail("in frame {}, {} is {}, which is not a finite number", frames_.size(),
                           "xyz"[axis], quote(row_[axis]));
      }
      position[axis] = *number;
    }
    frame_.positions.push_back(position);
    check_atom_count(reader_, frame_.positions.size());
    const ShortName name(row_[row_[kName].empty() ? kLabelName : kName]);
    if (frames_.empty()) {
      labels_.push_back(label());
      raw_names_.push_back(name);
      locations_.push_back((cif_text(row_[kLocation]) + ' ')[0]);
    } else if (const std::size_t atom = frame_.positions.size() - 1;
               !renamed_ && atom < raw_names_.size() && raw_names_[atom] != name) {
      renamed_ = at(row_line_);
    }
  }

  AtomLabel label() const {
    const auto either = [&](Column first, Column second) {
      const std::string text = cif_text(row_[first]);
      return text.empty() ? cif_text(row_[second]) : text;
    };
    AtomLabel label;
    read_residue(either(kResidue, kLabelResidue), label);
    label.name = ShortName(either(kName, kLabelName));
    label.residue_name = ShortName(either(kResidueName, kLabelResidueName));
    label.chain = ShortName(either(kChain, kLabelChain));
    label.insertion_code = cif_text(row_[kInsertion])[0];
    label.atomic_number = element_from_symbol(cif_text(row_[kElement]));
    label.hetero = cif_text(row_[kGroup]) == "HETATM";
    return label;
  }

  void end_model() {
    if (frame_.positions.size() != labels_.size()) {
      at(row_line_).fail("frame {} has {}, but frame 0 has {}", frames_.size(),
                         counted(frame_.positions.size(), "atom"), readable_count(labels_.size()));
    }
    if (renamed_) fail_other_atoms(*renamed_, frames_.size());
    check_frame(reader_.name(), frames_.size(), frame_);
    observer_.check_cancelled();
    frame_.cell = checked_cell(reader_.name(), sides_, angles_);
    frame_.cell_kind = kind_of_space_group(space_group_, is_experimental_);
    frames_.push_back(frame_);
    frame_.positions.clear();
  }

  // The parser reads ahead, so the reader's own line is not the place of an error.
  Place at(long line) const { return {reader_.name(), std::min(line, reader_.place().line)}; }
  // Whether the file ends in the middle of this line.
  bool is_cut_line(long line) const {
    return !reader_.line_was_terminated() && line >= reader_.place().line;
  }

  LineReader reader_;
  Observer& observer_;

  bool in_loop_ = false;
  std::string tag_;  // of the pair being read
  Vec3 sides_{}, angles_{};
  std::string space_group_;
  bool is_experimental_ = false;

  std::vector<Column> columns_;
  std::array<std::string, kUnused + 1> row_;  // raw values
  std::size_t filled_ = 0;                    // how many values the unfinished row has
  long row_line_ = 0;                         // of the latest value
  bool starts_within_line_ = false;
  bool cut_off_ = false;

  std::string model_;
  Frame frame_;
  std::vector<Frame> frames_;
  std::vector<AtomLabel> labels_;
  std::vector<ShortName> raw_names_;
  std::optional<Place> renamed_;  // where a later frame first names an atom otherwise
  std::string locations_;
};

}  // namespace

Coordinates open_mmcif(const Path& path, Observer& observer) {
  return AtomSites(path, observer).read();
}

}  // namespace darkfield
