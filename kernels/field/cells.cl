// Traversal of a cell list (src/field/coulomb/cell_list.hpp). Needs common.cl, keep.cl and walk.cl.

typedef struct {
  long origin[3];
  int shift[3];
  int size[3];
} CellLayout;

// The columns of cells that touch a box, and the same run of cells along z in each.
typedef struct {
  int3 first;
  int rows;     // along y
  int columns;  // in all; 0 if the box misses the cells
  int depth;
} CellBox;

CellBox cells_touching(CellLayout cells, long3 low, long3 high) {
  const long3 origin = (long3)(cells.origin[0], cells.origin[1], cells.origin[2]);
  const long3 shift = (long3)(cells.shift[0], cells.shift[1], cells.shift[2]);
  const long3 size = (long3)(cells.size[0], cells.size[1], cells.size[2]);
  const int3 first = convert_int3(clamp((low - origin) >> shift, (long3)(0), size));
  const int3 count = convert_int3(clamp(((high - origin) >> shift) + 1, (long3)(0), size)) - first;
  CellBox box;
  box.first = first;
  box.rows = count.y;
  box.columns = count.z > 0 ? count.x * count.y : 0;
  box.depth = count.z;
  return box;
}

// The atoms of one column of the box run from .x up to .y.
uint2 column_atoms(CellLayout cells, global const uint* starts, CellBox box, int column) {
  const int x = box.first.x + column / box.rows, y = box.first.y + column % box.rows;
  const uint cell = ((uint)x * cells.size[1] + y) * cells.size[2] + box.first.z;
  return (uint2)(starts[cell], starts[cell + box.depth]);
}

// Starts a walk over up to GROUP columns from `column` on, and returns how many atoms they have.
uint walk_columns(local Walk* walk, CellLayout cells, global const uint* starts, CellBox box,
                  int column) {
  const int item = get_local_id(0), columns = min(box.columns - column, GROUP);
  return start_walk(
      walk, item < columns ? column_atoms(cells, starts, box, column + item) : (uint2)(0), columns);
}
