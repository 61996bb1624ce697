// [profile]: the potential along one axis of a cell, averaged over the other two and over frames.
#include <algorithm>
#include <cmath>

#include "base/readable.hpp"
#include "field/coulomb/coulomb_options.hpp"
#include "field/field.hpp"
#include "field/profile/plane_means.hpp"
#include "field/profile/profile_centre.hpp"
#include "field/profile/profile_curves.hpp"
#include "job/accumulators.hpp"

namespace darkfield {
namespace {

int profile_axis(const Options& options, const AtomsValue& source) {
  const auto axis = static_cast<int>(options.choice("axis"));
  if (source.boundary == Boundary::slab && axis != 2)
    options.place("axis").fail(
        "a slab's profile is along z; for another axis, use boundary=periodic");
  return axis;
}

class ProfileStage final : public Stage {
 public:
  explicit ProfileStage(const StageSetup& setup)
      : source_(setup.input<AtomsValue>()),
        axis_(profile_axis(setup.options, source_)),
        waters_(follow_if_any(source_, "water")),
        centre_(setup.options, source_, Heights(source_, axis_), waters_, setup.observer),
        blocks_(std::min<std::size_t>(setup.options.integer("blocks"), source_.frames)) {
    const PotentialUnit& unit = kPotentialUnits.at(setup.options.choice("units"));
    scale_ = coulomb_constant(unit, setup.options.real("temperature")) /
             setup.options.real("dielectric");
    refuse_double_screening(setup.options, "dielectric", source_);
    curves_.title = source_.title;
    curves_.units = unit.name;
    plan_planes(setup.options);
    const auto add = [&](std::string_view extension, const auto& write) {
      const auto open = [this, write](const Output& /*output*/) -> Writer {
        written_ = true;
        return [write](OutputFile& file, Scheduler& /*scheduler*/) { write(file); };
      };
      setup.results.add({extension, open});
    };
    add(".csv", [this](OutputFile& file) { file.write(curves_.csv()); });
    add(".txt", [this](OutputFile& file) { file.write(curves_.table()); });
    add(".png", [this](OutputFile& file) { curves_.plot(file); });
    setup.accumulators.insert(setup.accumulators.end(),
                              {&potentials_, &densities_, &water_counts_, &length_});
  }

  std::any value() const override { return &curves_; }

  Footprint footprint(const BackendInfo& /*backend*/) const override {
    const std::size_t values = planes_.count * (2 * planes_.refinement() + blocks_ + 6);
    return {counted(planes_.count, "plane"),
            static_cast<double>((source_.atoms.size() + values) * sizeof(double))};
  }

  void prepare() override {
    for (auto* values : {&curves_.positions, &curves_.potentials, &curves_.densities,
                         &densities_.values, &water_counts_.values})
      values->resize(planes_.count);
    potentials_.values.resize(blocks_ * planes_.count);
  }

  void forward(std::size_t frame, Scheduler& /*scheduler*/) override {
    const Heights heights(source_, axis_);
    const double centre = centre_.height(heights);
    if (planes_.periodic) planes_.length = heights.length;
    check_smearing();
    planes_.area = source_.cell.value().volume() / heights.length;
    heights_.resize(source_.atoms.size());
    for (std::size_t i = 0; i < heights_.size(); ++i)
      heights_[i] = heights(source_.atoms.positions[i]) - centre;
    plane_means(planes_, heights_, source_.atoms.charges, curves_.potentials, curves_.densities);
    place_planes();

    const std::span<double> sums = block(frame * blocks_ / source_.frames);
    for (std::size_t i = 0; i < planes_.count; ++i) {
      sums[i] += curves_.potentials[i] *= scale_;
      densities_.values[i] += curves_.densities[i];
    }
    length_.value += planes_.length;
    if (waters_ != nullptr) count_waters(heights, centre);
  }

