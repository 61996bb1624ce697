/* A program that calls every function of the C interface. It prints what failed. */
#include <darkfield/darkfield.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void expect(int holds, int line) {
  if (!holds) printf("failed at line %d; the last error is: %s\n", line, df_last_error());
  failures += !holds;
}
#define EXPECT(holds) expect(holds, __LINE__)
#define OK(call) expect((call) == DF_OK, __LINE__)
#define LIST(...) ((const char* const[]){__VA_ARGS__, NULL})

static int near(double got, double wanted) {
  return got - wanted < 1e-4 && wanted - got < 1e-4;
}

static void count_message(void* user, const char* message) {
  *(int*)user += message[0] != '\0';
}

static void kernels(void) {
  const char* source =
      "kernel void axpy(float a, global const float* x, global float* y) {"
      "  y[get_global_id(0)] += a * x[get_global_id(0)]; }";
  const df_cl_info* info = NULL;
  df_queue* queue = NULL;
  df_kernel *kernel = NULL, *absent = NULL;
  float a = 2, x[] = {1, 2}, y[] = {10, 20};
  const df_argument arguments[] = {
      {DF_SCALAR, DF_FLOAT, &a, 1}, {DF_IN, DF_FLOAT, x, 2}, {DF_IN_OUT, DF_FLOAT, y, 2}};
  const size_t items = 2;
  const char* totals = "";
  int devices = 0, lines = 0;
  OK(df_device_count(&devices));
  OK(df_cl_setup(0, &info));
  EXPECT(devices > 0 && info->name[0] && info->compute_units > 0 && info->context);
  OK(df_queue_create(0, &queue));
  df_queue_trace(queue, count_message, &lines);
  OK(df_kernel_from_source(queue, source, "axpy", NULL, &kernel));
  OK(df_kernel_launch(kernel, arguments, 3, 1, &items, NULL));
  OK(df_queue_totals(queue, &totals));
  EXPECT(y[0] == 12 && y[1] == 24 && lines > 0 && strstr(totals, "axpy"));
  EXPECT(df_kernel_from_files(queue, LIST("absent.cl"), "axpy", NULL, &absent) == DF_ERROR);
  df_kernel_free(kernel);
  df_queue_free(queue);
}

static void product(void) {
  const float values[] = {0, 3, 4};
  float square = 0;
  df_queue* queue = NULL;
  df_array *a = NULL, *c = NULL;
  OK(df_queue_create(-1, &queue));
  OK(df_array_create(queue, DF_FLOAT, 3, &a));
  OK(df_array_create(queue, DF_FLOAT, 1, &c));
  OK(df_array_write(a, values));
  const df_matrix row = {a, 1, 2, 0}, result = {c, 0, 1, 0};
  OK(df_gemm(0, 1, 1, 1, 2, 2, row, row, 0, result, 1));
  OK(df_queue_finish(queue));
  OK(df_array_read(c, &square));
  EXPECT(square == 50 && df_queue_gpu_index(queue) < 0);
  df_array_free(a);
  df_array_free(c);
  df_queue_free(queue);
}

static void potential(void) {
  const double atom[] = {0, 0, 0};
  const float charge = 2, point[] = {0, 2, 0};
  float values[2];
  df_grid grid;
  df_potential *sum = NULL, *wrong = NULL;
  OK(df_potential_create(LIST("units=V", "origin=0,0,1", "size=1,1,2", "spacing=3"), &sum));
  OK(df_potential_set_atoms(sum, 1, atom, DF_DOUBLE, &charge, DF_FLOAT, &grid));
  EXPECT(grid.origin[2] == 1 && grid.spacing[2] == 3 && grid.size[2] == 2);
  OK(df_potential_on_grid(sum, &grid, values));
  EXPECT(near(values[0], 28.79929) && near(values[1], 7.19982));
  OK(df_potential_at_points(sum, 1, point, DF_FLOAT, values));
  EXPECT(near(values[0], 14.39965));
  EXPECT(df_potential_create(LIST("spacing=0"), &wrong) == DF_USAGE && df_last_error()[0]);
  df_potential_free(sum);
}

/* A ball of 2 kg that lands at 3 m/s while it slides at 1 m/s. */
static void solver(void) {
  const df_body ball = {2, {1, 0, 0, 0, 1, 0, 0, 0, 1}, {1, 0, -3, 0, 0, 0}};
  const df_row rows[] = {{{0, -1}, -1, {{0, 0, 1}, {0}}, 0, 0, 0, 100},
                         {{0, -1}, 0, {{1, 0, 0}, {0}}, 0, 0, -0.1, 0.1}};
  double impulses[2], velocities[6];
  df_convergence end;
  df_solver* pgs = NULL;
  OK(df_solver_create(LIST("tolerance=1e-10"), &pgs));
  OK(df_solver_solve(pgs, 1, &ball, 2, rows, NULL, 0, impulses, velocities, &end));
  EXPECT(end.converged && end.sweeps > 0 && end.error <= 1e-10);
  EXPECT(near(impulses[0], 6) && near(impulses[1], -0.6) && near(velocities[0], 0.7));
  df_solver_free(pgs);
}

/* [total] sums two values. */
static int create(void* user, const char* const* values, df_shape input, df_shape* output,
                  void** layer, const char** error) {
  *error = "it takes two values";
  *layer = user;
  output->channels = 1;
  return input.channels != 2 || strcmp(values[0], "7") != 0;
}

static int forward(void* layer, size_t samples, const float* input, float* output,
                   const char** error) {
  (void)layer, (void)error;
  for (size_t n = 0; n < samples; ++n) output[n] = input[2 * n] + input[2 * n + 1];
  return 0;
}

static void destroy(void* layer) {
  ++*(int*)layer;
}

static void network(void) {
  static int destroyed = 0;
  const df_layer_type type = {DF_LAYER_VERSION, "total", LIST("key=7"), &destroyed,
                              create,           forward, NULL,          destroy};
  const float samples[] = {1, 2, 3, 4};
  float totals[2];
  df_shape input, output;
  df_network* net = NULL;
  FILE* cfg = fopen("total.cfg", "w");
  fputs("[net]\n[total]\n", cfg);
  fclose(cfg);
  OK(df_register_layer(&type));
  OK(df_network_load("total.cfg", LIST("inputs=2"), &net));
  df_network_shapes(net, &input, &output);
  OK(df_network_forward(net, 2, samples, totals));
  df_network_free(net);
  EXPECT(input.channels == 2 && output.channels == 1 && output.width == 1 && output.axes == 2);
  EXPECT(totals[0] == 3 && totals[1] == 7 && destroyed > 0);
}

static int stop_at_seven(void* user, size_t iteration, double loss, double rate) {
  *(int*)user += loss > 0 && rate > 0;
  return iteration == 7;
}

static void jobs(void) {
  const char* json = NULL;
  int warnings = 0, steps = 0;
  df_set_callbacks(count_message, NULL, &warnings);
  EXPECT(df_run("detector.cfg", LIST("picture.png", "absent.png"), NULL, &json) == DF_ERROR);
  EXPECT(warnings > 0 && json && strstr(json, "\"detections\""));
  df_set_callbacks(NULL, NULL, NULL);
  EXPECT(df_train("classifier.cfg", NULL, LIST("net.weights"), 1, stop_at_seven, &steps, NULL) ==
         DF_CANCELLED);
  EXPECT(steps == 2);
}

int main(void) {
  EXPECT(df_gpu_index == DF_AUTO && strchr(df_version(), '.'));
  df_gpu_index = -1;
  kernels();
  product();
  potential();
  solver();
  network();
  jobs();
  return failures > 0;
}
