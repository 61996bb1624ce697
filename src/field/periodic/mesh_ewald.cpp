#include "field/periodic/mesh_ewald.hpp"

#include <complex>
#include <numbers>

#include "field/tuning.hpp"

namespace darkfield {
namespace {

// [mode][place]: the cosine of each order and then its sine, at evenly spaced fractions of an edge.
std::vector<float> edge_waves(std::size_t orders, std::size_t places, double first, double step,
                              const std::function<double(std::size_t)>& amplitude) {
  std::vector<float> waves(2 * orders * places);
  for (std::size_t order = 0; order < orders; ++order) {
    const double turn = 2 * std::numbers::pi * static_cast<double>(order);
    std::complex<double> wave = std::polar(amplitude(order), turn * first);
    const std::complex<double> next = std::polar(1.0, turn * step);
    for (std::size_t place = 0; place < places; ++place, wave *= next) {
      waves[order * places + place] = static_cast<float>(wave.real());
      waves[(orders + order) * places + place] = static_cast<float>(wave.imag());
    }
  }
  return waves;
}

Band add_dense(BandSet& set, const std::vector<float>& matrix, std::size_t width, bool transposed) {
  const std::size_t height = matrix.size() / width, columns = transposed ? height : width;
  return set.add(
      transposed ? width : height, columns,
      [&](auto) { return ColumnSpan(0, static_cast<std::int64_t>(columns) - 1); },
      [&](auto row, auto column) {
        return matrix[transposed ? column * width + row : row * width + column];
      });
}

std::uint64_t to_fine(double fraction) {
  return static_cast<std::uint64_t>(std::llround(std::remainder(fraction, 1) * 0x1p62)) << 2;
}

// From -1/2 to 1/2.
double from_fine(std::uint64_t fine) {
  return static_cast<double>(static_cast<std::int64_t>(fine)) * 0x1p-64;
}

CellLattice lattice_in(const LocalCell& cell, const Grid& grid, const Slab& slab) {
  CellLattice lattice;
  const Vec3 origin = times(cell.reciprocal, grid.point(slab.first));
  for (int a = 0; a < 3; ++a) {
    lattice.origin[a] = to_fine(origin[a]);
    std::ranges::transform(times(cell.reciprocal, grid.step(a)), lattice.steps[a].begin(), to_fine);
    std::ranges::copy(times(cell.axes, grid.step(a)), lattice.local_steps[a].begin());
    lattice.size[a] = static_cast<std::int32_t>(slab.size[a]);
  }
  return lattice;
}

// Whether no point of one lattice is more than a fraction's last bits from the other's.
bool same_fractions(const CellLattice& one, const CellLattice& other) {
  double drift = 0;
  for (int a = 0; a < 3; ++a) {
    drift += std::abs(from_fine(one.origin[a] - other.origin[a]));
    for (int b = 0; b < 3; ++b)
      drift += one.size[b] * std::abs(from_fine(one.steps[b][a] - other.steps[b][a]));
  }
  return one.size == other.size && drift < 1e-9;
}

// Whether each axis of the lattice runs along its own edge; or with `may_lean`, moves along that
// edge and earlier ones alone, as x, y and z do in a cell of the usual orientation.
bool runs_along_edges(const CellLattice& lattice, bool may_lean = false) {
  CellLattice along = lattice;
  for (int a = 0; a < 3; ++a) {
    for (int edge = may_lean ? a : 0; edge < 3; ++edge) along.steps[a][edge] *= edge == a ? 1 : 0;
  }
  return same_fractions(lattice, along);
}

}  // namespace

MeshEwald::MeshEwald(Backend& backend)
    : backend_(backend),
      sources_(backend),
      mesh_(backend),
      modes_(backend),
      product_(backend),
      mesh_bands_(backend, backend.info().tuning.of<FieldTuning>().band_rows),
      lattice_bands_(backend, mesh_bands_.block_rows()),
      targets_(backend),
      excluded_(backend),
      values_(backend),
      electric_(backend),
      wave_virials_(backend),
      near_virials_(backend) {}

// The matrices fold the mesh's overhang back into the cell, and undo the window.
void MeshEwald::set_mesh(const MeshPlan& plan, const Size3& orders) {
  const MeshGrade& grade = kMeshGrades[plan.grade];
  const MeshWindow window(grade);
  mesh_.steps = plan.steps;
  mesh_.nodes = plan.nodes();
  mesh_.width = grade.width;
  mesh_.window.upload(window.powers());
  mesh_.values.reset(volume(mesh_.nodes));
  modes_.reset(8 * volume(orders));
  mesh_bands_.clear();
  for (int a = 0; a < 3; ++a) {
    const double step = 1 / static_cast<double>(plan.steps[a]);
    const std::vector<float> waves = edge_waves(
        orders[a], mesh_.nodes[a], (1 - grade.width / 2.0) * step, step, [&](std::size_t order) {
          return 1 / window.spectrum(2 * std::numbers::pi * static_cast<double>(order) * step);
        });
    to_modes_[a] = add_dense(mesh_bands_, waves, mesh_.nodes[a], false);
    to_mesh_[a] = add_dense(mesh_bands_, waves, mesh_.nodes[a], true);
  }
  mesh_bands_.upload();
  orders_ = orders;
  transformed_.reset();
}

void MeshEwald::load(const PotentialProblem& problem, const BinnedAtoms& atoms,
                     const MeshPlan& plan) {
  problem_ = &problem;
  atoms_ = &atoms;
  const int degree = kMeshGrades[plan.grade].degree;
  if (plan.reach != splitting_.reach || problem.law != splitting_.near.law ||
      degree != splitting_.near.degree)
    splitting_ = Splitting(problem.law, plan.reach, degree);
  const Influence influence(splitting_, atoms);
  if (plan.grade != plan_.grade || influence.orders != orders_) set_mesh(plan, influence.orders);
  plan_ = plan;
  plan_.by_tiles &= problem.targets.grid.has_value();
  uniform_energy_ = atoms.sorted.total_charge() * influence.mean / 2;

  sources_.bins = atoms.bins;
  sources_.count = atoms.size();
  sources_.largest_charge = atoms.sorted.largest_charge();
  sources_.sites.upload(atoms.sorted.sites());
  sources_.starts.upload(atoms.sorted.starts());
  if (problem.on_atoms()) sources_.order.upload(atoms.sorted.order());
  backend_.ops<EwaldOps>().spread(sources_, mesh_);
  product_.apply(mesh_bands_, to_modes_, mesh_.values, modes_, false);
  backend_.ops<EwaldOps>().weigh(influence, modes_, wave_virials_);
  mesh_has_potential_ = false;
}

// Scattered targets are taken in large pieces, as the near field needs them dense. Their launches
// are cut short instead.
std::size_t MeshEwald::piece(Range remaining) const {
  if (!plan_.by_tiles) {
    const std::size_t fits =
        std::min(4 * backend_.slab_points(), backend_.info().max_buffer_bytes / 32);
    return std::clamp<std::size_t>(fits, 1, remaining.count);
  }
  const Size3& size = problem_->targets.grid->size;
  const double timely = backend_.info().tuning.launch_evaluations / plan_.target_cost *
                        static_cast<double>(volume(size));
  const std::size_t most = std::max(static_cast<std::size_t>(std::min(timely, 1e12)),
                                    2 * kSlabPlanes * size[1] * size[2]);
  return slab_length(size, remaining.first,
                     std::min({most, backend_.slab_points(), remaining.count}));
}

const Array<float>* MeshEwald::evaluate(Range piece, const Tick& tick,
                                        const std::function<void()>& meanwhile,
                                        const SumOutputs& out) {
  values_.reset(piece.count);
  has_excluded_ = load_exclusions(piece);
  if (plan_.by_tiles) {
    on_lattice(slab_of(problem_->targets.grid->size, piece));
    meanwhile();
  } else {
    at_sites(piece, tick, meanwhile, out);
  }
  values_.download(out.values);
  electric_.download(out.electric);
  if (out.virial != nullptr && piece.first == 0) {
    add_virials(wave_virials_, 1, *out.virial);
    for (int a = 0; a < 3; ++a) (*out.virial)[a][a] += uniform_energy_ / problem_->law.scale;
  }
  return &values_;
}

const SiteList& MeshEwald::sorted_targets(Range piece) {
  const bool on_atoms = problem_->on_atoms();
  if (on_atoms && piece.count == atoms_->size()) return sources_;
  const Targets& targets = problem_->targets;
  grid_points_.resize(targets.grid ? piece.count : 0);
  for (std::size_t i = 0; i < grid_points_.size(); ++i)
    grid_points_[i] = targets.point(piece.first + i);
  sorter_.sort(atoms_->cell, atoms_->bins,
               targets.grid ? grid_points_ : targets.points.subspan(piece.first, piece.count),
               on_atoms ? std::span(problem_->atoms.charges).subspan(piece.first, piece.count)
                        : std::span<const double>(),
               problem_->law.scale);
  targets_.sites.upload(sorter_.sites());
  targets_.order.upload(sorter_.order());
  return targets_;
}

const EwaldMesh& MeshEwald::solved_mesh() {
  if (!std::exchange(mesh_has_potential_, true))
    product_.apply(mesh_bands_, to_mesh_, modes_, mesh_.values, false);
  return mesh_;
}

// A device that has all the atoms leaves out their bonded neighbours in far less time than the host
// would. Large sets stay with the host, as their sums need float64.
bool MeshEwald::load_exclusions(Range piece) {
  constexpr std::size_t kLargestSet = 128;
  const Exclusions* const sets = problem_->exclusions;
  if (sets == nullptr || backend_.opencl() == nullptr || problem_->boundary != Boundary::periodic ||
      !problem_->on_atoms() || piece.count != atoms_->size())
    return false;
  if (sets->serial != excluded_serial_) {
    std::vector<std::array<std::uint32_t, 2>> ranges;
    for (const std::uint32_t set : sets->set_of) {
      const std::size_t first = sets->starts[set], end = sets->starts[set + 1];
      if (end - first > kLargestSet || end > UINT32_MAX) return false;
      ranges.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end)});
    }
    excluded_.ranges.upload(ranges);
    excluded_.members.upload(sets->members);
    excluded_serial_ = sets->serial;
  }
  const NearestImage nearest(problem_->cell);
  for (std::size_t n = 0; n < excluded_.neighbours.size(); ++n)
    std::ranges::copy(times(atoms_->cell.axes, nearest.neighbours()[n]),
                      excluded_.neighbours[n].begin());
  excluded_.law = problem_->law;
  return true;
}

