// Asks the surface on which side a point lies, and where a segment crosses it. The solvent is the
// union of all probes that enter no atom. The nearest one to a point touches one atom, or lies on
// an arc.

STRUCT(Surface) {
  SurfaceShape shape;
  global const float4* spheres;
  global const uint* cell_starts;
  global const uint* neighbour_starts;
  global const uint* neighbours;
  global const Arc* arcs;
  global const uint* arc_starts;
  global const uint* listed_arcs;
};

// A kernel takes SURFACE among its parameters, and gathers them with TAKE_SURFACE.
#define SURFACE                                                                                   \
  SurfaceShape shape, global const float4 *spheres, global const uint *cell_starts,               \
      global const uint *neighbour_starts, global const uint *neighbours, global const Arc *arcs, \
      global const uint *arc_starts, global const uint *listed_arcs
#define TAKE_SURFACE                                                           \
  const Surface surface = {shape,      spheres, cell_starts, neighbour_starts, \
                           neighbours, arcs,    arc_starts,  listed_arcs}

// Whether a probe fits against an atom, on the line from its centre through a point.
FUNCTION bool is_exposed(const Surface* surface, uint atom, float3 point) {
  const float probe = surface->shape.probe;
  const float3 centre = part(surface->spheres[atom]), outwards = point - centre;
  const float3 place = outwards * ((surface->spheres[atom].w + probe) * rsqrt(squared(outwards)));
  for (uint n = surface->neighbour_starts[atom]; n < surface->neighbour_starts[atom + 1]; ++n) {
    const float4 sphere = surface->spheres[surface->neighbours[n]];
    const float covering = (sphere.w + probe) * (sphere.w + probe) - kCoverSlack;
    if (squared(part(sphere) - centre - place) < covering) return false;
  }
  return true;
}

// `gap` is the distance from the point to the nearest atom's sphere.
FUNCTION bool in_solvent(const Surface* surface, float3 point, uint nearest, float gap) {
  const float probe = surface->shape.probe;
  if (gap <= 0 || gap >= probe) return gap > 0;
  const Cubes cells = surface->shape.arc_cells;
  const uint cell = index_in(cells, cell_of(cells, point, 0));
  for (uint n = surface->arc_starts[cell]; n < surface->arc_starts[cell + 1]; ++n) {
    global const Arc* arc = surface->arcs + surface->listed_arcs[n];
    if (!may_reach(arc->ball, point, probe)) continue;
    if (squared(nearest_on(*arc, point) - point) < probe * probe) return true;
  }
  return is_exposed(surface, nearest, point);
}

enum BrickNodes { kLaneNodes = LANE_BRICK * LANE_BRICK * LANE_BRICK };

// For each node of a cube of side^3, the nearest sphere and the gap to it, if that is under
// `reach`.
FUNCTION void find_nearest(const Surface* surface, float3 corner, float spacing, int side,
                           float reach, uint* nearest, float* gaps) {
  const Cubes cells = surface->shape.sphere_cells;
  const int count = side * side * side;
  const float middle = spacing * (float)(side - 1) / 2, spread = 1.7321F * middle;
  const float3 centre = corner + xyz(middle, middle, middle);
  float x[kLaneNodes], y[kLaneNodes], z[kLaneNodes];
  for (int n = 0; n < count; ++n) {
    const float3 node =
        corner + as_floats(ijk(n / (side * side), n / side % side, n % side)) * spacing;
    x[n] = node.x, y[n] = node.y, z[n] = node.z, gaps[n] = reach, nearest[n] = 0;
  }
  const float widest = reach + surface->shape.largest_radius + middle;
  const int3 low = cell_of(cells, centre, -widest), high = cell_of(cells, centre, widest);
  float bound = reach + spread;  // no sphere further than this from the centre is nearest to a node
  for (int pass = side == 1 ? 1 : 0; pass < 2; ++pass) {
    for (int i = low.x; i <= high.x; ++i) {
      for (int j = low.y; j <= high.y; ++j) {
        const uint row = index_in(cells, ijk(i, j, 0));
        const uint end = surface->cell_starts[row + high.z + 1];
        for (uint atom = surface->cell_starts[row + low.z]; atom < end; ++atom) {
          const float4 sphere = surface->spheres[atom];
          const float apart = squared(part(sphere) - centre);
          if (apart > (bound + sphere.w) * (bound + sphere.w)) continue;
          bound = min(bound, max(sqrt(apart) - sphere.w + spread, 0.0F) + spread);
          if (pass == 0) continue;
          IN_LANES
          for (int n = 0; n < count; ++n) {
            const float gap = sqrt(squared(xyz(x[n], y[n], z[n]) - part(sphere))) - sphere.w;
            const bool nearer = gap < gaps[n];
            nearest[n] = nearer ? atom : nearest[n];
            gaps[n] = nearer ? gap : gaps[n];
          }
        }
      }
    }
  }
}

