#include "field/apbs/deck_kind.hpp"

#include "field/apbs/deck.hpp"
#include "field/apbs/deck_run.hpp"
#include "io/maps/map_files.hpp"
#include "job/loading.hpp"

namespace darkfield::apbs {
namespace {

SectionType deck_section() {
  using Type = Option::Type;
  constexpr double kFinestGiven = 0.01, kMostIterations = 1e6;
  SectionType type{
      .name = "apbs",
      .summary = "Runs an APBS input deck, as 'darkfield run apbs.in' does.",
      .inputs = {},
      .output = "the deck's maps and energies",
      .writes = kMapExtensions,
      .options = {{"file", Type::file, "", "The deck."},
                  {"spacing", Type::real, "",
                   "The solver's spacing in Å. By default it follows the deck's finest grid. Maps "
                   "keep the deck's grids.",
                   kFinestGiven, kCoarsestPbSpacing},
                  {"max_iterations", Type::integer, "200",
                   "Of conjugate gradients, in each linear solve.", 1, kMostIterations}}};
  add_common_keys(type);
  return type;
}

class DeckKind final : public JobKind {
 public:
  std::string_view noun() const override { return "an APBS deck"; }
  std::vector<const SectionType*> sections() const override { return {&type_}; }
  const OptionTable& net_options(Purpose /*purpose*/) const override { return net_; }

  std::vector<Section> stand_in_cfg(const JobRequest& request) const override {
    if (!is_deck(request.name)) return {};
    for (const std::string& argument : request.arguments) {
      if (is_file(argument) || argument.find('=') == std::string::npos)
        fail<UsageError>("{}: an APBS deck names its own files, and takes no others", argument);
    }
    const Place place{request.name, 1};
    return {{"net", place, {}}, {"apbs", place, {{"file", {request.name}, place, {}}}}};
  }

  bool describes(std::span<const Section> cfg) const override { return cfg[1].type == type_.name; }

  Purpose review(std::span<const Section> cfg, Purpose asked) const override {
    if (cfg.size() > 2) cfg[2].place.fail("no layer may follow [apbs]");
    if (asked == Purpose::training)
      fail<UsageError>("this job has nothing to learn; use darkfield run");
    return asked;
  }

  std::unique_ptr<Run> plan(Job& job, const RunSetup& setup) const override {
    if (const Options keys = job.layers[0].keys(); !keys.given("file"))
      keys.place().fail("[apbs] needs file=");
    return plan_deck_run(job, setup);
  }

 private:
  SectionType type_ = deck_section();
  OptionTable net_{gpu_index_option()};
};

}  // namespace

const JobKind& deck_kind() {
  static const DeckKind kind;
  return kind;
}

}  // namespace darkfield::apbs
