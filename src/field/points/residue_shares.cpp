#include "field/points/residue_shares.hpp"

#include <algorithm>
#include <numeric>

#include "base/readable.hpp"
#include "base/threads.hpp"
#include "field/points/residue_rows.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {

ResidueShares::ResidueShares(const StageSetup& setup, const Field& field,
                             const ProbeColumns& columns)
    : field_(field), columns_(columns) {
  setup.accumulators.push_back(&sums_);
  const auto open = [this](const Output& output) -> Writer {
    if (output.each_frame) return nullptr;
    if (!is_wanted()) plan(output);
    return [this](OutputFile& file, Scheduler& /*scheduler*/) { write(file); };
  };
  setup.results.add({.extensions = ".csv", .open = open, .table = "residues:"});
}

void ResidueShares::plan(const Output& output) {
  constexpr std::size_t kMostProbes = 1'000;
  const AtomsValue& source = field_.source;
  ResidueRows rows = residue_rows(source, output);
  if (const std::size_t probes = field_.where.targets.count(); probes > kMostProbes) {
    fail<UsageError>(
        "{}: shares of residues are for up to {}, and there are {}; choose some with "
        "points.select= or bond=",
        output.path.string(), counted(kMostProbes, "probe"), readable_count(probes));
  }
  const std::vector<std::uint32_t> numbers = source.residues();
  order_.resize(numbers.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](std::uint32_t atom) { return numbers[atom]; });
  for (std::size_t i = 0; i < order_.size(); ++i) {
    if (i == 0 || numbers[order_[i]] != numbers[order_[i - 1]])
      residues_.push_back({i, i, rows.of_atom[order_[i]]});
    ++residues_.back().end;
  }
  names_ = std::move(rows.names);
  if (source.boundary != Boundary::open) names_.emplace_back("images,,");
}

std::span<double> ResidueShares::row(std::size_t index) {
  return std::span(sums_.values).subspan(index * columns_.size(), columns_.size());
}

void ResidueShares::add(const PotentialProblem& problem, std::span<const double> totals) {
  constexpr std::size_t kBlock = 512;  // residues
  const NearestImage nearest(problem.cell, problem.boundary);
  std::vector<Share> shares(residues_.size());
  for (std::size_t probe = 0; probe < problem.targets.count(); ++probe) {
    parallel_for(ceil_div(shares.size(), kBlock), [&](std::size_t block) {
      std::vector<Vec3> offsets;
      for (std::size_t i = block * kBlock; i < std::min(shares.size(), (block + 1) * kBlock); ++i)
        shares[i] = share_of(residues_[i], problem, probe, nearest, offsets);
    });
    for (std::size_t i = 0; i < shares.size(); ++i)
      columns_.add(probe, shares[i].potential, shares[i].electric, row(residues_[i].row));
  }
  if (problem.boundary == Boundary::open) return;
  const std::span<double> last = row(names_.size() - 1);
  for (std::size_t i = 0; i < last.size(); ++i) last[i] += totals[i];
}

ResidueShares::Share ResidueShares::share_of(const Residue& residue,
                                             const PotentialProblem& problem, std::size_t probe,
                                             const NearestImage& nearest,
                                             std::vector<Vec3>& offsets) const {
  const Atoms& atoms = problem.atoms;
  const std::span members = std::span(order_).subspan(residue.begin, residue.end - residue.begin);
  offsets.clear();
  for (const std::uint32_t atom : members)
    offsets.push_back(nearest(difference(problem.targets.points[probe], atoms.positions[atom])));
  // The residue stays whole, round its atom that is nearest to the probe.
  const Vec3 anchor = std::ranges::min(offsets, {}, [](const Vec3& a) { return dot(a, a); });
  Share share;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (problem.exclusions != nullptr &&
        std::ranges::binary_search(problem.exclusions->of(probe), members[i]))
      continue;
    const Vec3 offset = moved(anchor, nearest(difference(offsets[i], anchor)), 1);
    const double charge = atoms.charges[members[i]];
    const auto [value, slope] = problem.law.at(dot(offset, offset));
    share.potential += charge * value;
    share.electric = moved(share.electric, offset, charge * slope * field_.electric_unit.scale);
  }
  return share;
}

void ResidueShares::write(OutputFile& file) {
  file.write(csv_line(std::string(ResidueRows::kHeader), columns_.names()));
  std::vector<double> so_far(columns_.size()), means(columns_.size());
  for (std::size_t index = 0; index < names_.size(); ++index) {
    // Until here, the images' row has held the whole sum.
    const bool is_rest = field_.source.boundary != Boundary::open && index + 1 == names_.size();
    for (std::size_t i = 0; i < means.size(); ++i) {
      means[i] =
          row(index)[i] / static_cast<double>(field_.source.frames) - (is_rest ? so_far[i] : 0);
      so_far[i] += means[i];
    }
    file.write(csv_line(names_[index], means));
  }
}

}  // namespace darkfield
