// [pgs]: solves constraints by projected Gauss-Seidel.

#include <list>
#include <map>

#include "base/earlier_files.hpp"
#include "base/readable.hpp"
#include "contacts/constraint_check.hpp"
#include "contacts/contacts.hpp"
#include "contacts/io/fclib.hpp"
#include "contacts/limits.hpp"
#include "contacts/solution_writers.hpp"
#include "io/npy.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;
using Item = ConstraintsValue::Item;

// The warm-start impulses of all problems, concatenated; empty for a cold start.
std::vector<double> read_starts(const Options& options, const ConstraintsValue& input) {
  std::vector<Path> files = options.files("warm_start");
  const bool guess = files.size() == 1 && options.text("warm_start") == "guess";
  if (guess) files.clear();
  for (const Path& file : files) {
    if (format_extension(file) != ".npy" || npy_quantity(file) == 'r') continue;
    options.place("warm_start")
        .fail("by its name {} holds the velocities {}, and a warm start needs the impulses r",
              file.string(), npy_quantity(file));
  }
  for (std::size_t i = 0; guess && i < input.items.size(); ++i) {
    const Item& item = input.items[i];
    if (item.fclib.empty()) options.place("warm_start").fail("{} is not an FCLib file", item.name);
    files.push_back(item.fclib);
  }
  if (files.size() > 1 && files.size() != input.items.size()) {
    options.place("warm_start")
        .fail("{} for {}; give one for each, or one .npy for all", counted(files.size(), "file"),
              counted(input.items.size(), "problem"));
  }
  std::vector<double> all;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::vector<double> r = !guess && format_extension(files[i]) == ".npy"
                                      ? read_npy(files[i]).values
                                      : read_fclib_impulses(files[i], guess);
    const std::size_t rows = files.size() > 1 ? input.items[i].rows : input.total(&Item::rows);
    if (const auto fault = find_start_fault(rows, r)) {
      fail("{}: {}", files[i].string(), fault->message);
    }
    all.insert(all.end(), r.begin(), r.end());
  }
  return all;
}

class PgsStage final : public Stage {
 public:
  explicit PgsStage(const StageSetup& setup)
      : observer_(setup.observer),
        input_(setup.input<ConstraintsValue>()),
        settings_(read_pgs_settings(setup.options, setup.observer)),
        starts_(read_starts(setup.options, input_)) {
    setup.results.add({".hdf5 .h5 .hdf .npy .png",
                       [this](const Output& output) { return open(output); },
                       [this](const Output& output) { return open_each(output); }});
  }

  std::any value() const override { return &input_; }

  // The number of sweeps is not known in advance. A device pays off only with many rows at once, so
  // the estimate caps the sweeps and counts no work for the blocks of W.
  Footprint footprint(const BackendInfo& /*backend*/) const override {
    constexpr double kRowBytes = 195, kBodyBytes = 150, kBlockBytes = 80;
    constexpr double kLikelySweeps = 1000, kFlopsPerUpdate = 56;
    const auto total = [&](auto count) { return static_cast<double>(input_.total(count)); };
    const double updates =
        total(&Item::rows) * std::min(static_cast<double>(settings_.sweeps), kLikelySweeps);
    return {counted(input_.total(&Item::rows), "impulse"),
            kRowBytes * total(&Item::rows) + kBodyBytes * total(&Item::bodies) +
                kBlockBytes * total(&Item::blocks),
            kEvaluationsPerUpdate * updates, kFlopsPerUpdate * updates};
  }

  void prepare() override {
    for (const OwnFile& file : own_files_) {
      std::error_code ignored;
      std::filesystem::create_directory(file.path.parent_path(), ignored);
      OutputFile::check_writable(file.path);
    }
  }

