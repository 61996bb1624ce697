// Builds a user's kernel, and checks the arguments of a launch against its parameters.
#include "device/user_kernel.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "device/opencl/kernels.hpp"
#include "device/opencl/program.hpp"

namespace darkfield::opencl {
namespace {

struct Parameter {
  std::string name, type;
  cl_kernel_arg_address_qualifier space;
  bool is_const;
  std::string base = {};  // the scalar element type, if known

  KernelArgument::Kind kind() const {
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) return KernelArgument::Kind::scalar;
    return space == CL_KERNEL_ARG_ADDRESS_LOCAL ? KernelArgument::Kind::local
                                                : KernelArgument::Kind::array;
  }

  // The built-in type without pointer, signedness or vector width; empty for any other type.
  std::string element() const {
    std::string_view plain = trim(std::string_view(type).substr(0, type.find('*')));
    if (plain.starts_with("unsigned ")) plain.remove_prefix(plain.find(' ') + 1);
    const std::string_view letters = plain.substr(0, plain.find_first_of("0123456789"));
    for (const std::string_view known :
         split("float double half int char short long bool image", ' ')) {
      if (letters == known || (letters.starts_with('u') && letters.substr(1) == known))
        return std::string(known);
    }
    return "";
  }

  // A pointer to vectors accepts an array of their elements. A struct cannot be checked.
  bool takes(KernelArgument::Type given) const {
    if (base.empty()) return true;
    if (kind() == KernelArgument::Kind::scalar && !element().empty() && is_digit(type.back()))
      return false;
    return base == KernelArgument::name_of(given) ||
           (base == "char" && given == KernelArgument::Type::boolean);
  }
};

// The driver reports a typedef only by name, so a probe kernel appended to the source finds the
// underlying type. If the probe does not build, those parameters stay unchecked.
void resolve_typedefs(Queue& queue, const std::string& source, const std::string& options,
                      std::vector<Parameter>& parameters) {
  constexpr std::array kBases{"", "float", "double", "int", "int", "char", "char", "long", "long"};
  constexpr std::array kTypes{"",     "float", "double", "int",  "uint",
                              "char", "uchar", "long",   "ulong"};
  std::string body;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string& type = parameters[i].type;
    for (std::size_t k = 1; k < kTypes.size() && parameters[i].base.empty(); ++k) {
      if (k != 2 || has_doubles(queue.cl().description))
        body += fmt::format("if (__builtin_types_compatible_p({}, {})) darkfield_found[{}] = {};\n",
                            type.substr(0, type.find('*')), kTypes.at(k), i, k);
    }
  }
  if (body.empty()) return;
  ProgramHandle program;
  try {
    program = build_program(
        queue.cl(), "darkfield_types",
        source + "kernel void darkfield_types(global int* darkfield_found) {\n" + body + "}\n",
        options);
  } catch (const BuildRefused&) {
    return;
  }
  std::vector<cl_int> found(parameters.size());
  Array<cl_int> array(queue);
  array.upload(found);
  Kernel(queue, program.get(), "darkfield_types", create_kernel(program.get(), "darkfield_types"),
         {{1, 1, 1}, {1, 1, 1}})
      .launch_groups(1, array);
  array.download(found);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] != 0) parameters[i].base = kBases.at(found[i]);
  }
}

