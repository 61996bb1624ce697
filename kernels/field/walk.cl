// A work-group walks the atoms of up to GROUP columns as one list, so that no work-item idles at
// the end of a column. Needs keep.cl.
typedef struct {
  uint first_atom[GROUP];
  uint length[GROUP];
  uint before[GROUP + 1];  // atoms in the earlier columns
  Kept kept;
} Walk;

// Each of the first `columns` work-items gives the range of one column's atoms, and the others an
// empty one. Returns the total.
uint start_walk(local Walk* walk, uint2 range, int columns) {
  const int item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  walk->first_atom[item] = range.x;
  walk->length[item] = range.y - range.x;
  forget_kept(&walk->kept);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint before = 0;
  for (int i = 0; i < min(item, columns); ++i) before += walk->length[i];
  walk->before[item] = before;
  if (item == GROUP - 1) walk->before[GROUP] = before + range.y - range.x;
  barrier(CLK_LOCAL_MEM_FENCE);
  return walk->before[GROUP];
}

// The index of atom n of the list. `column` is a cursor: start it at 0, and call with rising n.
uint walk_atom(local const Walk* walk, uint n, int* column) {
  while (walk->before[*column + 1] <= n) ++*column;
  return walk->first_atom[*column] + n - walk->before[*column];
}
