// The potential, networks, the solver and whole jobs.
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <span>

#include "darkfield/compute.hpp"

namespace darkfield {
inline namespace v1 {

using Grid = df_grid;
using Shape = df_shape;
using Body = df_body;
using Row = df_row;

inline std::size_t sample_size(const Shape& shape) {
  return shape.channels * shape.depth * shape.height * shape.width;
}

struct Map {
  Grid grid{};
  std::vector<float> values;
  std::array<double, 9> axes{1, 0, 0, 0, 1, 0, 0, 0, 1};  // of the grid, by rows
};

struct AtAtoms {
  double energy = 0;
  std::vector<float> potentials, forces;
  std::array<double, 9> virial{};
};

// Coordinates, three to a point, and charges are contiguous floats or doubles.
class Potential {
 public:
  explicit Potential(const Strings& keys = {})
      : potential_(detail::own(df_potential_free, df_potential_create, detail::list(keys).data())) {
  }

  // As df_potential_set_cell and df_potential_set_pairs.
  void set_cell(const std::vector<double>& cell) {
    detail::check(df_potential_set_cell(potential_.get(), cell.size(), cell.data()));
  }
  void set_pairs(df_pairs kind, const std::vector<std::int64_t>& atoms) {
    if (atoms.size() % 2 != 0) throw Error("a pair has two atoms");
    detail::check(df_potential_set_pairs(potential_.get(), kind, atoms.size() / 2, atoms.data()));
  }

  // Computes into `map`, reusing its memory. With `same_grid` the map keeps its present grid.
  template <class Xyz, class Charges>
  void on_grid(const Xyz& xyz, const Charges& charges, Map& map, bool same_grid = false) {
    set_atoms(in(xyz), in(charges), same_grid ? nullptr : &map.grid);
    map.values.resize(map.grid.size[0] * map.grid.size[1] * map.grid.size[2]);
    detail::check(df_potential_grid_axes(potential_.get(), map.axes.data()));
    detail::check(df_potential_on_grid(potential_.get(), &map.grid, map.values.data()));
  }

  template <class Xyz, class Charges, class Points>
  std::vector<float> at_points(const Xyz& xyz, const Charges& charges, const Points& points) {
    set_atoms(in(xyz), in(charges), nullptr);
    const df_argument where = in(points);
    if (where.count % 3 != 0) throw Error("a point has three coordinates");
    std::vector<float> values(where.count / 3);
    detail::check(df_potential_at_points(potential_.get(), values.size(), where.data, where.type,
                                         values.data()));
    return values;
  }

  template <class Xyz, class Charges>
  AtAtoms at_atoms(const Xyz& xyz, const Charges& charges) {
    set_atoms(in(xyz), in(charges), nullptr);
    AtAtoms at{0, std::vector<float>(in(charges).count), std::vector<float>(in(xyz).count)};
    detail::check(df_potential_at_atoms(potential_.get(), at.potentials.data(), at.forces.data(),
                                        &at.energy, at.virial.data()));
    return at;
  }

 private:
  void set_atoms(const df_argument& xyz, const df_argument& charges, Grid* grid) {
    if (xyz.count != 3 * charges.count) throw Error("each charge needs three coordinates");
    detail::check(df_potential_set_atoms(potential_.get(), charges.count, xyz.data, xyz.type,
                                         charges.data, charges.type, grid));
  }

  std::shared_ptr<df_potential> potential_;
};

class Network {
 public:
  explicit Network(const std::string& job, const Strings& arguments = {})
      : network_(detail::own(df_network_free, df_network_load, job.c_str(),
                             detail::list(arguments).data())) {
    df_network_shapes(network_.get(), &input_, &output_);
  }

  const Shape& input() const { return input_; }
  const Shape& output() const { return output_; }

  std::vector<float> forward(std::span<const float> samples) {
    if (samples.size() % sample_size(input_) != 0) throw Error("a network takes whole samples");
    const std::size_t count = samples.size() / sample_size(input_);
    std::vector<float> result(count * sample_size(output_));
    detail::check(df_network_forward(network_.get(), count, samples.data(), result.data()));
    return result;
  }

 private:
  std::shared_ptr<df_network> network_;
  Shape input_{}, output_{};
};

struct Solution : df_convergence {
  std::vector<double> impulses, velocities;
};

class Solver {
 public:
  explicit Solver(const Strings& keys = {})
      : solver_(detail::own(df_solver_free, df_solver_create, detail::list(keys).data())) {}

  // `start` is empty, or an impulse for each row. `friction` is empty, or one for each three rows.
  Solution solve(std::span<const Body> bodies, std::span<const Row> rows,
                 std::span<const double> start = {}, std::span<const double> friction = {}) {
    if ((!start.empty() && start.size() != rows.size()) ||
        (!friction.empty() && 3 * friction.size() != rows.size()))
      throw Error("the start or the friction does not suit the rows");
    Solution solution{{}, {start.begin(), start.end()}, std::vector<double>(6 * bodies.size())};
    solution.impulses.resize(rows.size());
    detail::check(df_solver_solve(solver_.get(), bodies.size(), bodies.data(), rows.size(),
                                  rows.data(), friction.empty() ? nullptr : friction.data(),
                                  start.empty() ? 0 : 1, solution.impulses.data(),
                                  solution.velocities.data(), &solution));
    return solution;
  }

 private:
  std::shared_ptr<df_solver> solver_;
};

// `run` and `train` return what --json prints.
inline std::string run(const std::string& job, const Strings& arguments = {},
                       const Strings& outputs = {}) {
  const char* json = nullptr;
  detail::check(
      df_run(job.c_str(), detail::list(arguments).data(), detail::list(outputs).data(), &json));
  return json;
}

// An exception from `step` ends the training with a checkpoint, and is rethrown here.
inline std::string train(
    const std::string& job, const Strings& arguments = {}, const Strings& outputs = {},
    bool resume = false,
    const std::function<void(std::size_t iteration, double loss, double rate)>& step = {}) {
  std::exception_ptr thrown;
  auto call = [&](std::size_t iteration, double loss, double rate) {
    try {
      if (step) step(iteration, loss, rate);
    } catch (...) {
      thrown = std::current_exception();
    }
    return thrown ? 1 : 0;
  };
  const df_step_callback callback = [](void* user, std::size_t iteration, double loss,
                                       double rate) {
    return (*static_cast<decltype(call)*>(user))(iteration, loss, rate);
  };
  const char* json = nullptr;
  const df_status status =
      df_train(job.c_str(), detail::list(arguments).data(), detail::list(outputs).data(),
               resume ? 1 : 0, callback, &call, &json);
  if (thrown) std::rethrow_exception(thrown);
  detail::check(status);
  return json;
}

}  // namespace v1
}  // namespace darkfield
