// [map] and [difference]: maps that exist, written again, drawn, or probed at points.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "field/field.hpp"
#include "field/maps/grids.hpp"
#include "field/maps/map_arithmetic.hpp"
#include "field/maps/map_molecule.hpp"
#include "field/maps/sampler.hpp"
#include "field/maps/stored_units.hpp"
#include "field/picture/potential_picture.hpp"
#include "field/points/point_rows.hpp"
#include "io/molecules/molecule_files.hpp"
#include "io/npy.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;

std::vector<Path> map_files(const Options& options, std::size_t count) {
  std::vector<Path> files = options.files("file");
  if (files.size() == count) return files;
  if (count == 1) fail<UsageError>("{}: [map] needs a map; name its file", options.place().text());
  fail<UsageError>("{}: [difference] needs two maps, to take the second from the first, and has {}",
                   options.place().text(), files.size());
}

class MapStage final : public Stage {
 public:
  MapStage(const StageSetup& setup, std::size_t maps)
      : observer_(setup.observer),
        keeps_axes_(setup.options.text("axes") == "cell"),
        surface_range_(setup.options.real("surface_range")) {
    read_maps(setup.options, maps);
    if (setup.options.text("axes") == "xyz" && !map_.grid.is_axis_aligned()) {
      StoredMap axis_aligned = made_axis_aligned(setup.options.place("axes").text());
      map_.grid = axis_aligned.grid;
      map_.values = std::move(axis_aligned.values);
    }
    read_places(setup.options);
    add_map_formats(setup.results);
    if (!points_.empty()) add_point_formats(setup);
  }

  std::any value() const override { return &map_; }
  Footprint footprint(const BackendInfo& /*backend*/) const override {
    return {readable_size(map_.grid.size) + " values"};
  }

  void describe(Report& report) const override {
    report.json["grid"] = grid_json(map_.grid, !map_.period.edges.empty());
    report.json["boundary"] = name_of(map_.period.boundary());
    report.json["units"] = map_.units.empty() ? Json() : Json(map_.units);
    report.lines.push_back({"map", fmt::format("{}, in {}", title_, units_text())});
    if (!pairing_.empty()) report.lines.push_back({"paired", pairing_});
    report.lines.push_back({"grid", grid_text(map_.grid)});
    if (!map_.period.edges.empty())
      report.lines.push_back({"boundary", std::string(name_of(map_.period.boundary()))});
    if (axis_aligned_)
      report.lines.push_back({"resampled", "interpolated onto " + grid_text(axis_aligned_->grid)});
    if (probes_) report.json["points"] = points_.size();
  }

  void report(Report& report) const override {
    const auto [least, most] = std::ranges::minmax(values());
    double sum = 0, squares = 0;
    for (const double value : values()) {
      sum += value;
      squares += value * value;
    }
    const auto count = static_cast<double>(map_.grid.count());
    const double mean = sum / count, rms = std::sqrt(squares / count);
    report.json["values"] = {{"least", least}, {"most", most}, {"mean", mean}, {"rms", rms}};
    report.lines.push_back({"values", fmt::format("from {:.5g} to {:.5g}, mean {:.5g}, RMS {:.5g}",
                                                  least, most, mean, rms)});
    if (!probes_) return;
    report.json["potentials"] = probed_;
    if (!has_table_) report.table = [this] { return table(false); };
  }

 private:
  std::span<const float> values() const { return {map_.values.data(), map_.values.size()}; }
  std::string units_text() const { return map_.units.empty() ? "unstated units" : map_.units; }

  void read_maps(const Options& options, std::size_t count) {
    const std::vector<Path> files = map_files(options, count);
    MapReader reader(options);
    map_ = reader.read(files[0]);
    title_ = files[0].filename().string();
    if (count == 1) return;
    const StoredMap second = reader.read(files[1]);
    const std::optional<std::string> pairing = subtract_map(map_, second);
    if (!pairing) {
      fail("the maps do not overlap: {} has {}, and {} has {}", files[0].string(),
           grid_text(map_.grid), files[1].string(), grid_text(second.grid));
    }
    pairing_ = *pairing;
    map_.temperature = second.temperature;
    title_ += " minus " + files[1].filename().string();
  }

