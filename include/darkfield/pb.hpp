// A molecule in salt water, by the Poisson-Boltzmann equation.
#pragma once

#include "darkfield/jobs.hpp"

namespace darkfield {
inline namespace v1 {

// `binding_shares` is empty without a partner.
struct Solvation : df_solvation {
  std::vector<double> shares, binding_shares;
};

// Coordinates, three to a point, charges and radii are contiguous floats or doubles. Copies are
// shared handles to the same df_pb.
class Pb {
 public:
  explicit Pb(const Strings& keys = {})
      : pb_(detail::own(df_pb_free, df_pb_create, detail::list(keys).data())) {}

  // With the indices of a `partner`, it also gives the energy of binding between those atoms and
  // the rest. A solve that does not converge throws an Error whose status is DF_NOT_CONVERGED.
  template <class Xyz, class Charges, class Radii>
  Solvation solve(const Xyz& xyz, const Charges& charges, const Radii& radii,
                  const std::vector<std::int64_t>& partner = {}) {
    const df_argument x = in(xyz), q = in(charges), r = in(radii);
    if (x.count != 3 * q.count || r.count != q.count)
      throw Error("each charge needs three coordinates and a radius");
    detail::check(df_pb_set_partner(pb_.get(), partner.size(), partner.data()));
    detail::check(df_pb_set_atoms(pb_.get(), q.count, x.data, x.type, q.data, q.type, r.data,
                                  r.type, grid_.get()));
    Solvation result{
        {}, std::vector<double>(q.count), std::vector<double>(partner.empty() ? 0 : q.count)};
    detail::check(df_pb_solve(pb_.get(), &result, result.shares.data(),
                              partner.empty() ? nullptr : result.binding_shares.data()));
    return result;
  }

  // The last solution's potential, into `map`, reusing its memory. With `same_grid` the map keeps
  // its present grid.
  void on_grid(Map& map, bool same_grid = false) {
    if (!same_grid) {
      map.grid = *grid_;
      map.axes = Map().axes;
    }
    if (map.axes != Map().axes) throw Error("the map's grid must run along x, y and z");
    map.values.resize(map.grid.size[0] * map.grid.size[1] * map.grid.size[2]);
    detail::check(df_pb_on_grid(pb_.get(), &map.grid, map.values.data()));
  }

  template <class Points>
  std::vector<float> at_points(const Points& points) {
    const df_argument where = in(points);
    if (where.count % 3 != 0) throw Error("a point has three coordinates");
    std::vector<float> values(where.count / 3);
    detail::check(df_pb_at_points(pb_.get(), values.size(), where.data, where.type, values.data()));
    return values;
  }

 private:
  std::shared_ptr<df_pb> pb_;
  std::shared_ptr<Grid> grid_ = std::make_shared<Grid>();  // the keys', for the last atoms
};

}  // namespace v1
}  // namespace darkfield
