/* Darkfield's C interface. Link with `pkg-config --libs darkfield`.
 *
 * A function that can fail returns a df_status, and df_last_error() then has the reason. Nothing
 * here prints or exits. An object belongs to one thread at a time; separate objects may be used at
 * once. Every df_..._free takes NULL.
 *
 * `keys` and `arguments` are lists of strings that end in NULL, or are NULL. A key is "KEY=VALUE"
 * as on the command line, whose other options have no place here. Every list of keys may have
 * gpu_index, which overrides df_gpu_index for that object or job. */
#ifndef DARKFIELD_DARKFIELD_H
#define DARKFIELD_DARKFIELD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg): this is C. */

/* ---- Errors and messages ---- */

typedef enum df_status {
  DF_OK = 0,
  DF_ERROR = 1,        /* bad input, or work that cannot be done */
  DF_USAGE = 2,        /* a wrong argument or key */
  DF_DEVICE_ERROR = 3, /* an OpenCL device failed */
  DF_CANCELLED = 4,    /* a callback asked to stop */
  DF_NO_MEMORY = 5,
  DF_NOT_CONVERGED = 6 /* a Poisson-Boltzmann solve stopped short of its tolerance */
} df_status;

/* The message of this thread's last failure. */
const char* df_last_error(void);
const char* df_version(void);

typedef void (*df_message_callback)(void* user, const char* message);
/* `fraction` runs from 0 to 1. A non-zero return value cancels the call in progress. */
typedef int (*df_progress_callback)(void* user, const char* activity, double fraction);

/* The callbacks for this thread's later calls. They run on this thread. Either may be NULL. */
void df_set_callbacks(df_message_callback warning, df_progress_callback progress, void* user);

/* ---- Devices ---- */

#define DF_AUTO INT32_MAX /* the best GPU, or the CPU if there is none or the job is small */

/* The device of each object made, and each job run, from now on: a row of `darkfield devices`,
 * DF_AUTO, or if negative the native CPU, with no OpenCL call. It starts as DF_AUTO, which defers
 * to $DARKFIELD_GPU_INDEX. */
extern int df_gpu_index;

/* Later versions may add fields at the end. */
typedef struct df_cl_info {
  const char* name;
  const char* platform;
  const char* type; /* "GPU", "CPU" and so on */
  size_t compute_units;
  size_t memory_bytes;
  void* device;  /* its cl_device_id */
  void* context; /* its cl_context */
} df_cl_info;

df_status df_device_count(int* count);
/* Opens nothing, so `device` and `context` are NULL. The result lasts as long as the process. */
df_status df_describe_device(int index, const df_cl_info** info);
/* Opens a device on first use. The result lasts as long as the process. */
df_status df_cl_setup(int index, const df_cl_info** info);

/* ---- Queues, arrays and gemm ---- */

/* DF_INT has 32 bits and DF_LONG 64. DF_BOOL is a byte, and `uchar` in a kernel. */
typedef enum df_type { DF_FLOAT = 0, DF_DOUBLE = 1, DF_INT = 2, DF_BOOL = 3, DF_LONG = 4 } df_type;

/* An in-order queue on one device. It lives until it and its arrays and kernels are all freed.
 * Concurrent calls on these are serialised. `index` is as df_gpu_index, but DF_AUTO takes the best
 * GPU, else any OpenCL device, else the CPU. */
typedef struct df_queue df_queue;
df_status df_queue_create(int index, df_queue** queue);
void df_queue_free(df_queue* queue);
/* Waits for launches and products, which may otherwise still run after their calls return. */
df_status df_queue_finish(df_queue* queue);
int df_queue_gpu_index(const df_queue* queue);
/* A table of the time in each kernel and the bytes and time to and from the device, valid until the
 * next call on the queue. */
df_status df_queue_totals(df_queue* queue, const char** text);
/* `trace` gets a line for each allocation, transfer and launch. NULL ends that, as does
 * df_queue_free. */
void df_queue_trace(df_queue* queue, df_message_callback trace, void* user);

