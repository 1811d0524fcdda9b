/* The machine instructions for the operations of vectors.h that touch no memory. */
#ifndef TNP_CPU_GENERATOR_VECTOR_ASSEMBLER_HPP
#define TNP_CPU_GENERATOR_VECTOR_ASSEMBLER_HPP

#include <xbyak/xbyak.h>

extern "C" {
#include "backends/cpu/generator/routine.h"
}

namespace {

using Xbyak::Address;
using Xbyak::Label;
using Xbyak::Operand;
using Xbyak::Reg64;
using Xbyak::Xmm;
using Xbyak::Ymm;

/* What machine code keeps in memory. Its slots follow. */
struct alignas(64) Frame {
  Exchange exchange;
  char saved_vectors[32][64]; /* during a call */
  uintptr_t saved_pointers[4];
  const uintptr_t *bases;
  int64_t rows, columns;
  uintptr_t row_starts[MAX_STREAMS];
  uintptr_t pointers[MAX_STREAMS]; /* of the streams that have no register */
};

/* A step's vectors, and the means to name parts of them. */
class VectorAssembler : public Xbyak::CodeGenerator {
protected:
  VectorAssembler(const Graph &nodes, uint8_t *code, size_t capacity)
      : CodeGenerator(capacity, code), graph(nodes), avx512(has_avx512(&nodes)),
        vector_bytes(4 * nodes.words), spare(whole(usable_registers(&nodes))) {}

  const Graph &graph;
  const bool avx512;
  const int vector_bytes;
  const Ymm spare; /* free for use within a step */
  const Reg64 frame = rbp;
  Label pool;

  /* Xbyak's Ymm can stand for a register of either width. */
  Ymm whole(int index) const { return avx512 ? Ymm(index, Operand::ZMM, 512) : Ymm(index); }

  /* The narrowest register that holds the first `bytes` of a vector. */
  static Xmm leading(const Xmm &vector, int bytes) {
    const int index = vector.getIdx();
    return bytes <= 16   ? Xmm(index)
           : bytes == 32 ? Xmm(index, Operand::YMM, 256)
                         : Xmm(index, Operand::ZMM, 512);
  }

  Xmm lower_half(const Xmm &vector) const { return leading(vector, vector_bytes / 2); }

  static size_t slot_offset(Home home) { return sizeof(Frame) + 64 * home.index; }

  Address in_memory(Home home, int offset = 0) const {
    return home.kind == IN_POOL ? ptr[rip + pool + (vector_bytes * home.index + offset)]
                                : ptr[frame + slot_offset(home) + offset];
  }

  /* A register or an address, as Xbyak's instructions take either. */
  struct Source {
    Ymm vector;
    Address address;
    bool is_register;
    operator const Operand &() const {
      return is_register ? static_cast<const Operand &>(vector) : address;
    }
  };

  Source source(Home home) const {
    const bool is_stored = home.kind == IN_FRAME || home.kind == IN_POOL;
    return {whole(is_stored ? 0 : home.index), is_stored ? in_memory(home) : ptr[frame],
            !is_stored};
  }

  static bool is_in(const Operand &operand, const Xmm &vector) {
    return !operand.isMEM() && operand.getIdx() == vector.getIdx();
  }

  void copy(const Xmm &to, const Operand &from) {
    if (!is_in(from, to))
      vmovaps(to, from);
  }

  /* For an instruction that overwrites `first`, and also reads `second` and `third`. */
  template <typename Instruction>
  void overwriting(const Ymm &result, const Operand &first, const Operand &second,
                   const Operand &third, Instruction instruction) {
    const bool clashes = !is_in(first, result) && (is_in(second, result) || is_in(third, result));
    const Ymm &target = clashes ? spare : result;
    copy(target, first);
    instruction(target);
    copy(result, target);
  }