void MeshEwald::at_sites(Range piece, const Tick& tick, const std::function<void()>& meanwhile,
                         const SumOutputs& out) {
  const EwaldMesh& mesh = solved_mesh();
  const SiteList& targets = sorted_targets(piece);
  electric_.reset(out.electric.size());
  const double timely = backend_.info().tuning.launch_evaluations / plan_.target_cost *
                        static_cast<double>(problem_->targets.count());
  const auto step = static_cast<std::size_t>(std::clamp(timely, 4096.0, 1e12));
  for (std::size_t first = 0; first < piece.count; first += step) {
    if (first > 0) {
      backend_.finish();
      tick(static_cast<double>(first) / static_cast<double>(piece.count));
    }
    backend_.ops<EwaldOps>().at_sites(sources_, mesh, near(), has_excluded_ ? &excluded_ : nullptr,
                                      targets, {first, std::min(step, piece.count - first)},
                                      values_, out.electric.empty() ? nullptr : &electric_,
                                      near_virials_);
    meanwhile();
    if (out.virial != nullptr) add_virials(near_virials_, 0.5, *out.virial);
  }
}

void MeshEwald::on_lattice(const Slab& slab) {
  const CellLattice lattice = lattice_in(atoms_->cell, *problem_->targets.grid, slab);
  // A leaning lattice's first two passes cost as much for a thin slab as for the whole grid.
  const bool is_separable = runs_along_edges(lattice, 8 * slab.size[0] >= orders_[0]);
  if (is_separable) transform_onto(lattice);
  if (is_separable && near() == nullptr) return;
  backend_.ops<EwaldOps>().on_lattice(sources_, is_separable ? nullptr : &solved_mesh(), near(),
                                      lattice, values_);
}

