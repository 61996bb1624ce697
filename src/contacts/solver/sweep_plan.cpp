#include "contacts/solver/sweep_plan.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"

namespace darkfield {
namespace {

// Bins the islands into domains, and returns each one's domain. Domain 0 is the shared one.
std::vector<std::uint32_t> gather_islands(const Colouring& colouring, const SweepShape& shape) {
  // Each colour ends in a pack that is partly padding, so a domain wants several packs a colour.
  constexpr std::size_t kPacksPerColour = 4;
  struct Size {
    std::size_t rows = 0, bundles = 0, colours = 0;
  };
  std::vector<Size> sizes(colouring.islands);
  for (const Bundle& bundle : colouring.bundles) {
    Size& size = sizes[bundle.island];
    size = {size.rows + bundle.count, size.bundles + 1,
            std::max<std::size_t>(size.colours, bundle.colour + 1)};
  }
  std::vector<std::uint32_t> domains(sizes.size());
  std::uint32_t open = 1;
  Size held;
  for (std::size_t island = 0; island < sizes.size(); ++island) {
    const Size& size = sizes[island];
    if (size.rows > shape.shared_rows) continue;
    domains[island] = open;
    held = {held.rows + size.rows, held.bundles + size.bundles,
            std::max(held.colours, size.colours)};
    if (held.rows >= shape.domain_rows &&
        held.bundles >= kPacksPerColour * shape.lanes * held.colours) {
      ++open;
      held = {};
    }
  }
  return domains;
}

std::uint32_t index_of(std::size_t count) {
  if (count > INT32_MAX) fail("these problems are too large to solve in one batch");
  return static_cast<std::uint32_t>(count);
}

// Appends one problem to a plan.
class Planner {
 public:
  Planner(SweepPlan& plan, const ConstraintProblem& problem, const SweepShape& shape)
      : plan_(plan),
        problem_(problem),
        index_(index_of(plan.members.size())),
        colouring_(colour_rows(problem)),
        domain_of_(gather_islands(colouring_, shape)),
        placed_parts_(colouring_.parts.size(), kWorld),
        slots_(problem.size()) {}

  void run() {
    const auto key = [&](const Bundle& bundle) {
      return std::tuple(domain_of_[bundle.island], bundle.colour, kBundleRows - bundle.count);
    };
    std::ranges::stable_sort(colouring_.bundles, {}, key);
    std::ranges::stable_sort(colouring_.hubs, {},
                             [&](const Hub& hub) { return domain_of_[hub.island]; });
    const std::size_t first_part = plan_.parts.size(), first_block = plan_.columns.size();
    const std::size_t first_slot = plan_.rows.size();
    for (std::span<const Bundle> rest = colouring_.bundles; !rest.empty();) {
      const std::uint32_t domain = domain_of_[rest[0].island];
      add_domain(domain,
                 take_while(rest, [&](const Bundle& b) { return domain_of_[b.island] == domain; }));
    }
    for (std::uint32_t& column : std::span(plan_.columns).subspan(first_block)) {
      column = slots_[std::size_t{3} * column];
    }
    plan_.members.push_back({&problem_,
                             std::move(slots_),
                             colouring_.colours,
                             {first_slot, plan_.rows.size() - first_slot},
                             {first_part, plan_.parts.size() - first_part}});
  }

 private:
  template <class Test>
  static std::span<const Bundle> take_while(std::span<const Bundle>& rest, const Test& test) {
    const auto taken = rest.first(std::ranges::find_if_not(rest, test) - rest.begin());
    rest = rest.subspan(taken.size());
    return taken;
  }

  // Parts lie in order of first use, which keeps each domain's together.
  std::int32_t place(std::int32_t part) {
    if (part == kWorld) return kWorld;
    if (placed_parts_[part] == kWorld) {
      placed_parts_[part] = index_of(plan_.parts.size());
      plan_.parts.push_back(colouring_.parts[part]);
    }
    return placed_parts_[part];
  }