class DeviceKernel final : public UserKernel {
 public:
  DeviceKernel(Queue& queue, const std::string& source, std::string function,
               const std::string& options)
      : queue_(queue), name_(std::move(function)) {
    // Bypasses the binary cache, since a program loaded from a binary has no argument info.
    const Timed timed(queue.profile(), Profile::Kind::setup, "build kernels");
    try {
      program_ = build_program(queue.cl(), name_, source, "-cl-kernel-arg-info " + options);
    } catch (const BuildRefused& error) {
      throw Error(error.what());  // no other backend would do better
    }
    const auto listed =
        query<std::string>(clGetProgramInfo, program_.get(), CL_PROGRAM_KERNEL_NAMES);
    if (std::ranges::count(split(listed, ';'), name_) == 0)
      fail("the source has no kernel {}; it has {}", quote(name_), quote(listed));
    const KernelHandle kernel = create_kernel(program_.get(), name_);
    const auto count = query<cl_uint>(clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
    for (cl_uint i = 0; i < count; ++i) {
      parameters_.push_back(
          {query<std::string>(clGetKernelArgInfo, kernel.get(), i, CL_KERNEL_ARG_NAME),
           query<std::string>(clGetKernelArgInfo, kernel.get(), i, CL_KERNEL_ARG_TYPE_NAME),
           query<cl_kernel_arg_address_qualifier>(clGetKernelArgInfo, kernel.get(), i,
                                                  CL_KERNEL_ARG_ADDRESS_QUALIFIER),
           (query<cl_kernel_arg_type_qualifier>(clGetKernelArgInfo, kernel.get(), i,
                                                CL_KERNEL_ARG_TYPE_QUALIFIER) &
            CL_KERNEL_ARG_TYPE_CONST) != 0});
      // PoCL prefixes a parameter that has the name of a built-in function.
      if (parameters_.back().name.starts_with("_cl_")) parameters_.back().name.erase(0, 4);
      parameters_.back().base = parameters_.back().element();
    }
    resolve_typedefs(queue, source, options, parameters_);
    most_items_ = query<std::size_t>(clGetKernelWorkGroupInfo, kernel.get(), queue.cl().device,
                                     CL_KERNEL_WORK_GROUP_SIZE);
  }

  std::function<void()> bind(std::span<const KernelArgument> arguments,
                             std::vector<std::size_t> global,
                             std::vector<std::size_t> local) override {
    if (arguments.size() != parameters_.size()) {
      std::vector<std::string> list;
      list.reserve(parameters_.size());
      for (const Parameter& p : parameters_) list.push_back(p.type + " " + p.name);
      fail<UsageError>("the kernel {} takes {} ({}), but was given {}", name_,
                       counted(list.size(), "argument"), join(list, ", "), arguments.size());
    }
    const auto bound = std::make_shared<KernelHandle>(create_kernel(program_.get(), name_));
    for (cl_uint i = 0; i < arguments.size(); ++i) set(bound->get(), i, arguments[i]);
    double all_items = 1;
    for (const std::size_t side : global) all_items *= static_cast<double>(side);
    if (all_items > 0x1p48)
      fail<UsageError>(
          "the kernel {}: a launch of {:g} work-items is too large; is a size negative?", name_,
          all_items);
    std::size_t items = 1;
    for (std::size_t axis = 0; axis < local.size(); ++axis) {
      if (local[axis] == 0 || global[axis] % local[axis] != 0)
        fail<UsageError>("the kernel {}: the local size {} does not divide the global size {}",
                         name_, local[axis], global[axis]);
      items *= std::min(local[axis], most_items_ + 1);
    }
    if (items > most_items_)
      fail<UsageError>("the kernel {}: this device allows it work-groups of {} at most", name_,
                       most_items_);
    return [=, this] {
      if (std::ranges::count(global, 0) == 0) queue_.launch(bound->get(), name_, global, local);
    };
  }

 private:
  void set(cl_kernel kernel, cl_uint index, const KernelArgument& argument) {
    constexpr std::array kKinds{"a scalar", "an array", "local memory"};
    const Parameter& p = parameters_[index];
    if (p.kind() != argument.kind || !p.takes(argument.type)) {
      fail<UsageError>("the kernel {}: argument {} is {} {}, but was given {} of {}", name_, index,
                       p.type, p.name, kKinds.at(static_cast<std::size_t>(argument.kind)),
                       KernelArgument::name_of(argument.type));
    }
    if (p.is_const && argument.is_output)
      fail<UsageError>("the kernel {}: argument {}, {}, is const, but was given as an output",
                       name_, index, p.name);
    const std::size_t bytes = KernelArgument::bytes_of(argument.type);
    cl_int status = CL_SUCCESS;
    if (argument.kind == KernelArgument::Kind::array) {
      cl_mem memory = memory_of(*argument.buffer);
      status = clSetKernelArg(kernel, index, sizeof(cl_mem), &memory);
    } else if (argument.kind == KernelArgument::Kind::scalar) {
      status = clSetKernelArg(kernel, index, bytes, argument.value);
    } else if (argument.count == 0 ||
               argument.count > queue_.cl().description.local_memory_bytes / bytes) {
      status = CL_INVALID_ARG_SIZE;
    } else {
      status = clSetKernelArg(kernel, index, bytes * argument.count, nullptr);
    }
    if (status == CL_INVALID_ARG_SIZE)
      fail<UsageError>(
          "the kernel {}: argument {}, {} {}, was given with a size that it cannot have", name_,
          index, p.type, p.name);
    check(status, "clSetKernelArg");
  }

  Queue& queue_;
  std::string name_;
  ProgramHandle program_;
  std::vector<Parameter> parameters_;
  std::size_t most_items_ = 0;
};

}  // namespace
}  // namespace darkfield::opencl

std::unique_ptr<darkfield::UserKernel> darkfield::UserKernel::on_opencl(
    opencl::Device& device, const std::string& source, const std::string& function,
    const std::string& options) {
  return std::make_unique<opencl::DeviceKernel>(device.queue, source, function, options);
}
