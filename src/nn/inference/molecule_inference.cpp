// Running a model on molecules. A prediction is the mean over the model's turns.
#include <mutex>
#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/folder.hpp"
#include "io/models/sample_table.hpp"
#include "io/npy.hpp"
#include "io/text/table_row.hpp"
#include "job/report.hpp"
#include "nn/inference/inference.hpp"

namespace darkfield {
namespace {

// Formats without charges count too, so that each such file is refused by name.
bool holds_molecule(const Path& path) {
  return is_molecule_sample(path) || is_among(format_extension(path), ".sdf .mol .pdb");
}

std::vector<Path> molecule_files(std::vector<Path> inputs) {
  std::vector<Path> files;
  std::error_code error;
  for (Path& input : inputs) {
    if (is_sample_table(input) || format_extension(input) == ".txt") {
      for (SampleRow& row : read_sample_table(input)) files.push_back(std::move(row.file));
    } else if (std::filesystem::is_directory(input, error)) {
      const std::vector<Path> found = files_under(input, holds_molecule);
      // A folder often has each molecule in several formats.
      std::set<Path> charged;
      for (const Path& file : found) {
        if (is_molecule_sample(file)) charged.insert(file.parent_path() / format_stem(file));
      }
      if (charged.empty()) fail("{}: the folder has no .mol2, .pqr or .pdbqt file", input.string());
      std::ranges::copy_if(found, std::back_inserter(files), [&](const Path& file) {
        return is_molecule_sample(file) ||
               !charged.contains(file.parent_path() / format_stem(file));
      });
    } else {
      files.push_back(std::move(input));
    }
  }
  return files;
}

class MoleculeInference final : public Layer, Task {
 public:
  MoleculeInference(const Options& net, const Model& model, const Tensor& last, Profile& profile,
                    Observer& observer)
      : model_(model),
        input_(model.molecules.value()),
        last_(last),
        profile_(profile),
        observer_(observer),
        molecules_(input_, net.flag("whole_molecules"), observer),
        plan_(plan_tensors(model.graph(), model_outputs(model, last))) {
    std::vector<Path> inputs = net.files("input");
    inputs.insert(inputs.end(), input_.files.begin(), input_.files.end());
    files_ = molecule_files(std::move(inputs));
    for (const Path& file : files_) {
      try {
        molecules_.add(file, true);
      } catch (const Error& error) {
        if (files_.size() == 1) throw;
        observer.warn(error.what());
        unread_.push_back({{"file", file.string()}, {"error", error.what()}});
      }
    }
    for (const auto& [origin, message] : molecules_.rejected()) {
      observer.warn(message);
      unread_.push_back({{"file", origin.file},
                         {"index", origin.index.value_or(0)},
                         {"name", origin.name},
                         {"error", message}});
    }
    molecules_.warn_of_misfits();
  }

  Value value() const override { return &last_; }
  std::vector<Path> listed_inputs() const override { return files_; }

  Footprint footprint(const BackendInfo& backend) const override {
    Footprint footprint = model_footprint(model_, plan_, backend, units());
    footprint.shape = counted(molecules_.size(), "molecule");
    footprint.bytes += static_cast<double>(sizeof(float) * molecules_.size() * size());
    return footprint;
  }

  Writer writer(const Output& output) override {
    const std::string extension = format_extension(output.path);
    if (output.deviation || output.each_frame) return {};
    if (extension == ".npy")
      return [this](OutputFile& file, Scheduler& /*scheduler*/) {
        write_samples(file, last_.shape, results_);
      };
    if (!is_vector()) return {};
    if (extension == ".csv")
      return [this](OutputFile& file, Scheduler& /*scheduler*/) { file.write(csv()); };
    if (extension != ".json") return {};
    return [this](OutputFile& file, Scheduler& /*scheduler*/) {
      file.write(json_line(Json{{"molecules", molecules_json()}}));
    };
  }

  void prepare() override {
    require_weights(model_);
    if (files_.empty())
      fail<UsageError>("this network needs molecules: name their files, a folder or a CSV");
    results_.assign(molecules_.size() * size(), 0);
  }

  void forward(std::size_t /*frame*/, Scheduler& scheduler) override { scheduler.run(*this); }