  void forward(std::size_t /*frame*/, Scheduler& scheduler) override {
    std::vector<PgsInput> inputs;
    std::span<const double> starts = starts_;
    for (const Item& item : input_.items) {
      inputs.push_back({item.posed.problem, starts.first(starts_.empty() ? 0 : item.rows)});
      starts = starts.subspan(inputs.back().start.size());
    }
    results_ = solve_constraints(scheduler, inputs, settings_);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Item& item = input_.items[i];
      PgsResult& result = results_[i];
      if (item.posed.velocities) result.v = item.posed.velocities(result.r);
      result.v.resize(result.v.size() - item.posed.padding);
    }
  }

  // Every file is written before any is renamed.
  void finish() override {
    std::list<OutputFile> files;
    for (const auto& [path, index, chosen] : own_files_) {
      chosen.write(files.emplace_back(path, &observer_), {&results_[index], 1},
                   settings_.tolerance);
      files.back().finish();
    }
    for (OutputFile& file : files) {
      file.commit();
      mark_as_own_output(file.name());
    }
  }

  void report(Report& report) const override {
    Json problems = Json::array();
    std::size_t missed = 0, worst = 0;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const PgsResult& result = results_[i];
      const Item& item = input_.items[i];
      missed += result.converged ? 0 : 1;
      const auto rank = [](const PgsResult& r) { return std::pair{!r.converged, r.error}; };
      if (rank(result) > rank(results_[worst])) worst = i;
      problems.push_back({{"name", item.name},
                          {"rows", item.rows},
                          {"colours", result.colours},
                          {"converged", result.converged},
                          {"sweeps", result.sweeps},
                          {"error", result.error},
                          {"scaled_error", result.scaled_error}});
      report.lines.push_back({result.converged ? "converged" : "stopped", summary(i), true});
    }
    const auto most = [&](auto figure) { return std::ranges::max_element(results_, {}, figure); };
    report.json["converged"] = missed == 0;
    report.json["sweeps"] = most(&PgsResult::sweeps)->sweeps;
    report.json["error"] = most(&PgsResult::error)->error;
    report.json["scaled_error"] = most(&PgsResult::scaled_error)->scaled_error;
    report.json["colours"] = most(&PgsResult::colours)->colours;
    report.json["precision"] =
        std::ranges::all_of(results_, &PgsResult::in_doubles) ? "double" : "single";
    report.json["problems"] = problems;
    for (const auto& [name, contents] : contents_) {
      report.json["contents"][name] = contents;
      report.lines.push_back({"contents", fmt::format("{}: {}", name, contents)});
    }
    if (missed == 0) return;
    const PgsResult& failed = results_[worst];
    const std::string cause =
        failed.error <= settings_.tolerance
            ? fmt::format("some velocities are off by {:.3g} of those that needed correcting",
                          failed.velocity_error)
            : fmt::format("its error is {:.3g}", failed.error);
    report.unconverged = fmt::format(
        "{} did not converge to {:g}: {} after {}{}{}", input_.items[worst].name,
        settings_.tolerance, cause, counted(failed.sweeps, "sweep"),
        missed > 1 ? fmt::format("; {} also fell short", counted(missed - 1, "other problem")) : "",
        failed.in_doubles ? "" : "; single precision stalls between 1e-7 and 1e-4");
  }

 private:
  struct OwnFile {
    Path path;
    std::size_t index;
    SolutionWriter writer;
  };

  Writer open(const Output& output) {
    const SolutionWriter chosen(output.path, input_.items);
    note_output(output.path, chosen);
    return [this, chosen](OutputFile& file, Scheduler& /*scheduler*/) {
      chosen.write(file, results_, settings_.tolerance);
    };
  }

  std::vector<Path> open_each(const Output& output) {
    std::map<Path, std::size_t> owners;
    std::vector<Path> paths;
    for (std::size_t i = 0; i < input_.items.size(); ++i) {
      const SolutionWriter chosen(output.path, {&input_.items[i], 1});
      std::string name = output.path.filename().string();
      name.replace(name.find("%s"), 2, format_stem(input_.items[i].name));
      paths.push_back(output.path.parent_path() / name);
      if (const auto [owner, is_new] = owners.emplace(paths.back(), i); !is_new) {
        fail("{} and {} would both be written to {}", input_.items[owner->second].name,
             input_.items[i].name, paths.back().string());
      }
      if (i == 0) note_output(output.path, chosen);
      own_files_.push_back({paths.back(), i, chosen});
    }
    return paths;
  }

  void note_output(const Path& path, const SolutionWriter& chosen) {
    contents_[path.string()] = chosen.contents();
    if (!chosen.writes_impulses_alone() || !suggests_velocities(path)) return;
    fail<UsageError>(
        "{}: the name suggests velocities, but the file would hold the impulses; call it "
        "NAME.v.npy for the bodies' velocities, NAME.u.npy for the rows', or NAME.r.npy",
        path.string());
  }

  std::string summary(std::size_t i) const {
    const PgsResult& result = results_[i];
    const bool cones = input_.items[i].posed.problem.has_cones();
    return fmt::format("{}: error {:.3g}{} after {} of {}", input_.items[i].name, result.error,
                       cones ? fmt::format(" ({:.3g} scaled)", result.scaled_error) : "",
                       counted(result.sweeps, "sweep"), counted(result.colours, "colour"));
  }

  Observer& observer_;
  const ConstraintsValue& input_;
  PgsSettings settings_;
  std::vector<double> starts_;
  std::vector<OwnFile> own_files_;
  std::map<std::string, std::string> contents_;  // of each output, by its name
  std::vector<PgsResult> results_;
};

}  // namespace

PgsSettings read_pgs_settings(const Options& options, Observer& observer) {
  return {options.real("tolerance"),
          static_cast<std::size_t>(options.integer("sweeps")),
          options.given("relaxation") ? std::optional(options.real("relaxation")) : std::nullopt,
          options.flag("momentum"),
          static_cast<PgsSettings::Precision>(options.choice("precision")),
          &observer};
}

StageType pgs_stage() {
  StageType type{
      {"pgs",
       "Finds the impulses by projected Gauss-Seidel, a colour of rows at a time.",
       {ConstraintsValue::kName},
       ConstraintsValue::kName,
       ".hdf5, .npy or .png",
       {
           {"tolerance", Type::real, "1e-8",
            "Stops at this error, relative to the velocities that need correcting.", 0, 1},
           {"sweeps", Type::integer, "100000", "The cap on sweeps; 0 only measures the start.", 0,
            limits::kSweeps},
           {"relaxation", Type::real, "",
            "The share of each step taken. By default 1.3 for rows and 1 for cones, and less is "
            "tried when the error stalls.",
            0.001, 1.999},
           {"momentum", Type::flag, "1",
            "0 gives plain sweeps, with no extrapolation at the checks. Single precision has "
            "none."},
           {.key = "precision",
            .type = Type::choice,
            .fallback = "auto",
            .help = "auto is double where the device has it.",
            .choices = {"auto", "double", "single"}},
           {"warm_start", Type::files, "",
            "Impulses to start from: a solved .hdf5 or a .npy for each problem, or one .npy for "
            "all. The word guess takes each FCLib file's own first guess."},
       }},
      make_stage<PgsStage>};
  type.runs_alone = true;
  return type;
}

}  // namespace darkfield