  void read_places(const Options& options) {
    molecule_ = map_molecule(options, map_, observer_);
    points_file_ = options.given("points")  ? options.file("points")
                   : options.given("atoms") ? options.files("atoms").at(0)
                                            : Path();
    points_ =
        options.given("points") ? read_points(points_file_, observer_) : molecule_.atoms.positions;
    allows_outside_ = options.text("outside") == "nan";
    if (options.given("points")) probe();
  }

  void probe() {
    if (std::exchange(probes_, true)) return;
    const MapSampler sampler(map_.grid, values(), map_.period);
    probed_.resize(points_.size());
    std::ranges::transform(points_, probed_.begin(), sampler);
    const auto is_outside = [](float value) { return std::isnan(value); };
    const std::size_t first = std::ranges::find_if(probed_, is_outside) - probed_.begin();
    if (first == probed_.size() || allows_outside_) return;
    const auto& [x, y, z] = points_[first];
    fail(
        "{}: {} of {} outside the map, first point {} at ({:g}, {:g}, {:g}); the map has {}; "
        "outside=nan lists them without a value",
        points_file_.string(), readable_count(std::ranges::count_if(probed_, is_outside)),
        counted(points_.size(), "point"), first + 1, x, y, z, grid_text(map_.grid));
  }

  StoredMap made_axis_aligned(const std::string& asker) const {
    std::optional<StoredMap> axis_aligned = axis_aligned_map(map_);
    if (axis_aligned) return std::move(*axis_aligned);
    fail(
        "{}: the map is skewed and does not fill a periodic cell, so no axis-aligned grid can "
        "replace it; write a .cube, or keep its axes with axes=cell",
        asker);
  }

  void add_map_formats(Results& results) {
    results.add({kMapExtensions, [this](const Output& output) -> Writer {
                   const bool as_it_is =
                       keeps_axes_ || (map_.period.edges.empty() ? holds_axes : shows_axes)(
                                          output.path, map_.grid);
                   if (!as_it_is && !axis_aligned_)
                     axis_aligned_ = made_axis_aligned(output.path.string());
                   const StoredMap& map = as_it_is ? map_ : *axis_aligned_;
                   check_map_writable(output.path, map.grid);
                   warn_of_axes(output.path, map.grid, observer_);
                   return [this, &map, output](OutputFile& file, Scheduler&) {
                     write_map(file, output.path,
                               {map.grid,
                                {map.values.data(), map.values.size()},
                                title_,
                                map_.units,
                                &molecule_.atoms,
                                map_.temperature,
                                map_.period});
                   };
                 }});
    results.add({".png", always([this](OutputFile& file, Scheduler&) { draw(file); })});
    results.add({".npy", always([this](OutputFile& file, Scheduler&) {
                   write_npy(file, map_.grid.size, values());
                 })});
  }

  void add_point_formats(const StageSetup& setup) {
    const auto open = [this](const Output& output) -> Writer {
      probe();
      has_table_ = true;
      return [this, extension = format_extension(output.path)](OutputFile& file, Scheduler&) {
        if (extension != ".npy") return file.write(table(extension == ".csv"));
        write_npy(file, std::array{probed_.size()}, std::span<const float>(probed_));
      };
    };
    setup.results.add({setup.options.given("points") ? ".csv .txt .npy" : ".csv .txt", open});
  }

  std::string table(bool is_csv) const {
    std::string text = is_csv ? std::string(kPointCsvHeader) : point_text_header(units_text());
    text += '\n';
    for (std::size_t i = 0; i < points_.size(); ++i) {
      (is_csv ? append_point_csv : append_point_text)(text, points_[i], probed_[i]);
      text += '\n';
    }
    return text;
  }

  void draw(OutputFile& file) const {
    const MapSampler sampler(map_.grid, values(), map_.period);
    PotentialPicture picture;
    picture.atoms = &molecule_.solute;
    picture.grid = map_.grid;
    picture.values = values();
    picture.period = map_.period;
    picture.units = picture.surface_units = map_.units;
    picture.title = title_;
    picture.surface_range = surface_range_;
    picture.surface_potential = [&](std::span<const Vec3> points) {
      std::vector<float> colours(points.size());
      std::ranges::transform(points, colours.begin(), sampler);
      if (std::ranges::any_of(colours, [](float colour) { return std::isnan(colour); }))
        observer_.warn("part of the molecule's surface lies outside the map, and is drawn grey");
      return colours;
    };
    write_potential_picture(file, picture);
  }