/* An array on its queue's device. Transfers copy the whole array, and block until done. */
typedef struct df_array df_array;
df_status df_array_create(df_queue* queue, df_type type, size_t count, df_array** array);
void df_array_free(df_array* array);
df_status df_array_write(df_array* array, const void* values);
df_status df_array_read(const df_array* array, void* values);

/* A row-major matrix in an array of floats. Counts are in elements. */
typedef struct df_matrix {
  const df_array* array;
  size_t offset;
  size_t leading;      /* from one stored row to the next */
  size_t batch_stride; /* 0 uses one A or B for the whole batch */
} df_matrix;

/* C = alpha op(A) op(B) + beta C, `batch` times. op(A) is m by k, and op(B) k by n. C may not
 * overlap A or B. */
df_status df_gemm(int transpose_a, int transpose_b, size_t m, size_t n, size_t k, float alpha,
                  df_matrix a, df_matrix b, float beta, df_matrix c, size_t batch);

/* ---- User-defined kernels ---- */

typedef struct df_kernel df_kernel;
/* From OpenCL source, or from files joined in order. `options` are the compiler's, or NULL. */
df_status df_kernel_from_source(df_queue* queue, const char* source, const char* function,
                                const char* options, df_kernel** kernel);
df_status df_kernel_from_files(df_queue* queue, const char* const* files, const char* function,
                               const char* options, df_kernel** kernel);
void df_kernel_free(df_kernel* kernel);

typedef enum df_role {
  DF_SCALAR = 0, /* `data` points to one value */
  DF_IN = 1,     /* host memory, sent before the launch and not fetched */
  DF_OUT = 2,    /* host memory, fetched after it; the kernel must set all of it */
  DF_IN_OUT = 3,
  DF_ARRAY = 4, /* `data` is a df_array; `type` and `count` are not read */
  DF_LOCAL = 5  /* `count` values of local memory; `data` is not read */
} df_role;

typedef struct df_argument {
  df_role role;
  df_type type;
  void* data;
  size_t count;
} df_argument;

/* Over 1 to 3 dimensions. `local` may be NULL, which leaves it to the driver. */
df_status df_kernel_launch(df_kernel* kernel, const df_argument* arguments, size_t count,
                           int dimensions, const size_t* global, const size_t* local);

/* ---- The potential ---- */

/* Point (i, j, k) lies at origin + spacing * (i, j, k), in Å, and k runs fastest. Over a cell the
 * steps run along the axes of df_potential_grid_axes. */
typedef struct df_grid {
  double origin[3];
  double spacing[3];
  size_t size[3];
} df_grid;

/* A df_potential keeps its device and buffers between calls. `keys` are those of [grid] and
 * [coulomb] that choose the points, the law, the method and the units, by default kT/e. */
typedef struct df_potential df_potential;
df_status df_potential_create(const char* const* keys, df_potential** potential);
void df_potential_free(df_potential* potential);
/* `xyz` has three numbers for each atom, in Å, and `charges` one, in e. Each type is DF_FLOAT or
 * DF_DOUBLE. `grid`, unless NULL, receives the grid that the keys give for these atoms. */
df_status df_potential_set_atoms(df_potential* potential, size_t atoms, const void* xyz,
                                 df_type xyz_type, const void* charges, df_type charge_type,
                                 df_grid* grid);
/* The sum is periodic from now on, unless the key boundary says otherwise. A cell is 3 lengths in
 * Å, those and 3 angles in degrees, or 9 numbers for its edges by rows; a `count` of 0 removes it.
 * Set it before the atoms, whose grid then covers it. */
df_status df_potential_set_cell(df_potential* potential, size_t count, const double* cell);
/* Three unit vectors, by rows. They are x, y and z unless the keys' grid covers a skewed cell. */
df_status df_potential_grid_axes(df_potential* potential, double* axes);
df_status df_potential_on_grid(df_potential* potential, const df_grid* grid, float* values);
df_status df_potential_at_points(df_potential* potential, size_t points, const void* xyz,
                                 df_type xyz_type, float* values);