FUNCTION bool point_in_solvent(const Surface* surface, float3 point) {
  uint nearest = 0;
  float gap = 0;
  find_nearest(surface, point, 0, 1, surface->shape.probe + 1e-3F, &nearest, &gap);
  return in_solvent(surface, point, nearest, gap);
}

// Gives each node its kind. The ions' share rises over one spacing, round their radius.
kernel void pb_kinds(NODES, SURFACE, Cubes nodes, float ion_radius, global uchar* kinds) {
  TAKE_NODE(bricks_of(nodes, LANE_BRICK));
  TAKE_SURFACE;
  const int3 corner = ijk(at.x * LANE_BRICK, at.y * LANE_BRICK, at.z * LANE_BRICK);
  uint nearest[kLaneNodes];
  float gaps[kLaneNodes];
  find_nearest(&surface, node_at(nodes, corner), nodes.side, LANE_BRICK,
               max(shape.probe, ion_radius + nodes.side / 2), nearest, gaps);
  for (int n = 0; n < kLaneNodes; ++n) {
    const int3 node =
        corner + ijk(n / (LANE_BRICK * LANE_BRICK), n / LANE_BRICK % LANE_BRICK, n % LANE_BRICK);
    if (node.x >= nodes.nx || node.y >= nodes.ny || node.z >= nodes.nz) continue;
    const float share = clamp(0.5F + (gaps[n] - ion_radius) * (1 / nodes.side), 0.0F, 1.0F);
    const bool solvent = in_solvent(&surface, node_at(nodes, node), nearest[n], gaps[n]);
    kinds[index_in(nodes, node)] = solvent ? (uchar)(share * (float)kOpen + 0.5F) : (uchar)kSolute;
  }
}

// How far along a ray it leaves the probes of one arc, of those that it enters before `limit`; or
// 0. Each step takes the probe that is nearest to the last exit.
FUNCTION float exit_from(Arc arc, float probe, float3 from, float3 way, float limit) {
  float along = limit, furthest = 0;
  for (int step = 0; step < 4; ++step) {
    const float3 offset = nearest_on(arc, from + way * along) - from;
    const float abeam = dot(offset, way), aside = squared(offset) - abeam * abeam;
    const float chord = sqrt(max(probe * probe - aside, 0.0F)), last = along;
    along = clamp(abeam - chord < limit ? abeam + chord : 0, 0.0F, limit);
    if (chord > 0) furthest = max(furthest, along);
    if (fabs(along - last) < 1e-3F) break;
  }
  return furthest;
}

// How far it is to the surface from a point in the solvent, along an axis, on a segment whose
// other end lies in the solute.
FUNCTION float distance_to_surface(const Surface* surface, float3 from, float3 way, float length) {
  const Cubes cells = surface->shape.sphere_cells;
  const float3 middle = from + way * (length / 2), end = from + way * length;
  const float reach = surface->shape.largest_radius + length / 2;
  int3 low = cell_of(cells, middle, -reach), high = cell_of(cells, middle, reach);
  float limit = length;
  uint hit = UINT_MAX;
  for (int i = low.x; i <= high.x; ++i) {
    for (int j = low.y; j <= high.y; ++j) {
      const uint row = index_in(cells, ijk(i, j, 0)), last = surface->cell_starts[row + high.z + 1];
      for (uint atom = surface->cell_starts[row + low.z]; atom < last; ++atom) {
        const float4 sphere = surface->spheres[atom];
        const float3 offset = part(sphere) - from;
        const float abeam = dot(offset, way);
        const float room = sphere.w * sphere.w - squared(offset) + abeam * abeam;
        if (room <= 0 || abeam < 0 || abeam - sqrt(room) >= limit) continue;
        limit = max(abeam - sqrt(room), 0.0F);
        hit = atom;
      }
    }
  }
  if (surface->shape.probe == 0) return limit;
  if (hit != UINT_MAX && is_exposed(surface, hit, from + way * limit)) return limit;
  const Cubes bins = surface->shape.arc_cells;
  low = cell_of(bins, from, 0), high = cell_of(bins, end, 0);
  const uint first = min(index_in(bins, low), index_in(bins, high));
  const uint last = max(index_in(bins, low), index_in(bins, high));
  const uint stride = stride_of(bins, way.x != 0 ? 0 : way.y != 0 ? 1 : 2);
  float furthest = 0;
  for (uint cell = first; cell <= last; cell += stride) {
    for (uint n = surface->arc_starts[cell]; n < surface->arc_starts[cell + 1]; ++n) {
      global const Arc* arc = surface->arcs + surface->listed_arcs[n];
      const float abeam = clamp(dot(part(arc->ball) - from, way), furthest, limit);
      if (!may_reach(arc->ball, from + way * abeam, surface->shape.probe)) continue;
      furthest = max(furthest, exit_from(*arc, surface->shape.probe, from, way, limit));
    }
  }
  return hit == UINT_MAX && furthest == 0 ? limit : furthest;  // it only touches, at its end
}