  void finish() override {
    const auto frames = static_cast<double>(source_.frames);
    planes_.length = length_.value / frames;
    place_planes();
    for (std::size_t i = 0; i < planes_.count; ++i) {
      const Estimate found = estimate([&](std::span<const double> sums) { return sums[i]; });
      curves_.potentials[i] = found.mean;
      if (blocks_ > 1) curves_.errors.push_back(found.error);
      curves_.densities[i] = densities_.values[i] / frames;
    }
    std::vector<std::size_t> reference = bulk_water();
    const bool has_water = !reference.empty();
    if (!has_water) reference = {0};
    reference_name_ = has_water          ? "the water"
                      : planes_.periodic ? "the point half a cell away"
                                         : "the lower end";
    centre_potential_ = estimate([&](std::span<const double> sums) {
      double level = 0;
      for (const std::size_t i : reference) level += sums[i];
      return sums[planes_.count / 2] - level / static_cast<double>(reference.size());
    });
  }

  void describe(Report& report) const override {
    report.json["units"] = curves_.units;
    report.lines.push_back({"profile", fmt::format("{} along {}, {:.4g} Å apart, smeared by {:g} Å",
                                                   counted(planes_.count, "plane"), "xyz"[axis_],
                                                   planes_.step(), planes_.smearing)});
    report.lines.push_back({"origin", centre_.text()});
    if (planes_.periodic) describe_background(source_, report);
  }

  void report(Report& report) const override {
    Json& json = report.json["profile"];
    json = {{"positions", curves_.positions},
            {"potentials", curves_.potentials},
            {"charge_densities", curves_.densities},
            {"centre", centre_potential_.mean}};
    std::string error, blocks;
    if (blocks_ > 1) {
      json.update({{"errors", curves_.errors},
                   {"centre_error", centre_potential_.error},
                   {"blocks", blocks_}});
      error = fmt::format(" ± {:.2g}", centre_potential_.error);
      blocks = fmt::format(" (standard error of {} blocks)", blocks_);
    }
    report.lines.push_back(
        {"centre",
         fmt::format("{:.4g}{} {} {} {}{}", std::abs(centre_potential_.mean), error, curves_.units,
                     centre_potential_.mean < 0 ? "below" : "above", reference_name_, blocks),
         true});
    if (!written_) report.table = [this] { return curves_.table(); };
  }

 private:
  struct Estimate {
    double mean = 0, error = 0;
  };

  // A slab's planes stay where they are, and reach past the first frame's atoms.
  void plan_planes(const Options& options) {
    constexpr double kMostPlanes = 1e5, kWidthsBeyond = 5;
    const Heights heights(source_, axis_);
    planes_ = {0, heights.length, 0, options.real("smearing"),
               source_.boundary == Boundary::periodic};
    if (!planes_.periodic) {
      const double centre = centre_.height(heights);
      for (const Vec3& position : source_.atoms.positions) {
        const double reach =
            std::abs(heights(position) - centre) + kWidthsBeyond * planes_.smearing;
        planes_.length = std::max(planes_.length, 2 * reach);
      }
    }
    const double count = 2 * std::ceil(planes_.length / (2 * options.real("spacing")) - 1e-6);
    if (count > kMostPlanes) {
      options.place("spacing").fail(
          "a profile of {:.4g} Å would have over 100,000 planes; raise spacing", planes_.length);
    }
    planes_.count = static_cast<std::size_t>(std::max(count, 2.0));
    check_smearing();
  }

  void check_smearing() const {
    constexpr double kMostNodes = 1e7;
    if (static_cast<double>(planes_.count) * static_cast<double>(planes_.refinement()) <=
        kMostNodes)
      return;
    fail("{}: smearing={:g} is too small for frame {}, which is {:.4g} Å across", source_.title,
         planes_.smearing, source_.file_frame, planes_.length);
  }

  void place_planes() {
    for (std::size_t i = 0; i < planes_.count; ++i)
      curves_.positions[i] =
          (static_cast<double>(i) - static_cast<double>(planes_.count) / 2) * planes_.step();
  }

  std::span<double> block(std::size_t index) {
    return std::span(potentials_.values).subspan(index * planes_.count, planes_.count);
  }

