// df_register_layer: user-defined layers, which run on the host.
#include <deque>

#include "api/call.hpp"
#include "app/domains.hpp"
#include "base/text.hpp"
#include "nn/nn.hpp"
#include "nn/ops/custom.hpp"

using namespace darkfield;
using api::required;

namespace {

// The user's state for one section of a cfg, shared by every graph that has the section.
struct OwnLayer {
  OwnLayer(const df_layer_type& of, std::string name) : type(of), label(std::move(name)) {}
  OwnLayer(const OwnLayer&) = delete;
  OwnLayer& operator=(const OwnLayer&) = delete;
  ~OwnLayer() {
    if (is_created && type.destroy != nullptr) type.destroy(state);
  }

  void check(int status, const char* error) const {
    if (status != 0) fail("layer {}: {}", label, error != nullptr ? error : "it failed");
  }

  df_layer_type type;
  std::string label;
  void* state = nullptr;
  bool is_created = false;
  std::size_t in_size = 0, out_size = 0;
};

class BoundOwnLayer final : public BoundCustom {
 public:
  explicit BoundOwnLayer(std::shared_ptr<OwnLayer> layer) : layer_(std::move(layer)) {}

  Pass forward(std::size_t batch, const Array<float>& in, const Array<float>& out) override {
    return [this, batch, &in, &out] {
      in_.resize(batch * layer_->in_size);
      out_.assign(batch * layer_->out_size, 0);
      in.download(in_);
      const char* error = nullptr;
      const int status =
          layer_->type.forward(layer_->state, batch, in_.data(), out_.data(), &error);
      layer_->check(status, error);
      out.buffer().write(out_.data(), out_.size() * sizeof(float));
    };
  }

  // The host still has the input and the output of the last forward pass.
  Pass backward(std::size_t batch, const Array<float>& /*in*/, const Array<float>& /*out*/,
                const Array<float>& out_gradient, const Array<float>& in_gradient) override {
    return [this, batch, &out_gradient, &in_gradient] {
      out_gradient_.resize(out_.size());
      in_gradient_.assign(in_.size(), 0);
      out_gradient.download(out_gradient_);
      const char* error = nullptr;
      const int status = layer_->type.backward(layer_->state, batch, in_.data(), out_.data(),
                                               out_gradient_.data(), in_gradient_.data(), &error);
      layer_->check(status, error);
      in_gradient.buffer().write(in_gradient_.data(), in_gradient_.size() * sizeof(float));
    };
  }

 private:
  std::shared_ptr<OwnLayer> layer_;
  std::vector<float> in_, out_, out_gradient_, in_gradient_;
};

Layer make_own_layer(const df_layer_type& type, const std::vector<std::string>& keys,
                     const LayerSetup& setup) {
  std::vector<std::string> texts(keys.size());
  std::vector<const char*> values(keys.size() + 1);
  for (std::size_t i = 0; i < keys.size(); ++i)
    values[i] = (texts[i] = setup.options.text(keys[i])).c_str();
  const Shape& in = tensor_input(setup).shape;
  df_shape given = api::public_shape(in);
  const auto layer = std::make_shared<OwnLayer>(
      type, fmt::format("{} ({})", setup.label, setup.options.place().text()));
  const char* error = nullptr;
  const int status = type.create(type.user, values.data(), given, &given, &layer->state, &error);
  layer->check(status, error);
  layer->is_created = true;
  const Shape out{1,
                  given.channels,
                  {given.depth, given.height, given.width},
                  given.axes == 3 || given.depth > 1 ? 3 : 2};
  if (out.sample_size() == 0) layer->check(1, "its output has a side of zero");
  layer->in_size = in.sample_size();
  layer->out_size = out.sample_size();
  return custom_layer(setup,
                      {[layer](Backend&) { return std::make_unique<BoundOwnLayer>(layer); },
                       type.backward != nullptr},
                      out);
}

// Option tables and section types store string_views, so their text must never be freed.
std::string_view interned(std::string text) {
  static std::mutex mutex;
  static auto& texts = *new std::deque<std::string>;
  const std::lock_guard lock(mutex);
  return texts.emplace_back(std::move(text));
}

}  // namespace

df_status df_register_layer(const df_layer_type* type) {
  return api::guarded([&] {
    if (const int version = required(type, "type").version; version != DF_LAYER_VERSION)
      fail<UsageError>("this Darkfield takes layers of version {}, not {}", DF_LAYER_VERSION,
                       version);
    if (type->create == nullptr || type->forward == nullptr)
      fail<UsageError>("a layer needs create and forward");
    OptionTable options;
    std::vector<std::string> keys;
    for (const std::string& item : api::strings(type->keys)) {
      const std::size_t equals = item.find('=');
      if (equals == std::string::npos || equals == 0)
        fail<UsageError>("a layer's key is KEY=DEFAULT, not {}", quote(item));
      options.push_back({keys.emplace_back(lower(item.substr(0, equals))), Option::Type::text,
                         interned(item.substr(equals + 1))});
    }
    const std::string name = lower(&required(type->name, "name"));
    if (name.empty() ||
        !std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; }))
      fail<UsageError>("a layer's name has letters, digits and _, unlike {}", quote(name));
    static std::mutex registering;
    const std::lock_guard lock(registering);
    if (find_section_type(name) != nullptr || name == "net" || name == "network")
      fail<UsageError>("there already is a section [{}]", name);
    register_layer(own_section(
        interned(name), "", std::move(options),
        [own = *type, keys](const LayerSetup& setup) { return make_own_layer(own, keys, setup); }));
  });
}