  void compute(const Node &node, const MachineStep &step);

private:
  void compare(const Node &node, const Ymm &result, const Ymm &a, const Operand &b);
  void multiply_add(bool wide, const Ymm &result, const Ymm &a, const Ymm &b, const Operand &c);
  void shift(const Node &node, const Ymm &result, const Ymm &a, const Operand &b);
  void extend(const Node &node, const Ymm &result, const Ymm &a);
};

/* The instruction for lanes of 32 bits, or that for 64. */
#define BY_WIDTH(narrow, long_form, ...) (wide ? long_form(__VA_ARGS__) : narrow(__VA_ARGS__))

/* With AVX-512 a comparison sets k1, and only some go on to make a vector of that. */
inline void VectorAssembler::compare(const Node &node, const Ymm &result, const Ymm &a,
                                     const Operand &b) {
  const bool wide = node.is_wide;
  const auto into = [&](const auto &target) {
    if (node.op == V_EQUAL)
      BY_WIDTH(vpcmpeqd, vpcmpeqq, target, a, b);
    else if (node.op == V_GREATER)
      BY_WIDTH(vpcmpgtd, vpcmpgtq, target, a, b);
    else
      BY_WIDTH(vcmpps, vcmppd, target, a, b, static_cast<uint8_t>(node.immediate));
  };
  avx512 ? into(k1) : into(result);
  if (avx512 && node.op != V_SELECT_IF)
    BY_WIDTH(vpmovm2d, vpmovm2q, result, k1);
}

inline void VectorAssembler::multiply_add(bool wide, const Ymm &result, const Ymm &a, const Ymm &b,
                                          const Operand &c) {
  if (is_in(b, result)) {
    BY_WIDTH(vfmadd213ps, vfmadd213pd, result, a, c);
  } else if (is_in(c, result)) {
    BY_WIDTH(vfmadd231ps, vfmadd231pd, result, a, b);
  } else {
    copy(result, a);
    BY_WIDTH(vfmadd213ps, vfmadd213pd, result, b, c);
  }
}

inline void VectorAssembler::shift(const Node &node, const Ymm &result, const Ymm &a,
                                   const Operand &b) {
  const bool wide = node.is_wide, by_lanes = node.inputs[1];
  const auto bits = static_cast<uint8_t>(node.immediate);
  if (node.op == V_SHIFT_LEFT)
    by_lanes ? BY_WIDTH(vpsllvd, vpsllvq, result, a, b) : BY_WIDTH(vpslld, vpsllq, result, a, bits);
  else if (node.op == V_SHIFT_RIGHT)
    by_lanes ? BY_WIDTH(vpsrlvd, vpsrlvq, result, a, b) : BY_WIDTH(vpsrld, vpsrlq, result, a, bits);
  else
    by_lanes ? BY_WIDTH(vpsravd, vpsravq, result, a, b) : BY_WIDTH(vpsrad, vpsraq, result, a, bits);
}

inline void VectorAssembler::extend(const Node &node, const Ymm &result, const Ymm &a) {
  const bool is_signed = node.immediate;
  if (node.size == 1)
    is_signed ? vpmovsxbd(result, leading(a, 16)) : vpmovzxbd(result, leading(a, 16));
  else if (node.size == 2)
    is_signed ? vpmovsxwd(result, lower_half(a)) : vpmovzxwd(result, lower_half(a));
  else
    is_signed ? vpmovsxdq(result, lower_half(a)) : vpmovzxdq(result, lower_half(a));
}

/* Any operation that touches only vectors. The result may be in the register of any input. */
inline void VectorAssembler::compute(const Node &node, const MachineStep &step) {
  const Ymm result = whole(step.result.index), a = whole(step.inputs[0].index);
  const Source b = source(step.inputs[1]), c = source(step.inputs[2]);
  const bool wide = node.is_wide;
  const auto number = static_cast<uint8_t>(node.immediate);
  switch (node.op) {
  case V_ADD_REAL: return BY_WIDTH(vaddps, vaddpd, result, a, b);
  case V_SUBTRACT_REAL: return BY_WIDTH(vsubps, vsubpd, result, a, b);
  case V_MULTIPLY_REAL: return BY_WIDTH(vmulps, vmulpd, result, a, b);
  case V_DIVIDE_REAL: return BY_WIDTH(vdivps, vdivpd, result, a, b);
  case V_HIGHER: return BY_WIDTH(vmaxps, vmaxpd, result, a, b);
  case V_LOWER: return BY_WIDTH(vminps, vminpd, result, a, b);
  case V_SCALE: return BY_WIDTH(vscalefps, vscalefpd, result, a, b);
  case V_MULTIPLY_ADD: return multiply_add(wide, result, a, b.vector, c);
  case V_SQUARE_ROOT: return BY_WIDTH(vsqrtps, vsqrtpd, result, a);
  case V_ROUND:
    return avx512 ? BY_WIDTH(vrndscaleps, vrndscalepd, result, a, number)
                  : BY_WIDTH(vroundps, vroundpd, result, a, number);
  case V_COMPARE:
  case V_EQUAL:
  case V_GREATER: return compare(node, result, a, b);
  case V_SELECT:
    if (!avx512)
      return vblendvps(result, c.vector, b, a);
    return overwriting(result, a, b, c,
                       [&](const Ymm &mask) { vpternlogd(mask, c.vector, b, 0xAC); });
  case V_SELECT_IF:
    compare(node, result, a, b);
    return BY_WIDTH(vblendmps, vblendmpd, result | k1, whole(step.inputs[3].index), c);

  case V_ADD: return BY_WIDTH(vpaddd, vpaddq, result, a, b);
  case V_SUBTRACT: return BY_WIDTH(vpsubd, vpsubq, result, a, b);
  case V_MULTIPLY: return vpmulld(result, a, b);
  case V_MULTIPLY_WORDS: return vpmuludq(result, a, b);
  case V_MAXIMUM: return vpmaxsd(result, a, b);
  case V_MINIMUM: return vpminsd(result, a, b);
  case V_AND: return vandps(result, a, b);
  case V_OR: return vorps(result, a, b);
  case V_XOR: return vxorps(result, a, b);
  case V_AND_NOT: return vandnps(result, a, b);
  case V_SHIFT_LEFT:
  case V_SHIFT_RIGHT:
  case V_SHIFT_SIGNED: return shift(node, result, a, b);
  case V_ROTATE: return vprold(result, a, number);

  case V_TO_REAL: return wide ? vcvtdq2pd(result, lower_half(a)) : vcvtdq2ps(result, a);
  case V_LONG_TO_DOUBLE: return number ? vcvtqq2pd(result, a) : vcvtuqq2pd(result, a);
  case V_TRUNCATE: return wide ? vcvttpd2dq(lower_half(result), a) : vcvttps2dq(result, a);
  case V_FLOAT_TO_DOUBLE: return vcvtps2pd(result, lower_half(a));
  case V_DOUBLE_TO_FLOAT: return vcvtpd2ps(lower_half(result), a);
  case V_HALF_TO_FLOAT: return vcvtph2ps(result, lower_half(a));
  case V_FLOAT_TO_HALF: return vcvtps2ph(lower_half(result), a, 0);
  case V_EXTEND: return extend(node, result, a);
  case V_PACK:
    return node.size == 1 ? vpmovdb(leading(result, 16), a) : vpmovdw(lower_half(result), a);

  case V_COPY: return copy(result, a);
  case V_UPPER_HALF:
    return avx512 ? vextractf64x4(lower_half(result), Xbyak::Zmm(a.getIdx()), 1)
                  : vextractf128(lower_half(result), a, 1);
  case V_JOIN_HALVES:
    return avx512 ? vinsertf64x4(Xbyak::Zmm(result.getIdx()), Xbyak::Zmm(a.getIdx()),
                                 lower_half(b.vector), 1)
                  : vinsertf128(result, a, lower_half(b.vector), 1);
  case V_PERMUTE: return vpermps(result, a, b);
  case V_PERMUTE_TWO:
    if (is_in(b, result))
      return vpermt2ps(result, a, c);
    return overwriting(result, a, b, c, [&](const Ymm &order) { vpermi2ps(order, b.vector, c); });
  case V_UNPACK_LOW: return BY_WIDTH(vunpcklps, vunpcklpd, result, a, b);
  case V_UNPACK_HIGH: return BY_WIDTH(vunpckhps, vunpckhpd, result, a, b);
  case V_BLEND: return vblendps(result, a, b, number);
  case V_SHUFFLE_WORDS: return vshufps(result, a, b, number);
  case V_PERMUTE_LONGS: return vpermpd(result, a, number);
  case V_PERMUTE_HALVES: return vperm2f128(result, a, b, number);
  default: return vpshufb(result, a, b);
  }
}

} // namespace

#endif