  // Of a linear function of the potentials: its mean, and the standard error from its blocks'
  // means.
  template <class Measure>
  Estimate estimate(const Measure& measure) {
    const std::size_t frames = source_.frames;
    Estimate found;
    for (std::size_t b = 0; b < blocks_; ++b)
      found.mean += measure(block(b)) / static_cast<double>(frames);
    for (std::size_t b = 0; blocks_ > 1 && b < blocks_; ++b) {
      const auto size =
          static_cast<double>(ceil_div((b + 1) * frames, blocks_) - ceil_div(b * frames, blocks_));
      found.error += size * std::pow(measure(block(b)) / size - found.mean, 2) /
                     static_cast<double>(frames * (blocks_ - 1));
    }
    found.error = std::sqrt(found.error);
    return found;
  }

  void count_waters(const Heights& heights, double centre) {
    const auto count = static_cast<double>(planes_.count), per_length = 1 / planes_.step();
    for (const Vec3& position : waters_->positions) {
      double at = std::floor((heights(position) - centre) * per_length + count / 2 + 0.5);
      if (planes_.periodic) at -= count * std::floor(at / count);
      if (at >= 0 && at < count) ++water_counts_.values[static_cast<std::size_t>(at)];
    }
  }

  // The planes round which the water is nearly at its densest, less their edges if it is deep.
  std::vector<std::size_t> bulk_water() const {
    constexpr double kReach = 5, kNearly = 0.95;
    const std::size_t count = planes_.count;
    const std::size_t reach =
        std::min(static_cast<std::size_t>(kReach / planes_.step()), count / 4);
    std::vector<double> smooth(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j <= 2 * reach; ++j)
        smooth[i] += water_counts_.values[(count + i + j - reach) % count];
    }
    const double least = kNearly * std::ranges::max(smooth);
    std::vector<std::size_t> bulk;
    for (std::size_t i = 0; i < count; ++i) {
      if (smooth[i] > least) bulk.push_back(i);
    }
    std::vector<std::size_t> deep = bulk;
    std::erase_if(deep, [&](std::size_t i) {
      return std::min(smooth[(i + reach) % count], smooth[(count + i - reach) % count]) <= least;
    });
    return deep.empty() ? bulk : deep;
  }

  const AtomsValue& source_;
  int axis_;
  const FollowedAtoms* waters_;
  ProfileCentre centre_;
  std::size_t blocks_;
  double scale_;
  Planes planes_{};
  std::vector<double> heights_;
  ProfileCurves curves_;  // of the present frame, and at the end their mean
  bool written_ = false;

  Totals potentials_;  // for each block of consecutive frames
  Totals densities_, water_counts_;
  Total length_;

  std::string_view reference_name_;
  Estimate centre_potential_;  // relative to that
};

}  // namespace

StageType profile_stage() {
  using Type = Option::Type;
  OptionTable options{
      {.key = "axis",
       .type = Type::choice,
       .fallback = "z",
       .help = "z is the normal of the face that the cell's edges a and b span, and so on.",
       .choices = {"x", "y", "z"}},
      {"spacing", Type::real, "0.25", "In Å: the most between planes, in the first frame.", 0.01,
       1e3},
      {"smearing", Type::real, "1", "In Å: the standard deviation of each Gaussian charge.", 0.01,
       100},
      {"centre", Type::text, "",
       "The atoms that each frame is centred on, or none for the cell's middle. By default the "
       "lipids, if there are any."},
      {"blocks", Type::integer, "5",
       "The standard error is from this many runs of consecutive frames.", 2, 1000},
      {.key = "boundary",
       .type = Type::choice,
       .fallback = "auto",
       .help = "slab is open along z. auto is periodic, unless the file declares a slab.",
       .choices = {"auto", "periodic", "slab"}},
      potential_units_option(),
      dielectric_option(),
      {"temperature", Type::real, "298.15", "In K, for kT/e.", 0.01, 1e6},
  };
  StageType type{
      {"profile",
       "The potential across a membrane or an interface: its mean over planes and frames.",
       {AtomsValue::kName},
       ProfileCurves::kName,
       ".csv, .txt or .png",
       options},
      make_stage<ProfileStage>};
  type.asks = AtomsValue::kAsksPeriodic;
  return type;
}

}  // namespace darkfield
