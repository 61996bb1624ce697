// NVIDIA's m16n8k8 tf32 mma, for the build option TENSOR_CORES.

#ifdef TENSOR_CORES
// The mma truncates 13 bits, so adding half an ulp rounds. The cap stops a NaN carrying into -0.
uint rounded(uint bits) {
  return min(as_int(bits), 0x7FFF0000) + 0x1000;
}

void mma(uint4 a, uint b0, uint b1, float* upper, float* lower) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
#endif
