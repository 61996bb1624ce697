// Loads and stores of tensors in 32 or 16 bits (src/nn/ops/storage.hpp). Arithmetic is always in
// fp32, so no extension is needed. An index counts values, and a run of 4 or 8 is aligned.
// Build options: WIDTH, 1, 4 or 8, the channels of Lanes; STORAGE, that of all views, or MIXED.

#define FLOAT32 0
#define FLOAT16 1
#define BFLOAT16 2
#define MIXED 3

#define JOIN_WORDS(a, b) a##b
#define JOIN(a, b) JOIN_WORDS(a, b)
#if WIDTH == 1
#define VECTOR_OF(type) type
#else
#define VECTOR_OF(type) JOIN(type, WIDTH)
#endif
typedef VECTOR_OF(float) Lanes;
// In an array of floats.
#define LANES(pointer) (*(global Lanes*)(pointer))

// Two 16-bit values, the first in the low half.
float2 unpack(int storage, uint bits) {
  if (storage == BFLOAT16) return as_float2((uint2)(bits << 16, bits & 0xFFFF0000u));
#if NVIDIA >= 8
  float x, y;
  asm("{.reg .b16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y;}"
      : "=f"(x), "=f"(y)
      : "r"(bits));
  return (float2)(x, y);
#else
  return vload_half2(0, (const half*)&bits);
#endif
}

uint to_bfloat16(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7FFFu : (bits + 0x7FFFu + (bits >> 16 & 1)) >> 16;
}

// Rounds to the nearest, and past the largest value to infinity.
uint pack(int storage, float2 pair) {
  uint bits;
#if NVIDIA >= 8
  if (storage == BFLOAT16)
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(pair.x), "f"(pair.y));
  else
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(pair.x), "f"(pair.y));
#else
  if (storage == BFLOAT16) return to_bfloat16(pair.x) | to_bfloat16(pair.y) << 16;
  vstore_half2_rte(pair, 0, (half*)&bits);
#endif
  return bits;
}

// Zeros unless `wanted`. Only the load itself is conditional, so that several can be in flight.
float load1(int storage, global const float* array, uint index, bool wanted) {
  if (storage == FLOAT32) return wanted ? array[index] : 0.0f;
  return unpack(storage, wanted ? ((global const ushort*)array)[index] : 0).x;
}

float4 load4(int storage, global const float* array, uint index, bool wanted) {
  if (storage == FLOAT32) return wanted ? *(global const float4*)(array + index) : (float4)(0.0f);
  const uint2 bits =
      wanted ? *(global const uint2*)((global const ushort*)array + index) : (uint2)(0);
  return (float4)(unpack(storage, bits.x), unpack(storage, bits.y));
}

float8 load8(int storage, global const float* array, uint index, bool wanted) {
  if (storage == FLOAT32) return wanted ? *(global const float8*)(array + index) : (float8)(0.0f);
  const uint4 bits =
      wanted ? *(global const uint4*)((global const ushort*)array + index) : (uint4)(0);
  return (float8)(unpack(storage, bits.x), unpack(storage, bits.y), unpack(storage, bits.z),
                  unpack(storage, bits.w));
}

void store1(int storage, global float* array, uint index, float value) {
  if (storage == FLOAT32)
    array[index] = value;
  else
    ((global ushort*)array)[index] = (ushort)pack(storage, (float2)(value));
}

void store4(int storage, global float* array, uint index, float4 values) {
  if (storage == FLOAT32)
    *(global float4*)(array + index) = values;
  else
    *(global uint2*)((global ushort*)array + index) =
        (uint2)(pack(storage, values.lo), pack(storage, values.hi));
}

void store8(int storage, global float* array, uint index, float8 values) {
  if (storage == FLOAT32)
    *(global float8*)(array + index) = values;
  else
    *(global uint4*)((global ushort*)array + index) =
        (uint4)(pack(storage, values.s01), pack(storage, values.s23), pack(storage, values.s45),
                pack(storage, values.s67));
}

#define STORAGE_OF(view) (STORAGE == MIXED ? (view).storage : STORAGE)
#define LOAD_IF(wanted, view, array, index) \
  JOIN(load, WIDTH)(STORAGE_OF(view), array, index, wanted)
#define LOAD(view, array, index) LOAD_IF(true, view, array, index)
#define STORE(view, array, index, lanes) JOIN(store, WIDTH)(STORAGE_OF(view), array, index, lanes)
