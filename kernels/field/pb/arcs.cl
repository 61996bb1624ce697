// Builds the solvent-excluded surface: each atom's neighbours, the arcs along which a probe's
// centre touches two atoms and enters none, and the arcs near each cell. Spheres are sorted by
// cell, and have the atom's radius in w. To grow one is to add the probe's radius.

// A grown sphere covers a point only by more than this, in Å², so that a duplicate covers nothing.
constant float kCoverSlack = 1e-4F;
// The step past the end of a covered stretch, in quarter turns. No shorter arc is found.
constant float kArcNudge = 5e-5F;

enum ArcLanes { kArcLanes = 16 };  // items that share one atom's circles

// Counts each atom's neighbours, whose grown spheres overlap its own, into `starts`; or, once that
// is summed, lists them. Those that cover the most come first, which ends most searches early.
kernel void pb_neighbours(ITEMS, SurfaceShape shape, global const float4* spheres,
                          global const uint* cell_starts, int lists, global uint* starts,
                          global uint* neighbours) {
  TAKE_ITEM;
  const Cubes cells = shape.sphere_cells;
  const float3 centre = part(spheres[item]);
  const float own = spheres[item].w + 2 * shape.probe, reach = own + shape.largest_radius;
  const int3 low = cell_of(cells, centre, -reach), high = cell_of(cells, centre, reach);
  uint front = lists != 0 ? starts[item] : 0, back = lists != 0 ? starts[item + 1] : 0;
  for (int i = low.x; i <= high.x; ++i) {
    for (int j = low.y; j <= high.y; ++j) {
      const uint row = index_in(cells, ijk(i, j, 0)), end = cell_starts[row + high.z + 1];
      for (uint other = cell_starts[row + low.z]; other < end; ++other) {
        const float4 sphere = spheres[other];
        const float apart = squared(part(sphere) - centre);
        const float touching = (own + sphere.w) * (own + sphere.w);
        const bool overlaps = apart < touching && other != item;
        if (lists == 0) {
          front += overlaps ? 1 : 0;
        } else if (overlaps) {
          neighbours[apart < 0.3F * touching ? front++ : --back] = other;
        }
      }
    }
  }
  if (lists == 0) starts[item] = front;
}

// A circle, from the centre of its first atom. Its points are centre + radius (u e1 + v e2).
STRUCT(Circle) {
  float3 centre, e1, e2;
  float radius;
};

// A measure of the angle of (u, v) that needs no trigonometry: from 0 to 4 in one turn.
FUNCTION float turn_of(float u, float v) {
  const float share = v / (fabs(u) + fabs(v));
  return u < 0 ? 2 - share : v < 0 ? 4 + share : share;
}

// The unit vector (u, v, 0) of a turn from 0 to 4.
FUNCTION float3 heading_of(float turn) {
  const float u = fabs(turn - 2) - 1, v = turn < 2 ? 1 - fabs(u) : fabs(u) - 1;
  return xyz(u, v, 0) * rsqrt(u * u + v * v);
}

// A grown sphere covers the points of a circle where x u + y v > z.
FUNCTION float3 cover_of(Circle circle, float3 centre, float grown) {
  const float3 offset = centre - circle.centre;
  return xyz(2 * circle.radius * dot(offset, circle.e1), 2 * circle.radius * dot(offset, circle.e2),
             circle.radius * circle.radius + squared(offset) - grown * grown + kCoverSlack);
}

// How far it is from `turn` to where a cover ends (way 1) or begins (way -1); 4 if it never does.
FUNCTION float turns_to_edge(float3 cover, float way, float turn, float3 heading) {
  const float room = cover.x * cover.x + cover.y * cover.y - cover.z * cover.z;
  if (room <= 0) return way > 0 && cover.z > 0 ? 0 : 4;
  const float sine = way * sqrt(room);
  float ahead = turn_of(cover.x * cover.z - cover.y * sine, cover.y * cover.z + cover.x * sine);
  ahead += ahead < turn ? 4 - turn : -turn;
  // An edge that is known to lie within half a turn can seem to lie just behind, by rounding.
  const bool near = way * cover.z > 0 || way * (cover.x * heading.y - cover.y * heading.x) > 0;
  return near && ahead > 3 ? 0 : ahead;
}

// Appends the arc between two turns, in pieces. `count` goes on past `capacity`.
FUNCTION void add_arcs(Circle circle, float3 atom, float from, float to, global Arc* arcs,
                       uint capacity, global uint* count) {
  const int pieces = (int)(to - from) + 1;
  float3 first = heading_of(from);
  for (int piece = 1; piece <= pieces; ++piece) {
    const float3 last = heading_of(from + (to - from) * (float)piece / (float)pieces);
    const float twice_cosine = sqrt(squared(first + last));
    const float3 middle = (first + last) * (1 / twice_cosine);
    Arc arc;
    arc.circle = xyzw(atom + circle.centre, circle.radius);
    arc.middle = xyzw(circle.e1 * middle.x + circle.e2 * middle.y, twice_cosine / 2);
    arc.tangent =
        xyzw(circle.e2 * middle.x - circle.e1 * middle.y, sqrt(squared(last - first)) / 2);
    arc.ball = xyzw(part(arc.circle) + part(arc.middle) * (circle.radius * arc.middle.w),
                    circle.radius * arc.tangent.w + 1e-3F);
    const uint slot = atomic_inc(count);
    if (slot < capacity) arcs[slot] = arc;
    first = last;
  }
}