  Observer& observer_;
  bool keeps_axes_;
  double surface_range_;
  StoredMap map_;
  std::optional<StoredMap> axis_aligned_;  // for formats that cannot show its axes
  std::string title_, pairing_;
  MapMolecule molecule_;

  Path points_file_;
  std::vector<Vec3> points_;  // those given, or else the atoms
  bool allows_outside_ = false;
  bool probes_ = false;
  bool has_table_ = false;
  std::vector<float> probed_;
};

Claim claim_map(const Path& path) {
  return is_map_file(path) ? Claim::certain : Claim::none;
}

Claim claim_structure(const Path& path) {
  const MoleculeFile kind = molecule_file_kind(path);
  return kind == MoleculeFile::topology || kind == MoleculeFile::structure ||
                 kind == MoleculeFile::trajectory || kind == MoleculeFile::cell
             ? Claim::certain
             : Claim::none;
}

Claim claim_table(const Path& path) {
  const MoleculeFile kind = molecule_file_kind(path);
  return kind == MoleculeFile::point_table || kind == MoleculeFile::charge_table ? Claim::certain
                                                                                 : Claim::none;
}

template <std::size_t Maps>
StageType stored_map_type(std::string_view name, std::string_view summary,
                          std::string_view file_help) {
  StageType type{
      {name,
       summary,
       {},
       "a stored map",
       ".dx, .mrc, .map, .ccp4, .cube, .npy or .png, and .csv, .txt or .npy at points",
       {
           {.key = "file",
            .type = Maps == 1 ? Type::file : Type::files,
            .help = file_help,
            .claim = claim_map},
           {.key = "points",
            .type = Type::file,
            .help = "Gives the values at the x y z of this table, .npy or molecule file.",
            .claim = claim_table},
           {.key = "atoms",
            .type = Type::files,
            .help = "A molecule, whose surface a picture colours by the map: a structure, or a "
                    "topology and its first frame. Without points, a table has the values at its "
                    "atoms.",
            .claim = claim_structure},
           {"select", Type::text, "", "The molecule's atoms to use. All by default."},
           {"cell", Type::text, "", "The molecule's cell, as in [atoms]."},
           {.key = "outside",
            .type = Type::choice,
            .fallback = "refuse",
            .help = "What becomes of points outside the map.",
            .choices = {"refuse", "nan"}},
           {.key = "units",
            .type = Type::choice,
            .help = "Of the results; by default those of the first map.",
            .choices = potential_unit_names()},
           {.key = "file_units",
            .type = Type::choice,
            .help = "Of a map whose file states none.",
            .choices = potential_unit_names()},
           {"temperature", Type::real, "298.15",
            "In K, for kT/e. Unless it is given, one that a map states comes first.", 0.01, 1e6},
           {.key = "axes",
            .type = Type::choice,
            .fallback = "auto",
            .help =
                "Of a skewed periodic map: its own, or an axis-aligned box by interpolation. auto "
                "keeps them in each format in which viewers can show them.",
            .choices = {"auto", "cell", "xyz"}},
           {"surface_range", Type::real, "0",
            "The surface's colours run over ± this, in units. 0 fits them.", 0, 1e12},
       }},
      [](const StageSetup& setup) -> std::unique_ptr<Stage> {
        return std::make_unique<MapStage>(setup, Maps);
      }};
  type.runs_alone = true;
  return type;
}

}  // namespace

StageType map_stage() {
  return stored_map_type<1>("map", "Reads a map, to convert it, draw it, or probe it at points.",
                            "The map: .dx .mrc .map .ccp4 .cube.");
}

StageType difference_stage() {
  return stored_map_type<2>("difference",
                            "Takes one map from another, to write, draw or probe what changed.",
                            "Two maps; the second is taken from the first.");
}

}  // namespace darkfield
