/* A chloride ion in salt water, from C: its solvation energy, and the potential 5 Å away. */
#include <darkfield/darkfield.h>
#include <stdio.h>

int main(void) {
  const double xyz[] = {0, 0, 0}, charges[] = {-1}, radii[] = {2}, point[] = {5, 0, 0};
  const char* keys[] = {"ionic_strength=0.1", NULL};
  df_solvation solvation;
  float value;
  df_pb* pb = NULL;
  df_status status = df_pb_create(keys, &pb);
  if (status == DF_OK)
    status = df_pb_set_atoms(pb, 1, xyz, DF_DOUBLE, charges, DF_DOUBLE, radii, DF_DOUBLE, NULL);
  if (status == DF_OK) status = df_pb_solve(pb, &solvation, NULL, NULL);
  if (status == DF_OK) status = df_pb_at_points(pb, 1, point, DF_DOUBLE, &value);
  df_pb_free(pb);
  if (status != DF_OK) {
    fprintf(stderr, "%s\n", df_last_error());
    return 1;
  }
  printf("%.0f kJ/mol, %.1f kT/e\n", solvation.energy, value);
  return 0;
}
