// Launches the kernels of particle-mesh Ewald.
#include "field/pair_law_opencl.hpp"
#include "field/periodic/ewald_ops.hpp"

namespace darkfield::opencl {
namespace {

// The structs of kernels/field/ewald_mesh.cl and ewald_modes.cl.
struct MeshArgument {
  MeshArgument() = default;
  explicit MeshArgument(const EwaldMesh& mesh)
      : steps{narrow(mesh.steps[0]), narrow(mesh.steps[1]), narrow(mesh.steps[2])},
        row(narrow(mesh.nodes[2])),
        plane(narrow(mesh.nodes[1] * mesh.nodes[2])) {}
  std::array<cl_uint, 3> steps{};
  cl_uint row = 0, plane = 0;
};

struct InfluenceArgument {
  explicit InfluenceArgument(const Influence& influence)
      : to_x(static_cast<float>(2 / std::pow(influence.splitting.reach.band, 2))),
        blur(static_cast<float>(influence.splitting.blur)),
        kappa_squared(static_cast<float>(std::pow(influence.splitting.near.law.kappa, 2))),
        factor(static_cast<float>(influence.factor)),
        mean(static_cast<float>(influence.mean)) {
    std::ranges::copy(influence.orders, orders.begin());
    for (int a = 0; a < 3; ++a) std::ranges::copy(influence.waves[a], waves[a].begin());
    std::ranges::copy(influence.splitting.window, window.begin());
  }
  std::array<cl_int, 3> orders{};
  std::array<Float3, 3> waves{};
  std::array<float, kMaxNearDegree + 1> window{};
  float to_x, blur, kappa_squared, factor, mean;
};

std::string mesh_options(const EwaldMesh* mesh) {
  return fmt::format(" -DORDER={} -DMESH={:d}", mesh != nullptr ? mesh->width : 1, mesh != nullptr);
}

std::string neighbour_options(const NearField* near) {
  return near_options(near != nullptr ? *near : NearField()) +
         fmt::format(" -DNEAR={:d}", near != nullptr);
}

NearArgument near_argument(const NearField* near) {
  return NearArgument(near != nullptr ? *near : NearField{{}, 1});
}

LawArgument law_argument(const NearField* near) {
  return LawArgument(near != nullptr ? near->law : PairLaw());
}

class DeviceEwald final : public EwaldOps {
 public:
  explicit DeviceEwald(Device& device)
      : kernels_(device.kernels), words_(device.queue), by_atom_(device.queue) {}

  void spread(const Sources& sources, EwaldMesh& mesh) override {
    const std::size_t nodes = mesh.values.size();
    // The kernels share one program. A power of two keeps the conversions exact.
    const auto kernel = [&](std::string_view name) -> Kernel& {
      return kernels_.get(name, {"field/gather_nodes", "field/ewald_mesh", "field/ewald_spread"},
                          mesh_options(&mesh), kernels_.line());
    };
    const float unit =
        std::ldexp(1.0F, std::clamp(std::ilogb(sources.largest_charge), -80, 80) - 29);
    if (words_.size() < 2 * nodes) {
      words_.reset(2 * nodes);
      kernel("ewald_clear").launch_items(2 * nodes, words_, narrow(2 * nodes));
    }
    const std::size_t most = (std::size_t{1} << 30) / (mesh.width * mesh.width);
    for (std::size_t first = 0; first < sources.count; first += most) {
      const std::size_t count = std::min(most, sources.count - first);
      kernel("ewald_spread")
          .launch_items(count * mesh.width * mesh.width, sources.sites, narrow(first),
                        narrow(count), MeshArgument(mesh), mesh.window, 1 / unit, words_,
                        narrow(nodes));
    }
    kernel("ewald_collect").launch_items(nodes, words_, narrow(nodes), unit, mesh.values);
  }

  void weigh(const Influence& influence, Array<float>& modes, Array<float>& virials) override {
    Kernel& kernel = modes_kernel("ewald_modes");
    virials.reset(6 * ceil_div(volume(influence.orders), kernel.group()));
    kernel.launch_items(volume(influence.orders), InfluenceArgument(influence), modes, virials);
  }

  void shift_phases(const PhaseShift& shift, Array<float>& modes) override {
    modes_kernel("ewald_shift").launch_items(modes.size() / 2, shift, modes);
  }

  void at_sites(const Sources& sources, const EwaldMesh& mesh, const NearField* near,
                const ExcludedAtoms* excluded, const SiteList& targets, Range range,
                Array<float>& values, Array<float>* electric, Array<float>& virials) override {
    // Exclusions need the law even where there is no near field.
    const NearField field =
        near != nullptr ? *near : NearField{excluded != nullptr ? excluded->law : PairLaw(), 1};
    const std::string options =
        mesh_options(&mesh) + near_options(field) +
        fmt::format(" -DNEAR={:d} -DFIELD={:d} -DEXCLUDES={:d}", near != nullptr,
                    electric != nullptr, excluded != nullptr);
    const auto kernel = [&](std::string_view name) -> Kernel& {
      return kernels_.get(name,
                          {"reduce", "field/common", "field/near", "field/gather_nodes",
                           "field/ewald_mesh", "field/bins", "field/virial", "field/ewald_sites"},
                          options, kernels_.line());
    };
    if (excluded != nullptr && range.first == 0) {
      by_atom_.reset(sources.count);
      kernel("ewald_unsort")
          .launch_items(sources.count, sources.sites, sources.order, narrow(sources.count),
                        by_atom_);
    }
    Kernel& sites = kernel("ewald_sites");
    virials.reset(6 * ceil_div(range.count, sites.group()));
    const auto launch = [&](const auto&... exclusions) {
      sites.launch_items(range.count, sources.sites, sources.starts, sources.bins,
                         NearArgument(field), LawArgument(field.law), MeshArgument(mesh),
                         mesh.window, mesh.values, targets.sites, targets.order,
                         narrow(range.first), narrow(range.count), exclusions..., values,
                         electric != nullptr ? *electric : values, virials);
    };
    if (excluded == nullptr) return launch();
    launch(by_atom_, excluded->ranges, excluded->members, excluded->neighbours);
  }

  void on_lattice(const Sources& sources, const EwaldMesh* mesh, const NearField* near,
                  const CellLattice& lattice, Array<float>& values) override {
    std::size_t tiles = 1;
    for (int a = 0; a < 3; ++a) tiles *= ceil_div(lattice.size[a], kNearTile[a]);
    kernels_
        .get_exactly("ewald_grid",
                     {"common", "field/common", "field/near", "field/keep", "field/walk",
                      "field/gather_nodes", "field/ewald_mesh", "field/bins", "field/ewald_grid"},
                     mesh_options(mesh) + neighbour_options(near), kNearTile[1] * kNearTile[2])
        .launch_groups(tiles, sources.sites, sources.starts, sources.bins, near_argument(near),
                       law_argument(near), mesh != nullptr ? MeshArgument(*mesh) : MeshArgument(),
                       mesh != nullptr ? mesh->window : values,
                       mesh != nullptr ? mesh->values : values, lattice, values);
  }

 private:
  Kernel& modes_kernel(std::string_view name) {
    return kernels_.get(name, {"common", "reduce", "field/virial", "field/ewald_modes"}, "",
                        kernels_.line());
  }

  Kernels& kernels_;
  Array<std::int32_t> words_;
  Array<Site> by_atom_;
};

}  // namespace
}  // namespace darkfield::opencl

std::unique_ptr<darkfield::EwaldOps> darkfield::EwaldOps::on_opencl(opencl::Device& device) {
  return std::make_unique<opencl::DeviceEwald>(device);
}
