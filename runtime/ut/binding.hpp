// uTensor's calling form, which copies tensors into a model's arena and out again.
//
// Model headers include this file, so it defines no macros: two releases may meet in one source.
#ifndef UT_RELEASE_BINDING_HPP
#define UT_RELEASE_BINDING_HPP

#include "../uTensor.h"
#include "float_edges.hpp"
#include "tensor.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Describes an input or an output of a model.
struct Edge {
  int32_t offset;         // in the arena
  uint32_t long_axes[6];  // the shape without its axes of length 1, and then zeros
  uTensor::ttype type;
  float scale;
  int16_t zero_point;
};

enum BindingError {
  missing_tensor = -1,  // It was not given, was freed, or found no room in the pool.
  wrong_shape = -2,
  wrong_type = -3,  // It has neither the model's type nor float, or it is a read-only output.
};

// The tensors that a model was given. Only `bind` names the code that copies them, so an
// application that never calls it links none of that.
template <class Model, int Inputs, int Outputs>
class Binding {
 public:
  int (*run)(Model&) = nullptr;

  template <int Count>
  void bind(const uTensor::Port (&ports)[Count], bool outputs) {
    const int first = outputs ? Inputs : 0, limit = outputs ? Outputs : Inputs;
    for (int i = 0; i < limit; ++i) tensors_[first + i] = nullptr;
    for (const uTensor::Port& port : ports) {
      if (port.index >= 0 && port.index < limit) tensors_[first + port.index] = port.tensor.bind();
    }
    run = run_bound;
  }

 private:
  // Returns 0 or an error. uTensor's callers ignore the result, so an error also fills the float
  // outputs with NaN.
  static int run_bound(Model& model) {
    const auto& tensors = model.binding_.tensors_;
    int error = model.has_arena() ? 0 : missing_tensor;
    for (int i = 0; !error && i < Inputs + Outputs; ++i) error = check(tensors[i], i);
    for (int i = 0; !error && i < Inputs; ++i) copy_in(model, *tensors[i], Model::edge(i));
    if (!error) error = model.invoke();
    for (int i = Inputs; i < Inputs + Outputs; ++i) {
      if (!exists(tensors[i])) continue;
      error ? spoil(*tensors[i]) : copy_out(model, *tensors[i], Model::edge(i));
    }
    return error;
  }

  static bool exists(const uTensor::Tensor* tensor) {
    return uTensor::Tensor::is_bound(tensor) && *tensor;
  }

  // An output that was not given stays in the arena.
  static int check(const uTensor::Tensor* given, int index) {
    if (!exists(given)) return given || index < Inputs ? missing_tensor : 0;
    const uTensor::Tensor& tensor = *given;
    const Edge& edge = Model::edge(index);
    const uTensor::TensorShape& shape = tensor->get_shape();
    if (!has_shape(shape, edge) || shape.num_elems() != tensor->num_elems()) return wrong_shape;
    const bool converts = edge.scale > 0 && edge.type <= uTensor::i16;
    const uTensor::ttype type = tensor->get_type();
    if (type == uTensor::undefined) return wrong_type;
    if (type != edge.type && !(type == uTensor::flt && converts)) return wrong_type;
    return index < Inputs || tensor->is_writable() ? 0 : wrong_type;
  }

  static bool has_shape(const uTensor::TensorShape& shape, const Edge& edge) {
    int matched = 0;
    for (int axis = 0; axis < shape.num_dims(); ++axis) {
      const uint32_t length = static_cast<uint32_t>(shape[axis]);
      if (length != 1 && (!length || length != edge.long_axes[matched++])) return false;
    }
    return matched == 6 || !edge.long_axes[matched];
  }

  static uTensor::Element element(Model& model, const Edge& edge, uint32_t index) {
    int8_t* const address = model.address(edge.offset) + index * uTensor::type_size(edge.type);
    return uTensor::Element(address, edge.type, true);
  }

  template <class Code>
  static Code quantized(float real, const Edge& edge) {
    return Quantize<Code>{edge.scale, edge.zero_point}(real);
  }

  static void copy_in(Model& model, const uTensor::Tensor& tensor, const Edge& edge) {
    for (uint32_t i = 0, count = tensor->num_elems(); i < count; ++i) {
      uTensor::Element code = element(model, edge, i);
      if (tensor->get_type() == edge.type) {
        code = tensor(i);
      } else if (edge.type == uTensor::i8) {
        code = quantized<int8_t>(tensor(i), edge);
      } else if (edge.type == uTensor::u8) {
        code = quantized<uint8_t>(tensor(i), edge);
      } else {
        code = quantized<int16_t>(tensor(i), edge);
      }
    }
  }

  static void copy_out(Model& model, const uTensor::Tensor& tensor, const Edge& edge) {
    for (uint32_t i = 0, count = tensor->num_elems(); i < count; ++i) {
      const uTensor::Element code = element(model, edge, i);
      if (tensor->get_type() == edge.type) {
        tensor(i) = code;
      } else {
        tensor(i) = Dequantize{edge.scale, edge.zero_point}(code);
      }
    }
  }

  static void spoil(const uTensor::Tensor& tensor) {
    if (tensor->get_type() != uTensor::flt) return;
    for (uint32_t i = 0; i < tensor->num_elems(); ++i) tensor(i) = __builtin_nanf("");
  }

  const uTensor::Tensor* tensors_[Inputs + Outputs] = {};
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