  void add_domain(std::uint32_t number, std::span<const Bundle> bundles) {
    const std::uint32_t first_stage = index_of(plan_.stages.size());
    const std::uint32_t first_pack = index_of(plan_.packs.size());
    const std::uint32_t first_hub = index_of(plan_.hubs.size());
    const std::size_t work_before = plan_.rows.size() + plan_.columns.size();
    for (; next_hub_ < colouring_.hubs.size(); ++next_hub_) {
      const Hub& hub = colouring_.hubs[next_hub_];
      if (domain_of_[hub.island] != number) break;
      plan_.hubs.push_back({index_of(plan_.parts.size()), hub.parts});
      for (std::uint32_t k = 0; k < hub.parts; ++k) place(hub.first_part + k);
    }
    while (!bundles.empty()) {
      const std::uint32_t colour = bundles[0].colour, first = index_of(plan_.packs.size());
      const auto alike = take_while(bundles, [&](const Bundle& b) { return b.colour == colour; });
      for (std::size_t at = 0; at < alike.size(); at += plan_.lanes) {
        add_pack(alike.subspan(at, std::min(plan_.lanes, alike.size() - at)));
      }
      plan_.stages.push_back(
          {SweepStage::Kind::packs, first, index_of(plan_.packs.size()) - first});
    }
    if (const std::uint32_t hubs = index_of(plan_.hubs.size()) - first_hub; hubs > 0) {
      plan_.stages.push_back({SweepStage::Kind::sum_parts, first_hub, hubs});
      plan_.stages.push_back({SweepStage::Kind::set_parts, first_hub, hubs});
    }
    (number == 0 ? plan_.shared : plan_.small)
        .push_back({index_, first_stage, index_of(plan_.stages.size()) - first_stage, first_pack,
                    index_of(plan_.packs.size()) - first_pack});
    if (number == 0) return;
    plan_.longest_small =
        std::max(plan_.longest_small, plan_.rows.size() + plan_.columns.size() - work_before);
  }

  // The first bundle is the longest.
  void add_pack(std::span<const Bundle> bundles) {
    const std::size_t lanes = plan_.lanes, first_slot = plan_.rows.size();
    Pack pack{index_of(first_slot / lanes),
              bundles[0].count,
              index_of(plan_.terms),
              index_,
              problem_.form,
              0};
    plan_.terms += pack.steps * terms_per_row(problem_.form);
    plan_.rows.resize(index_of(first_slot + pack.steps * lanes), kNoRow);
    for (std::size_t lane = 0; lane < bundles.size(); ++lane) {
      const Bundle& bundle = bundles[lane];
      std::int32_t last_plain = kNoRow;
      for (std::size_t step = 0; step < bundle.count; ++step) {
        const std::uint32_t row = colouring_.rows[bundle.first + step];
        slots_[row] = first_slot + step * lanes + lane;
        plan_.rows[slots_[row]] = row;
        if (problem_.has_cones()) continue;
        const std::int32_t normal = problem_.rows[row].normal;
        if (normal == kNoRow) last_plain = row;
        if (normal != kNoRow && normal != last_plain) pack.looks_up_normals = 1;
      }
      plan_.links.push_back(problem_.has_matrix()
                                ? add_blocks(bundle.first / 3)
                                : std::array{place(bundle.part[0]), place(bundle.part[1])});
    }
    plan_.packs.push_back(pack);
    plan_.links.resize(plan_.packs.size() * lanes, {kWorld, kWorld});
  }

  std::array<std::int32_t, 2> add_blocks(std::size_t contact) {
    const BlockMatrix& w = problem_.w;
    const std::int32_t first = index_of(plan_.columns.size());
    plan_.columns.insert(plan_.columns.end(), w.columns.data() + w.starts[contact],
                         w.columns.data() + w.starts[contact + 1]);
    return {first, static_cast<std::int32_t>(index_of(plan_.columns.size()))};
  }

  SweepPlan& plan_;
  const ConstraintProblem& problem_;
  std::uint32_t index_;
  Colouring colouring_;
  std::vector<std::uint32_t> domain_of_;
  std::vector<std::int32_t> placed_parts_;
  std::vector<std::uint32_t> slots_;
  std::size_t next_hub_ = 0;
};

}  // namespace

SweepPlan::SweepPlan(ProblemBatch batch, const SweepShape& shape) : lanes(shape.lanes) {
  for (const ConstraintProblem* problem : batch) Planner(*this, *problem, shape).run();
  for (const Pack& pack : packs) {
    if (pack.looks_up_normals == 0) continue;
    normals.resize(rows.size());
    const Member& member = members[pack.problem];
    for (std::size_t k = 0; k < pack.steps * lanes; ++k) {
      const std::size_t slot = pack.first_step * lanes + k;
      const std::int32_t row = rows[slot];
      const std::int32_t normal = row == kNoRow ? kNoRow : member.problem->rows[row].normal;
      normals[slot] = normal == kNoRow ? slot : member.slots[normal];
    }
  }
}

}  // namespace darkfield
