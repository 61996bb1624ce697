// User-defined layers, which run on the host.
#pragma once

#include "darkfield/jobs.hpp"

namespace darkfield {
inline namespace v1 {
namespace detail {

template <class Body>
int without_exceptions(const char** error, const Body& body) {
  thread_local std::string reason;
  try {
    body();
    return 0;
  } catch (const std::exception& thrown) {
    *error = (reason = thrown.what()).c_str();
  } catch (...) {
    *error = "it threw an exception";
  }
  return 1;
}

template <class L>
struct Held {
  L layer;
  std::size_t in_size, out_size;
};

}  // namespace detail

// Makes [name] a section of every cfg read from now on. `keys` are "KEY=DEFAULT". L has:
//
//   L(const Strings& values, Shape& shape);  // it changes the input's shape to the output's
//   void forward(std::span<const float> in, std::span<float> out);
//   void backward(in, out, std::span<const float> out_gradient, std::span<float> in_gradient);
//
// Each span is one sample. Without `backward`, the layers before it cannot learn.
template <class L>
void register_layer(const std::string& name, const Strings& keys = {}) {
  using Held = detail::Held<L>;
  const std::vector<const char*> list = detail::list(keys);
  df_layer_type type{DF_LAYER_VERSION, name.c_str(), list.data(), nullptr,
                     nullptr,          nullptr,      nullptr,     nullptr};
  type.create = [](void*, const char* const* values, Shape input, Shape* output, void** layer,
                   const char** error) {
    return detail::without_exceptions(error, [&] {
      Strings texts;
      while (*values != nullptr) texts.emplace_back(*values++);
      *layer = new Held{L(texts, *output), sample_size(input), sample_size(*output)};
    });
  };
  type.forward = [](void* layer, std::size_t samples, const float* input, float* output,
                    const char** error) {
    Held& held = *static_cast<Held*>(layer);
    return detail::without_exceptions(error, [&] {
      for (std::size_t n = 0; n < samples; ++n)
        held.layer.forward({input + n * held.in_size, held.in_size},
                           {output + n * held.out_size, held.out_size});
    });
  };
  if constexpr (requires { &L::backward; }) {
    type.backward = [](void* layer, std::size_t samples, const float* input, const float* output,
                       const float* output_gradient, float* input_gradient, const char** error) {
      Held& held = *static_cast<Held*>(layer);
      const std::size_t a = held.in_size, b = held.out_size;
      return detail::without_exceptions(error, [&] {
        for (std::size_t n = 0; n < samples; ++n)
          held.layer.backward({input + n * a, a}, {output + n * b, b}, {output_gradient + n * b, b},
                              {input_gradient + n * a, a});
      });
    };
  }
  type.destroy = [](void* layer) { delete static_cast<Held*>(layer); };
  detail::check(df_register_layer(&type));
}

}  // namespace v1
}  // namespace darkfield