  void report(Report& report) const override {
    report.json["molecules"] = molecules_json();
    report.lines.push_back({"molecules", readable_count(molecules_.size())});
    report.lines.push_back({"output", readable_shape(last_.shape)});
    if (!unread_.empty())
      report.shortfall = fmt::format("{} of {} got no prediction", unread_.size(),
                                     counted(unread_.size() + molecules_.size(), "molecule"));
    if (!is_vector()) return;
    report.table = [this] {
      std::string text;
      for (std::size_t i = 0; i < molecules_.size(); ++i) {
        text += printable(molecules_.origin(i).text());
        for (const float value : result(i)) text += fmt::format("  {:.4f}", value);
        text +=
            (molecules_.origin(i).index ? "  " + printable(molecules_.origin(i).name) : "") + '\n';
      }
      return text;
    };
  }

 private:
  // A unit is one turn of one molecule.
  class TurnWorker final : public Worker {
   public:
    TurnWorker(MoleculeInference& task, Backend& backend)
        : task_(task),
          settings_(task.model_.settings(task.plan_, backend.info(), task.units())),
          program_(backend, task.plan_, settings_, task.observer_) {}

    std::size_t piece(Range remaining) override {
      return std::min(remaining.count, settings_.batch);
    }

    void run(Range piece, const Tick& /*tick*/) override {
      const std::size_t turns = task_.input_.turns, size = task_.size();
      batch_.molecules.clear();
      for (std::size_t unit = piece.first; unit < piece.first + piece.count; ++unit)
        batch_.molecules.add(task_.molecules_[unit / turns],
                             task_.input_.for_prediction(unit % turns));
      program_.set_input(batch_);
      std::unique_lock lock(task_.mutex_, std::defer_lock);
      if (task_.profile_.detailed()) lock.lock();
      program_.run(piece.count, task_.profile_);
      std::vector<float> outputs(piece.count * size), one(size);
      program_.output(0).download(outputs);
      if (!lock) lock.lock();
      for (std::size_t i = 0; i < piece.count; ++i) {
        transpose({&outputs[i * size], size}, task_.last_.shape.cells(), one);
        float* mean = &task_.results_[(piece.first + i) / turns * size];
        for (std::size_t k = 0; k < size; ++k) mean[k] += one[k] / static_cast<float>(turns);
      }
    }

   private:
    MoleculeInference& task_;
    ProgramSettings settings_;
    TensorProgram program_;
    InputBatch batch_;
  };

  std::size_t units() const override { return molecules_.size() * input_.turns; }
  std::string_view activity() const override { return "molecules"; }
  bool can_be_shared() const override { return true; }
  std::size_t grain() const override { return input_.turns; }
  void exchange(Ranks& ranks, int owner, Range share) override {
    ranks.broadcast(owner, std::span(results_).subspan(share.first / grain() * size(),
                                                       share.count / grain() * size()));
  }
  std::unique_ptr<Worker> bind(Backend& backend) override {
    return std::make_unique<TurnWorker>(*this, backend);
  }

  std::size_t size() const { return last_.shape.sample_size(); }
  bool is_vector() const { return last_.shape.cells() == 1; }
  std::span<const float> result(std::size_t index) const {
    return {&results_[index * size()], size()};
  }

  Json molecules_json() const {
    Json list = Json::array();
    for (std::size_t i = 0; i < molecules_.size(); ++i) {
      const auto& [file, index, name] = molecules_.origin(i);
      list.push_back({{"file", file}});
      if (index) list.back().update({{"index", *index}, {"name", name}});
      if (is_vector())
        list.back()["prediction"] = size() == 1 ? Json(result(i)[0]) : Json(result(i));
    }
    for (const Json& entry : unread_) list.push_back(entry);
    return list;
  }

  std::string csv() const {
    std::string text = "file";
    for (std::size_t k = 0; k < size(); ++k)
      text += size() == 1 ? ",prediction" : fmt::format(",prediction_{}", k);
    text += ",index,name";
    for (std::size_t i = 0; i < molecules_.size(); ++i) {
      const auto& [file, index, name] = molecules_.origin(i);
      text += '\n' + csv_cell(file);
      for (const float value : result(i)) text += fmt::format(",{}", value);
      text += fmt::format(",{},{}", index.value_or(0), csv_cell(name));
    }
    return text + '\n';
  }

  const Model& model_;
  const MoleculeInput& input_;
  const Tensor& last_;
  Profile& profile_;
  Observer& observer_;
  std::vector<Path> files_;
  MoleculeSet molecules_;
  std::vector<Json> unread_;
  TensorPlan plan_;
  std::vector<float> results_;
  std::mutex mutex_;  // for the results and the profile
};

}  // namespace

std::unique_ptr<Layer> make_molecule_inference(const Options& net, const Model& model,
                                               const Tensor& last, Profile& profile,
                                               Observer& observer) {
  return std::make_unique<MoleculeInference>(net, model, last, profile, observer);
}

}  // namespace darkfield
