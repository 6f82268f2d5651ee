// uTensor's tensor classes, so that code written for its generator can call a model:
//
//   Tensor samples = new RomTensor({1, 49, 10, 1}, flt, features);
//   Tensor scores = new RamTensor({1, 12}, flt);
//   model.set_inputs({{Kws::input_0, samples}}).set_outputs({{Kws::output_0, scores}}).eval();
//
// Nothing here is linked unless it is used. The guard has no release in it, so that all the models
// in a source file share these types; their interface may therefore only grow.
#ifndef UTCODEGEN_UTENSOR_H
#define UTCODEGEN_UTENSOR_H

#include <stddef.h>
#include <stdint.h>

// `new` draws tensors and the data of each RamTensor from a static pool of this size.
// To change it, define it for every source file.
#ifndef UTENSOR_POOL_BYTES
#define UTENSOR_POOL_BYTES UT_POOL_FOR_THE_MODEL
#endif

namespace uTensor {
inline namespace UT_RELEASE_API {

enum ttype : uint8_t { i8, u8, i16, u16, i32, u32, flt, undefined };

inline size_t type_size(ttype type) { return type <= u8 ? 1 : type <= u16 ? 2 : 4; }

constexpr ttype type_of(const int8_t*) { return i8; }
constexpr ttype type_of(const uint8_t*) { return u8; }
constexpr ttype type_of(const int16_t*) { return i16; }
constexpr ttype type_of(const uint16_t*) { return u16; }
constexpr ttype type_of(const int32_t*) { return i32; }
constexpr ttype type_of(const uint32_t*) { return u32; }
constexpr ttype type_of(const float*) { return flt; }

// A first-fit allocator. Each block is a header, which holds its length and whether it is taken,
// and then its bytes.
class Pool {
 public:
  static void* take(size_t bytes) {
    if (bytes > UTENSOR_POOL_BYTES) return nullptr;
    const uint32_t wanted = static_cast<uint32_t>(1 + (bytes + sizeof(Block) - 1) / sizeof(Block));
    Block* const blocks = storage();
    if (!blocks[0].length) blocks[0].length = count;
    for (uint32_t i = 0; i < count; i += blocks[i].length) {
      Block& block = blocks[i];
      if (block.taken) continue;
      while (i + block.length < count && !blocks[i + block.length].taken) {
        block.length += blocks[i + block.length].length;
      }
      if (block.length < wanted) continue;
      if (block.length > wanted) blocks[i + wanted] = Block{block.length - wanted, false};
      block = Block{wanted, true};
      return &block + 1;
    }
    return nullptr;
  }

  static void give_back(void* bytes) {
    if (bytes) static_cast<Block*>(bytes)[-1].taken = false;
  }

 private:
  struct __attribute__((aligned(8), may_alias)) Block {
    uint32_t length;  // The length counts Blocks, and includes this header.
    bool taken;
  };
  static constexpr uint32_t count = UTENSOR_POOL_BYTES / sizeof(Block);

  static Block* storage() {
    static Block blocks[count];
    return blocks;
  }
};

class TensorShape {
 public:
  template <class... Sizes>
  TensorShape(uint32_t first, Sizes... others)
      : rank_(1 + sizeof...(Sizes)), sizes_{first, static_cast<uint32_t>(others)...} {}

  uint8_t num_dims() const { return rank_; }
  int operator[](int axis) const { return axis < rank_ ? static_cast<int>(sizes_[axis]) : 0; }

  uint32_t get_linear_size() const { return num_elems(); }
  uint32_t num_elems() const {
    uint32_t product = 1;
    for (int axis = 0; axis < rank_; ++axis) product *= sizes_[axis];
    return product;
  }

  uint32_t linear_index(uint32_t i, uint32_t j, uint32_t k, uint32_t l) const {
    const uint32_t indices[] = {i, j, k, l, 0, 0};
    uint32_t index = 0;
    for (int axis = 0; axis < rank_; ++axis) index = index * sizes_[axis] + indices[axis];
    return index;
  }

  bool operator!=(const TensorShape& other) const { return !(*this == other); }
  bool operator==(const TensorShape& other) const {
    bool equal = rank_ == other.rank_;
    for (int axis = 0; axis < rank_; ++axis) equal &= sizes_[axis] == other.sizes_[axis];
    return equal;
  }

 private:
  uint8_t rank_;
  uint32_t sizes_[6];
};

// A reference to one element, which converts to and from any arithmetic type. An element that is
// out of range reads as 0 and ignores writes.
class Element {
 public:
  Element(void* address, ttype type, bool writable)
      : address_(address), type_(type), writable_(writable) {}
  Element(const Element&) = default;

  template <class T>
  operator T() const {
    if (type_ == i8) return static_cast<T>(get<int8_t>());
    if (type_ == u8) return static_cast<T>(get<uint8_t>());
    if (type_ == i16) return static_cast<T>(get<int16_t>());
    if (type_ == u16) return static_cast<T>(get<uint16_t>());
    if (type_ == i32) return static_cast<T>(get<int32_t>());
    if (type_ == u32) return static_cast<T>(get<uint32_t>());
    return type_ == flt ? static_cast<T>(get<float>()) : T();
  }

  template <class T>
  const Element& operator=(T value) const {
    if (type_ == i8) set(static_cast<int8_t>(value));
    if (type_ == u8) set(static_cast<uint8_t>(value));
    if (type_ == i16) set(static_cast<int16_t>(value));
    if (type_ == u16) set(static_cast<uint16_t>(value));
    if (type_ == i32) set(static_cast<int32_t>(value));
    if (type_ == u32) set(static_cast<uint32_t>(value));
    if (type_ == flt) set(static_cast<float>(value));
    return *this;
  }

  // Copies the value. The implicit assignment would only redirect this temporary.
  Element& operator=(const Element& other) {
    this->operator= <const Element&>(other);
    return *this;
  }

 private:
  template <class T>
  T get() const {
    T value;
    __builtin_memcpy(&value, address_, sizeof value);
    return value;
  }

  template <class T>
  void set(T value) const {
    if (writable_) __builtin_memcpy(address_, &value, sizeof value);
  }

  void* address_;
  ttype type_;
  bool writable_;
};

class TensorInterface {
 public:
  // Gives a null pointer when the pool is full. eval() reports that.
  static void* operator new(size_t bytes) noexcept { return Pool::take(bytes); }
  static void operator delete(void* bytes) { Pool::give_back(bytes); }

  TensorInterface(const TensorInterface&) = delete;
  TensorInterface& operator=(const TensorInterface&) = delete;
  ~TensorInterface() {
    if (storage_ == pooled) Pool::give_back(data_);
  }

  TensorShape& get_shape() { return shape_; }
  const TensorShape& get_shape() const { return shape_; }
  ttype get_type() const { return type_; }
  uint32_t num_elems() const { return size_; }
  bool has_data() const { return data_ != nullptr; }
  bool is_writable() const { return storage_ != read_only; }

  Element operator()(uint32_t index) const {
    if (!data_ || index >= num_elems()) return Element(nullptr, undefined, false);
    return Element(static_cast<char*>(data_) + index * type_size(type_), type_, is_writable());
  }

  Element operator()(uint32_t i, uint32_t j, uint32_t k = 0, uint32_t l = 0) const {
    return (*this)(shape_.linear_index(i, j, k, l));
  }

 protected:
  enum Storage : uint8_t { read_only, borrowed, pooled };

  TensorInterface(TensorShape shape, ttype type, const void* data, Storage storage)
      : shape_(shape),
        size_(shape.num_elems()),
        data_(const_cast<void*>(data)),
        type_(type),
        storage_(storage) {}

  // An array that is too short for the shape gives a tensor without data.
  template <class T, size_t Count>
  TensorInterface(TensorShape shape, const T (&array)[Count], Storage storage)
      : TensorInterface(shape, type_of(array), shape.num_elems() > Count ? nullptr : array,
                        storage) {}

 private:
  TensorShape shape_;
  uint32_t size_;  // This is the size of the data, even if a caller assigns another shape.
  void* data_;
  ttype type_;
  Storage storage_;
};

// These add no members, so a Tensor can free any of them without a virtual destructor.
struct RomTensor : TensorInterface {
  RomTensor(TensorShape shape, ttype type, const void* data)
      : TensorInterface(shape, type, data, read_only) {}

  template <class T, size_t Count>
  RomTensor(TensorShape shape, const T (&array)[Count])
      : TensorInterface(shape, array, read_only) {}
};

struct BufferTensor : TensorInterface {
  BufferTensor(TensorShape shape, ttype type, void* data)
      : TensorInterface(shape, type, data, borrowed) {}

  template <class T, size_t Count>
  BufferTensor(TensorShape shape, T (&array)[Count]) : TensorInterface(shape, array, borrowed) {}
};

struct RamTensor : TensorInterface {
  RamTensor(TensorShape shape, ttype type)
      : TensorInterface(shape, type, Pool::take(shape.num_elems() * type_size(type)), pooled) {}
};

// A Tensor owns what `new` made, and frees it when it goes out of scope.
class Tensor {
 public:
  Tensor(TensorInterface* owned = nullptr) : owned_(owned) {}
  Tensor(Tensor&& other) : owned_(other.owned_) { other.owned_ = nullptr; }
  Tensor& operator=(Tensor&& other) {
    TensorInterface* const taken = other.owned_;
    other.owned_ = nullptr;
    free();
    owned_ = taken;
    return *this;
  }
  ~Tensor() {
    free();
    if (const Tensor** const link = link_to(this)) *link = next_bound_;
  }

  // A model keeps the address of each tensor that it is given. These tell it which still exist.
  static bool is_bound(const Tensor* address) { return link_to(address); }
  const Tensor* bind() const {
    if (!is_bound(this)) {
      next_bound_ = first_bound();
      first_bound() = this;
    }
    return this;
  }

  void free() {
    if (!owned_) return;
    owned_->~TensorInterface();
    Pool::give_back(owned_);
    owned_ = nullptr;
  }

  explicit operator bool() const { return owned_ && owned_->has_data(); }
  TensorInterface* operator->() const { return owned_; }
  TensorShape& get_shape() const { return owned_->get_shape(); }

  template <class... Indices>
  Element operator()(Indices... indices) const {
    if (!owned_) return Element(nullptr, undefined, false);
    return (*owned_)(static_cast<uint32_t>(indices)...);
  }

 private:
  static const Tensor*& first_bound() {
    static const Tensor* first;
    return first;
  }

  static const Tensor** link_to(const Tensor* address) {
    const Tensor** link = &first_bound();
    while (*link && *link != address) link = &(*link)->next_bound_;
    return *link ? link : nullptr;
  }

  TensorInterface* owned_;
  mutable const Tensor* next_bound_ = nullptr;
};

// Applications set these up before they make tensors. The pool serves instead, so they are empty.
template <size_t Bytes, class Size = uint16_t>
struct localCircularArenaAllocator {
  constexpr localCircularArenaAllocator() {}
};

struct Context {
  static Context* get_default_context() {
    static Context context;
    return &context;
  }
  void set_metadata_allocator(const void*) {}
  void set_ram_data_allocator(const void*) {}
};

// One entry of the list that set_inputs and set_outputs take.
struct Port {
  int index;
  const Tensor& tensor;
};

}  // namespace UT_RELEASE_API
}  // namespace uTensor
#endif