// Sums the waves at the lattice's own points, with no mesh between.
void MeshEwald::transform_onto(const CellLattice& lattice) {
  if (!transformed_ || !same_fractions(*transformed_, lattice)) {
    lattice_bands_.clear();
    for (int a = 0; a < 3; ++a) {
      const std::vector<float> waves =
          edge_waves(orders_[a], lattice.size[a], from_fine(lattice.origin[a]),
                     from_fine(lattice.steps[a][a]), [](std::size_t) { return 1.0; });
      to_lattice_[a] = add_dense(lattice_bands_, waves, lattice.size[a], true);
    }
    lattice_bands_.upload();
    transformed_ = lattice;
  }
  const auto lean = [&](int axis, Array<float>& modes) {
    const auto [across, rows, points] = lattice.sizes();
    const auto count = [](std::size_t n) { return static_cast<std::uint32_t>(n); };
    backend_.ops<EwaldOps>().shift_phases(
        {lattice.steps[1][0], lattice.steps[2][axis], count(axis == 1 ? 2 * orders_[0] : 1),
         count(orders_[axis]), count(axis == 1 ? 1 : rows), count(points)},
        modes);
  };
  product_.apply(lattice_bands_, to_lattice_, modes_, values_, false,
                 runs_along_edges(lattice) ? SeparableProduct::Between() : lean);
}

void MeshEwald::add_virials(const Array<float>& virials, double factor, Matrix3& virial) const {
  std::vector<float> parts(virials.size());
  virials.download(parts);
  Symmetric sum{};
  for (std::size_t i = 0; i < parts.size(); ++i) sum[i % sum.size()] += parts[i];
  add_turned(sum, atoms_->cell, factor / problem_->law.scale, virial);
}

}  // namespace darkfield