// Where two grown spheres meet; the radius is 0 if one holds the other.
FUNCTION Circle circle_of(float3 offset, float own, float other) {
  const float apart = sqrt(squared(offset)), inverse = 1 / max(apart, 1e-4F);
  const float along = (apart * apart + own * own - other * other) * inverse / 2;
  const float3 axis = offset * inverse,
               across = cross(axis, unit_along(fabs(axis.x) < 0.6F ? 0 : 1));
  Circle circle;
  circle.centre = axis * along;
  circle.e1 = across * rsqrt(max(squared(across), 1e-8F));
  circle.e2 = cross(axis, circle.e1);
  circle.radius = apart > 1e-4F ? sqrt(max(own * own - along * along, 0.0F)) : 0;
  return circle;
}

// Among an atom's neighbours, but for `partner`, one that covers a point; or `end`. It is the
// deepest of a few, which makes for long jumps.
FUNCTION uint deepest_cover(float probe, global const float4* spheres,
                            global const uint* neighbours, uint first, uint end, uint partner,
                            float3 centre, float3 point) {
  enum { kFew = 8 };
  uint best = end;
  float most = kCoverSlack;
  for (uint few = first; few < end && best == end; few += kFew) {
    for (uint n = few; n < few + kFew; ++n) {
      const uint listed = min(n, end - 1);
      const float4 sphere = spheres[neighbours[listed]];
      const float depth =
          (sphere.w + probe) * (sphere.w + probe) - squared(part(sphere) - centre - point);
      const float counted = listed == partner ? 0 : depth;
      best = counted > most ? listed : best;
      most = max(most, counted);
    }
  }
  return best;
}

// Walks once round each circle. From a covered point it jumps to the end of a sphere that covers
// it; from a free one an arc runs to the next sphere.
kernel void pb_arcs(ITEMS, float probe, global const float4* spheres, global const uint* starts,
                    global const uint* neighbours, global Arc* arcs, uint capacity,
                    global uint* count) {
  TAKE_ITEM;
  const uint atom = item / kArcLanes, first = starts[atom], end = starts[atom + 1];
  const float3 centre = part(spheres[atom]);
  for (uint second = first + item % kArcLanes; second < end; second += kArcLanes) {
    if (neighbours[second] < atom) continue;
    const float4 partner = spheres[neighbours[second]];
    const Circle circle =
        circle_of(part(partner) - centre, spheres[atom].w + probe, partner.w + probe);
    for (float turn = 0; turn < 4 && circle.radius > 0;) {
      const float3 heading = heading_of(turn);
      const float3 point =
          circle.centre + (circle.e1 * heading.x + circle.e2 * heading.y) * circle.radius;
      const uint third =
          deepest_cover(probe, spheres, neighbours, first, end, second, centre, point);
      const bool covered = third < end;
      float ahead = 4 - turn;
      for (uint n = covered ? third : first; n < (covered ? third + 1 : end); ++n) {
        const float4 sphere = spheres[neighbours[n]];
        const float3 cover = cover_of(circle, part(sphere) - centre, sphere.w + probe);
        if (n == second) continue;
        ahead = min(ahead, turns_to_edge(cover, covered ? 1.0F : -1.0F, turn, heading));
      }
      if (!covered && ahead > 0)
        add_arcs(circle, centre, turn, turn + ahead, arcs, capacity, count);
      turn += ahead + kArcNudge;
    }
  }
}

FUNCTION bool may_reach(float4 ball, float3 point, float reach) {
  return squared(part(ball) - point) < (ball.w + reach) * (ball.w + reach);
}

FUNCTION float3 nearest_on(Arc arc, float3 point) {
  const float3 offset = point - part(arc.circle);
  const float u = dot(offset, part(arc.middle)), v = dot(offset, part(arc.tangent));
  const float inverse = rsqrt(u * u + v * v + 1e-20F);
  const bool within = u * inverse > arc.middle.w;
  const float cosine = within ? u * inverse : arc.middle.w;
  const float sine = within ? v * inverse : copysign(arc.tangent.w, v);
  return part(arc.circle) + (part(arc.middle) * cosine + part(arc.tangent) * sine) * arc.circle.w;
}

// Counts the arcs from which a probe may reach each cell into `counts`; or, given the sums of
// those as `starts`, lists them, with `counts` cleared again.
kernel void pb_bin_arcs(ITEMS, SurfaceShape shape, global const Arc* arcs, int lists,
                        global uint* counts, global const uint* starts, global uint* listed) {
  TAKE_ITEM;
  const Cubes cells = shape.arc_cells;
  const Arc arc = arcs[item];
  const float3 chord = part(arc.ball);
  const float reach = arc.ball.w + shape.probe, middle = cells.side / 2;
  const int3 low = cell_of(cells, chord, -reach), high = cell_of(cells, chord, reach);
  for (int i = low.x; i <= high.x; ++i) {
    for (int j = low.y; j <= high.y; ++j) {
      for (int k = low.z; k <= high.z; ++k) {
        const float3 off = node_at(cells, ijk(i, j, k)) + xyz(middle, middle, middle) - chord;
        if (squared(outside_box(off, xyz(middle, middle, middle))) > reach * reach) continue;
        const uint cell = index_in(cells, ijk(i, j, k)), rank = atomic_inc(counts + cell);
        if (lists != 0) listed[starts[cell] + rank] = item;
      }
    }
  }
}
