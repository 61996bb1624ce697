// Inference on molecules. A prediction is the mean over the model's `turns` rotations.
#include <mutex>
#include <set>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/folder.hpp"
#include "io/models/sample_table.hpp"
#include "io/text/table_row.hpp"
#include "nn/inference/inference.hpp"

namespace darkfield {
namespace {

// Formats without charges count too, so that each such file is refused by name.
bool holds_molecule(const Path& path) {
  return is_molecule_sample(path) || is_among(format_extension(path), ".sdf .mol .pdb");
}

std::vector<Path> molecule_files(std::vector<Path> inputs) {
  std::vector<Path> files;
  for (Path& input : inputs) {
    if (is_sample_table(input) || format_extension(input) == ".txt") {
      for (SampleRow& row : read_sample_table(input)) files.push_back(std::move(row.file));
    } else if (is_folder(input)) {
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

class MoleculeInference final : public Inference {
 public:
  MoleculeInference(const Job& job, std::unique_ptr<Model> model, const RunSetup& setup)
      : Inference(job, std::move(model), setup),
        input_(model_.molecules.value()),
        molecules_(input_, job.net_keys().flag("whole_molecules"), observer_) {
    std::vector<Path> inputs = job.net_keys().files("input");
    inputs.insert(inputs.end(), input_.files.begin(), input_.files.end());
    files_ = molecule_files(std::move(inputs));
    for (const Path& file : files_) {
      try {
        molecules_.add(file, true);
      } catch (const Error& error) {
        if (files_.size() == 1) throw;
        observer_.warn(error.what());
        unread_.push_back({{"file", file.string()}, {"error", error.what()}});
      }
    }
    for (const auto& [origin, message] : molecules_.rejected()) {
      observer_.warn(message);
      unread_.push_back({{"file", origin.file},
                         {"index", origin.index.value_or(0)},
                         {"name", origin.name},
                         {"error", message}});
    }
    molecules_.warn_of_misfits();
    claims_.add_inputs(files_);
    results_.add(
        {".npy", always([this](OutputFile& file, Scheduler&) { write_samples(file, means_); })});
    if (is_vector()) {
      results_.add({".csv", always([this](OutputFile& file, Scheduler&) { file.write(csv()); })});
      results_.add({".json", always([this](OutputFile& file, Scheduler&) {
                      file.write(json_line(Json{{"molecules", molecules_json()}}));
                    })});
    }
    claim_outputs();
  }

 private:
  std::size_t kept_floats() const override { return molecules_.size() * size(); }

  void prepare() override {
    require_weights(model_);
    if (files_.empty())
      fail<UsageError>("this network needs molecules: name their files, a folder or a CSV");
    means_.assign(kept_floats(), 0);
  }

  void report_results(Report& report) const override {
    report.json["molecules"] = molecules_json();
    report.lines.push_back({"molecules", readable_count(molecules_.size())});
    report.lines.push_back({"output", readable_shape(last_.shape)});
    report_precision(report, model_.precision(), precisions_);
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

  // A unit of work is one rotation of one molecule.
  std::function<void()> load(Range piece, Predictor& predictor) override {
    const std::size_t turns = input_.turns;
    batch_.molecules.clear();
    for (std::size_t unit = piece.first; unit < piece.first + piece.count; ++unit)
      batch_.molecules.add(molecules_[unit / turns], input_.for_prediction(unit % turns));
    predictor.set_input(batch_);
    return [this, piece, turns, &predictor] {
      const std::lock_guard lock(means_mutex_);
      std::vector<float> one(size());
      for (std::size_t i = 0; i < piece.count; ++i) {
        predictor.copy_output(i, one);
        float* mean = &means_[(piece.first + i) / turns * size()];
        for (std::size_t k = 0; k < one.size(); ++k) mean[k] += one[k] / static_cast<float>(turns);
      }
    };
  }

  std::size_t units() const override { return molecules_.size() * input_.turns; }
  std::string_view activity() const override { return "molecules"; }
  std::size_t grain() const override { return input_.turns; }
  void exchange(Ranks& ranks, int owner, Range share) override {
    ranks.broadcast(owner, std::span(means_).subspan(share.first / grain() * size(),
                                                     share.count / grain() * size()));
  }

  std::size_t size() const { return last_.shape.sample_size(); }
  bool is_vector() const { return last_.shape.cells() == 1; }
  std::span<const float> result(std::size_t index) const {
    return {&means_[index * size()], size()};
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

  const MoleculeInput& input_;
  std::vector<Path> files_;
  MoleculeSet molecules_;
  std::vector<Json> unread_;
  InputBatch batch_;
  std::vector<float> means_;
  std::mutex means_mutex_;
};

}  // namespace

std::unique_ptr<Run> make_molecule_inference(const Job& job, std::unique_ptr<Model> model,
                                             const RunSetup& setup) {
  return std::make_unique<MoleculeInference>(job, std::move(model), setup);
}

}  // namespace darkfield