/* Pairs of atoms, as two indices from 0 each, which replace any earlier pairs. They are the bonds
 * that the key exclude goes by, or without that key, the very pairs to leave out. */
typedef enum df_pairs { DF_BONDS = 0, DF_EXCLUDED = 1 } df_pairs;
df_status df_potential_set_pairs(df_potential* potential, df_pairs kind, size_t pairs,
                                 const int64_t* atoms);
/* Each atom's potential from the others, and their images. The rest may be NULL: three forces for
 * each atom, in units times e/Å; the energy; and with the forces, the 3 x 3 virial, which is minus
 * the energy's derivative by strain. */
df_status df_potential_at_atoms(df_potential* potential, float* values, float* forces,
                                double* energy, double* virial);

/* ---- Poisson-Boltzmann ---- */

typedef struct df_binding {
  double solvation; /* the complex's, less its two parts' */
  double coulomb;   /* between the parts, in solute_dielectric */
  double total;
} df_binding;

/* An energy extrapolated to zero spacing, and an estimate of its error. */
typedef struct df_limit {
  double energy, error;
} df_limit;

/* Energies are in kJ/mol, whatever the key units. Those that were not asked for are NaN. */
typedef struct df_solvation {
  double energy;          /* polar, against a uniform solute_dielectric without salt */
  double salt_energy;     /* the part that is no atom's share; 0 for the linear equation */
  df_binding binding;     /* with a partner */
  df_limit limit;         /* of `energy`, with extrapolate=1 */
  df_limit binding_limit; /* of `binding.total`, with both */
  double spacing;         /* the solver's, in Å */
  size_t iterations;      /* of the solve that gave `energy` */
} df_solvation;

/* A molecule in salt water. A df_pb keeps its device and buffers between calls. `keys` are those
 * of [grid] and [pb], but for radii, element_radii, binding and surface_range. */
typedef struct df_pb df_pb;
df_status df_pb_create(const char* const* keys, df_pb** pb);
void df_pb_free(df_pb* pb);
/* As df_potential_set_atoms, with a radius for each atom, in Å. An atom of radius 0 is a point
 * charge within the others. It discards the last solution. */
df_status df_pb_set_atoms(df_pb* pb, size_t atoms, const void* xyz, df_type xyz_type,
                          const void* charges, df_type charge_type, const void* radii,
                          df_type radius_type, df_grid* grid);
/* Later solves also give the energy of binding between these atoms, as indices from 0, and the
 * rest. A `count` of 0 ends that. */
df_status df_pb_set_partner(df_pb* pb, size_t count, const int64_t* atoms);
/* Each result may be NULL. `shares` receives each atom's part of `energy`, and `binding_shares`,
 * which needs a partner, of `binding.total`; the nonlinear equation leaves a part to the salt. With
 * DF_NOT_CONVERGED the results are still set, and the potential can be read, but they are only
 * those of the last iterate. */
df_status df_pb_solve(df_pb* pb, df_solvation* solvation, double* shares, double* binding_shares);
/* The last solution's potential, anywhere, by default in kT/e. With a partner it is the complex's.
 * A point on an atom does not feel that atom's own Coulomb term. */
df_status df_pb_on_grid(df_pb* pb, const df_grid* grid, float* values);
df_status df_pb_at_points(df_pb* pb, size_t points, const void* xyz, df_type xyz_type,
                          float* values);

/* ---- Networks ---- */

/* One sample is channels x depth x height x width floats. `axes` is 2 if there is no depth. */
typedef struct df_shape {
  size_t channels, depth, height, width;
  int axes;
} df_shape;

/* A network of tensors, with its weights on a device. `arguments` are its files and keys. */
typedef struct df_network df_network;
df_status df_network_load(const char* job, const char* const* arguments, df_network** network);
void df_network_free(df_network* network);
void df_network_shapes(const df_network* network, df_shape* input, df_shape* output);
/* `output` receives the last layer's output: one head of a detector. df_run gives the boxes. */
df_status df_network_forward(df_network* network, size_t samples, const float* input,
                             float* output);

