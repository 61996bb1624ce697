// [constraints]: problems from FCLib files or row files, or a generated scene.
#include "base/readable.hpp"
#include "contacts/constraint_check.hpp"
#include "contacts/contact_forms.hpp"
#include "contacts/contacts.hpp"
#include "contacts/io/fclib.hpp"
#include "contacts/io/row_file.hpp"
#include "contacts/limits.hpp"
#include "contacts/scenes.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;
using Item = ConstraintsValue::Item;

constexpr std::array kSceneKeys{"bodies", "height", "law", "friction", "cfm", "step", "push"};

bool is_row_name(const Path& path) {
  return format_extension(path) == ".rows";
}

// Other extensions are told apart by HDF5's signature, unless reading would consume it, as in a
// pipe.
bool is_fclib(const Path& path) {
  if (is_fclib_name(path) || is_row_name(path)) return is_fclib_name(path);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  InputFile(path).read(start.data(), start.size());
  return start == "\x89HDF";
}

PosedProblem load_fclib(const Path& path) {
  auto contacts = read_fclib(path);
  try {
    PosedProblem posed = std::visit([](auto& stated) { return pose(std::move(stated)); }, contacts);
    if (const auto fault = find_fault(posed.problem)) throw Error(fault->message);
    return posed;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

PosedProblem load_rows(const Path& path) {
  RowFile file = read_row_file(path);
  if (const auto fault = find_fault(file.problem)) {
    const std::string line = fault->row ? fmt::format(":{}", file.lines[*fault->row]) : "";
    fail("{}{}: {}", path.string(), line, fault->message);
  }
  return {std::move(file.problem)};
}

Item load(const Path& path) {
  const bool fclib = is_fclib(path);
  PosedProblem posed = fclib ? load_fclib(path) : load_rows(path);
  const ConstraintProblem& problem = posed.problem;
  return {path.string(),           fclib ? path : Path(),
          problem.size(),          problem.bodies.size(),
          problem.w.blocks.size(), !problem.has_matrix() || posed.velocities != nullptr,
          std::move(posed)};
}

void warn_of_large_matrix(const Item& item, Observer& observer) {
  constexpr std::size_t kManyBlocks = 100'000;
  if (!item.posed.velocities || item.blocks < kManyBlocks) return;
  observer.warn(fmt::format(
      "{}: W was formed, with {}, since M is not made of 6 x 6 blocks or a contact touches more "
      "than two; sweeps will be slow",
      item.name, counted(item.blocks, "block")));
}

Scene read_scene(const Options& options) {
  const Scene scene{static_cast<Scene::Kind>(options.choice("scene")),
                    static_cast<std::size_t>(options.integer("bodies")),
                    options.given("height") ? std::size_t(options.integer("height")) : 0,
                    options.choice("law") == 1,
                    options.real("friction"),
                    options.real("cfm"),
                    options.real("step"),
                    options.real("push")};
  if (scene.cones && scene.cfm != 0) options.place("cfm").fail("cones take no cfm; use law=box");
  if (scene.kind == Scene::Kind::tray && options.given("height")) {
    options.place("height").fail("a tray has one layer, and takes no height");
  }
  if (scene.rows() > limits::kConstraintRows) {
    options.place("bodies").fail("this scene has {}, and the limit is {}",
                                 counted(scene.rows(), "row"),
                                 readable_count(limits::kConstraintRows));
  }
  return scene;
}

class ConstraintsStage final : public Stage {
 public:
  explicit ConstraintsStage(const StageSetup& setup) {
    setup.results.add({".rows", [this](const Output& output) { return open_rows(output); }});
    const Options& options = setup.options;
    // Whichever the command line names replaces the cfg's own.
    const bool by_command = options.overridden("file") != options.overridden("scene");
    if (options.given("file") && options.given("scene") && !by_command) {
      options.place("scene").fail("[constraints] takes files or a scene, not both");
    }
    if (by_command ? options.overridden("scene") : options.given("scene")) {
      scene_ = read_scene(options);
      value_.items.push_back({options.text("scene"), {}, scene_->rows(), scene_->bodies});
      return;
    }
    if (!options.given("file")) {
      fail<UsageError>(
          "{}: [constraints] needs a problem: name .hdf5 or .rows files, or set scene=",
          options.place().text());
    }
    for (const char* key : kSceneKeys) {
      if (options.given("scene") ? options.overridden(key) : options.given(key))
        options.place(key).fail("{} is for a scene, not a file", key);
    }
    for (const Path& path : options.files("file")) value_.items.push_back(load(path));
    for (const Item& item : value_.items) warn_of_large_matrix(item, setup.observer);
  }

  std::any value() const override { return &value_; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    const std::size_t rows = value_.total(&Item::rows), count = value_.items.size();
    return {counted(rows, "row") + (count > 1 ? " in " + counted(count, "problem") : ""),
            static_cast<double>(rows * sizeof(Row) + value_.total(&Item::bodies) * sizeof(Body) +
                                value_.total(&Item::blocks) * sizeof(Mat3))};
  }

  void prepare() override {
    if (scene_) value_.items[0].posed = {generate(*scene_)};
  }

  void describe(Report& report) const override {
    const std::size_t bodies = value_.total(&Item::bodies);
    report.json["rows"] = value_.total(&Item::rows);
    report.json["bodies"] = bodies;
    std::string text = footprint({}).shape;
    if (bodies > 0)
      text += fmt::format(", {} {}", readable_count(bodies), bodies == 1 ? "body" : "bodies");
    report.lines.push_back({"problem", text});
  }

 private:
  Writer open_rows(const Output& output) {
    const Item& item = value_.items[0];
    if (value_.items.size() > 1 || (scene_ ? scene_->cones : item.posed.problem.has_cones())) {
      fail<UsageError>("{}: a row file holds one problem, with bounds and not cones",
                       output.path.string());
    }
    return [&item](OutputFile& file, Scheduler& /*scheduler*/) {
      write_row_file(file, item.posed.problem);
    };
  }

  std::optional<Scene> scene_;
  ConstraintsValue value_;
};

Claim claim_problem(const Path& path) {
  return is_fclib_name(path) || is_row_name(path) ? Claim::certain : Claim::none;
}

}  // namespace

StageType constraints_stage() {
  return {
      {"constraints",
       "Contact and joint problems, from files or generated.",
       {},
       ConstraintsValue::kName,
       ".rows",
       {
           {.key = "file",
            .type = Type::files,
            .help = "FCLib .hdf5 files, local or global, and .rows files; all are one batch.",
            .claim = claim_problem},
           {.key = "scene",
            .type = Type::choice,
            .help = "In place of files: columns of cubes, a brick wall, a pile of spheres, or "
                    "spheres on one tray. The keys below are for scenes.",
            .choices = {"columns", "wall", "pile", "tray"}},
           {"bodies", Type::integer, "1000", "How many bodies.", 1, limits::kConstraintRows},
           {"height", Type::integer, "",
            "The most layers; by default 10 for columns, a square wall and a cubic pile.", 1,
            limits::kConstraintRows},
           {.key = "law",
            .type = Type::choice,
            .fallback = "box",
            .help = "ODE's two bounded friction rows, or Coulomb's cone.",
            .choices = {"box", "cone"}},
           {"friction", Type::real, "0.5", "The coefficient of friction.", 0, 1e6},
           {"cfm", Type::real, "0", "Added to each row's diagonal, in 1/kg.", 0, 1e6},
           {"step", Type::real, "0.01", "The time step, in s.", 1e-9, 1e3},
           {"push", Type::real, "0", "An acceleration along x beside gravity, in m/s².", -1e6, 1e6},
       }},
      make_stage<ConstraintsStage>};
}

}  // namespace darkfield
