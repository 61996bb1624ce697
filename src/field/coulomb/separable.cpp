#include "field/coulomb/separable.hpp"

#include "field/coulomb/potential_ops.hpp"

namespace darkfield {

// The axis that shrinks most goes first, so no intermediate is larger than both input and output.
void SeparableProduct::apply(const BandSet& set, const Separable& matrices, const Array<float>& in,
                             Array<float>& out, bool accumulate, const Between& between) {
  std::array<int, 3> axes{2, 1, 0};
  std::ranges::stable_sort(axes, {}, [&](int a) {
    if (between) return 0.0;
    return static_cast<double>(matrices[a].rows) / static_cast<double>(matrices[a].columns);
  });
  Size3 size{matrices[0].columns, matrices[1].columns, matrices[2].columns};
  const Array<float>* from = &in;
  for (int pass = 0; pass < 3; ++pass) {
    const int axis = axes[pass];
    if (between && pass > 0) between(axis, between_[pass - 1]);
    size[axis] = matrices[axis].rows;
    std::size_t outer = 1, inner = 1;
    for (int a = 0; a < 3; ++a) {
      if (a != axis) (a < axis ? outer : inner) *= size[a];
    }
    const bool last = pass == 2;
    if (!last) between_[pass].reset(volume(size));
    Array<float>& to = last ? out : between_[pass];
    backend_.ops<PotentialOps>().multiply({set, matrices[axis], outer, inner, last && accumulate},
                                          *from, to);
    from = &to;
  }
}

}  // namespace darkfield
