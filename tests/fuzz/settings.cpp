// Cfgs, as far as the plan of their layers, and the small languages of the command line.
#include <cstdlib>

#include "app/domains.hpp"
#include "app/load_job.hpp"
#include "base/text.hpp"
#include "device/gpu_index.hpp"
#include "fuzz/target.hpp"
#include "io/molecules/readers.hpp"
#include "job/output.hpp"
#include "job/resolved_cfg.hpp"
#include "molecule/selection.hpp"

namespace darkfield::fuzz {
namespace {

constexpr std::string_view kWater =
    "ATOM 1 O HOH A 1 0 0 0 -0.8 1.5\n"
    "ATOM 2 H1 HOH A 1 0.96 0 0 0.4 1.2\n"
    "ATOM 3 H2 HOH A 1 -0.24 0.93 0 0.4 1.2\n";
constexpr std::string_view kPotential = "V x y z\n0.1 4 0 0\n-0.1 0 4 0\n0 0 0 4\n0.02 3 3 3\n";

void plan(const std::string& job, const std::vector<std::string>& arguments, Purpose purpose) {
  static const RuntimeSettings kSettings{TuningData(registry().tuning, {}, quiet), {}};
  static const std::array kInputs{as_file("a.pqr", kWater), as_file("a.esp", kPotential)};
  attempt([&] {
    Profile profile;
    Job loaded = load_job({job, arguments, {}, purpose}, quiet);
    loaded.kind->plan(loaded, {kSettings, profile, quiet})->footprint();
  });
}

// The length chooses the files and the purpose, so that any cfg is a seed.
void cfg(std::string_view bytes) {
  const std::array<std::vector<std::string>, 3> files{{{}, {"a.pqr"}, {"a.pqr", "a.esp"}}};
  plan(as_file("a.cfg", bytes), files.at(bytes.size() % 3),
       bytes.size() % 4 == 0 ? Purpose::training : Purpose::running);
  attempt([&] { differing_keys(std::string(bytes), "[net]\nbatch=1\n"); });
  attempt([] {
    LineReader reader{Path("a.cfg")};
    for (const Section& section : read_cfg(reader, {}, quiet)) {
      if (section.type == "device" || section.type == "native")
        TuningData(registry().tuning, section.entries, quiet);
    }
  });
}

void words(std::string_view bytes) {
  static const Atoms kAtoms = [] {
    LineReader reader(kWater, "water");
    return read_pqr(reader, quiet);
  }();
  const std::string word(bytes.substr(0, bytes.find_first_of({"\r\n\0", 3})));
  attempt([&] {
    for (const std::uint32_t atom : select_atoms(word, kAtoms))
      require(atom < kAtoms.size(), "a selection has atoms that exist");
  });
  attempt([&] { parse_device_request(word, {"-i"}); });
  attempt([&] {
    if (const Output output = parse_output(word); output.each_frame) frame_path(output, 12);
  });
  // Planning is comparatively slow, so only inputs like KEY=VALUE reach it.
  if (word.empty() || !is_letter(word[0]) || word.find('=') == std::string::npos) return;
  if (word.size() % 2 == 0) return plan("ions", {"a.pqr", word}, Purpose::running);
  plan("resp", {"a.pqr", "a.esp", word}, Purpose::training);
}

// The value of bond=, with its arrow or its order of atoms.
void bond(std::string_view bytes) {
  const std::string text(bytes.substr(0, bytes.find_first_of({"\r\n\0", 3})));
  plan("probe", {"a.pqr", "bond=" + text}, Purpose::running);
}

const Register setting_targets({{"cfg", cfg}, {"words", words}, {"bond", bond}});

}  // namespace
}  // namespace darkfield::fuzz