/* ---- Whole jobs ---- */

/* As `darkfield run`, with `outputs` for its -o. `json`, unless NULL, receives what --json prints,
 * valid until this thread's next job. A job that ran but fell short, as with a bad image among
 * many, returns DF_ERROR and still sets it; so does a Poisson-Boltzmann job that returns
 * DF_NOT_CONVERGED. Any other failure sets it to NULL. */
df_status df_run(const char* job, const char* const* arguments, const char* const* outputs,
                 const char** json);

/* Called after each iteration, counted from 1. A non-zero return value writes a checkpoint and
 * ends the training with DF_CANCELLED. */
typedef int (*df_step_callback)(void* user, size_t iteration, double loss, double rate);

/* As `darkfield train`. `step` may be NULL. */
df_status df_train(const char* job, const char* const* arguments, const char* const* outputs,
                   int resume, df_step_callback step, void* user, const char** json);

/* ---- The constraint solver (docs/contacts.md has the equations) ---- */

typedef struct df_body {
  double mass;
  double inertia[9];  /* in the world's axes, by rows */
  double velocity[6]; /* linear, then angular, as it would be with no constraints */
} df_body;

/* A row's impulse r lies from lo to hi, and its velocity is J v + cfm r - target. Set every
 * field: a zeroed row has row 0 as its normal. */
typedef struct df_row {
  int32_t body[2]; /* -1 is the world */
  int32_t normal;  /* -1, or the row whose impulse times hi bounds this one's both ways */
  double jacobian[2][6];
  double target, cfm, lo, hi;
} df_row;

typedef struct df_convergence {
  int converged;
  size_t sweeps;
  double error;
} df_convergence;

/* `keys` are those of [pgs] that name no file. */
typedef struct df_solver df_solver;
df_status df_solver_create(const char* const* keys, df_solver** solver);
void df_solver_free(df_solver* solver);
/* With `friction`, each three rows are a contact in Coulomb's cone, normal first, with one
 * coefficient; their bounds are not read. `impulses` has one for each row, and with `warm` it is
 * also the start. `velocities`, unless NULL, receives six for each body. Non-convergence is no
 * failure: `convergence` reports it, and the warning callback is called. */
df_status df_solver_solve(df_solver* solver, size_t body_count, const df_body* bodies,
                          size_t row_count, const df_row* rows, const double* friction, int warm,
                          double* impulses, double* velocities, df_convergence* convergence);

/* ---- User-defined layers ---- */

#define DF_LAYER_VERSION 1

/* A layer runs on the host, on whole samples laid out as df_shape says. Its output arrays start as
 * zeros. Each function returns 0, or anything else for a failure. */
typedef struct df_layer_type {
  int version;             /* DF_LAYER_VERSION */
  const char* name;        /* of its section */
  const char* const* keys; /* "KEY=DEFAULT" */
  void* user;
  /* Once for each section. `values` go with `keys`. `output` starts as `input`. What it puts in
   * `layer` goes to the other three. On a failure it may point `error` to a reason. */
  int (*create)(void* user, const char* const* values, df_shape input, df_shape* output,
                void** layer, const char** error);
  int (*forward)(void* layer, size_t samples, const float* input, float* output,
                 const char** error);
  /* NULL if it cannot be trained through. */
  int (*backward)(void* layer, size_t samples, const float* input, const float* output,
                  const float* output_gradient, float* input_gradient, const char** error);
  void (*destroy)(void* layer); /* may be NULL */
} df_layer_type;

/* The layer is available to every cfg read from now on, so its functions and `user` must last as
 * long as the process. A name can be registered once. Later releases accept this version too. */
df_status df_register_layer(const df_layer_type* type);

/* NOLINTEND(modernize-use-using, modernize-redundant-void-arg) */
#ifdef __cplusplus
}
#endif
#endif
